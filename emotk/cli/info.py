import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command("emo-info", "emo-info hmm.h5", "emo-featx one.wav | emo-info -")
@click.argument("file")
def main(file: str) -> None:
    """Say what an emotk file holds, and which commands made it."""
    from emotk.storage import kind_of

    thing = loading.load(file)
    outputs.show(f"{file}: {kind_of(thing)}\n{emotk.describe(thing, loading.history())}")
