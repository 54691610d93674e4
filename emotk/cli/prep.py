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
    "emo-prep pattern calls --pattern '{speaker}/{emotion}_{text}.wav' | emo-featx - -o all.h5",
)
@click.argument("corpus", type=click.Choice(defaults.CORPORA))
@click.argument("folder", metavar="DIR")
@click.option(
    "--pattern",
    help="The path of a file below DIR: {name} is a label, {name:2} one of two characters, * anything.",
)
@click.option("--speakers", metavar="CSV", help="For epd: a table of file, speaker and gender.")
@options.output("the manifest")
def main(output: str, **settings: Any) -> None:
    """List the recordings of a corpus, with their labels, in a CSV manifest."""
    outputs.check(output, "manifest")
    manifest = emotk.prepare(**settings)
    outputs.save(manifest, output)
    log.info("%s, labelled by %s", count(len(manifest), "utterance"), ", ".join(manifest.labels))
