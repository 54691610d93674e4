import os
from pathlib import Path
from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command("emo-synth", "emo-synth toy -o toy.csv && emo-xval toy.csv | emo-results -")
@click.argument("folder", metavar="DIR")
@click.option(
    "--speakers",
    type=options.POSITIVE,
    default=8,
    metavar="N",
    help="The number of speakers, who are male and female in turn.",
)
@click.option("--emotions", type=click.IntRange(1, 6), default=4, metavar="N", help="The number of emotions.")
@click.option(
    "--texts",
    type=options.POSITIVE,
    default=6,
    metavar="N",
    help="The number of texts, each a sequence of vowels.",
)
@click.option(
    "--takes",
    type=options.POSITIVE,
    default=1,
    metavar="N",
    help="How many times each speaker says each text in each emotion.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0.5, 36000),
    default=1.5,
    metavar="SECONDS",
    help="The rough length of each recording.",
)
@click.option(
    "--layout",
    type=click.Choice(defaults.LAYOUTS),
    default="flat",
    help="How the files are arranged. flat puts them all in DIR, and aibo imitates the FAU Aibo corpus.",
)
@options.seed
@options.jobs
@options.output("the manifest")
def main(folder: str, output: str, **settings: Any) -> None:
    """Write a small synthetic corpus into the folder DIR, for trying out commands when you have no recordings at
    hand.

    You get WAV files of vowels, and a manifest with their speakers, genders, emotions and texts. Results on them
    say nothing about real speech.
    """
    outputs.check_apart(output, folder, "The manifest")
    manifest_folder = Path(os.path.abspath(output)).parent
    if Path(os.path.abspath(folder)).is_relative_to(manifest_folder):
        manifest_folder.mkdir(parents=True, exist_ok=True)  # DIR is about to be made there
    outputs.check(output, "manifest")
    manifest = emotk.synthesise(folder, **settings)
    outputs.save(manifest, output)
    log.info("%s", count(len(manifest), "synthetic utterance"))
