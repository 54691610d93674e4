from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-prep",
    "emo-prep emodb ~/emodb -o all.csv",
    "emo-prep pattern clips --pattern '{speaker}/{emotion}_*.wav' -o all.csv",
)
@click.argument("corpus", type=click.Choice(defaults.CORPORA))
@click.argument("folder", metavar="DIR")
@click.option(
    "--pattern",
    help="How the paths below DIR hold the labels. {name} takes the label for the column called name, and "
    "{name:2} takes exactly two characters. * skips any part of a file's or folder's name.",
)
@click.option("--speakers", metavar="CSV", help="For epd: a table with the columns file, speaker and gender.")
@options.output("the manifest")
def main(output: str, **settings: Any) -> None:
    """Make a manifest from a folder of recordings, taking the labels from the files' names or from a known corpus's
    own tables.

    You get a CSV table with a row for each utterance, which emo-train, emo-xval and emo-featx read. If you already
    have a spreadsheet with the columns path and emotion, you do not need this command.

    \b
    The first argument says what the folder DIR holds:
      pattern  Any recordings whose paths hold their labels. Give --pattern.
      aibo     The FAU Aibo Emotion Corpus.
      cremad   CREMA-D, with its listeners' votes and ratings of intensity.
      emodb    The Berlin Database of Emotional Speech.
      epd      Emotional Prosody Speech and Transcripts. Give --speakers.
      ravdess  RAVDESS.
    """
    outputs.check(output, "manifest")
    manifest = emotk.prepare(**settings)
    outputs.save(manifest, output)
    log.info("%s, labelled by %s", count(len(manifest), "utterance"), ", ".join(manifest.labels))
