import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command("emo-info", "emo-info ready", "emo-info model.h5", "emo-featx clip.wav | emo-info -")
@click.argument("file")
def main(file: str) -> None:
    """Say what a file holds, and which commands made it.

    FILE is anything that emotk stores, such as a model, features or predictions. It may also be a manifest, ready,
    ready-lite, or - to read a pipe. For a model, you see its classes and the features that it reads.
    """
    from emotk.storage import kind_of

    thing = loading.load(file)
    outputs.show(f"{file}: {kind_of(thing)}\n{emotk.describe(thing, loading.history())}")
