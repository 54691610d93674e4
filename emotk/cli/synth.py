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


@command("emo-synth", "emo-synth toy -o toy.csv")
@click.argument("folder", metavar="DIR")
@click.option("--speakers", type=options.POSITIVE, default=8, help="Alternately male and female.")
@click.option("--emotions", type=click.IntRange(1, 6), default=4, help="Manners of speaking.")
@click.option("--texts", type=options.POSITIVE, default=6, help="Sequences of vowels.")
@click.option("--takes", type=options.POSITIVE, default=1, help="Repetitions of each.")
@click.option("--seconds", type=click.FloatRange(0.5, 36000), default=1.5, help="Rough length of a file.")
@click.option(
    "--layout", type=click.Choice(defaults.LAYOUTS), default="flat", help="aibo imitates that corpus's files."
)
@options.seed
@options.jobs
@options.output("the manifest")
def main(folder: str, output: str, **settings: Any) -> None:
    """Write a synthetic corpus of vowels into DIR.

    It is for trying out commands and timing them. Results on it say nothing about real speech.
    """
    outputs.check_apart(output, folder, "The manifest")
    manifest_folder = Path(os.path.abspath(output)).parent
    if Path(os.path.abspath(folder)).is_relative_to(manifest_folder):
        manifest_folder.mkdir(parents=True, exist_ok=True)  # DIR is about to be made there
    outputs.check(output, "manifest")
    manifest = emotk.synthesise(folder, **settings)
    outputs.save(manifest, output)
    log.info("%s", count(len(manifest), "synthetic utterance"))
