"""The command `emotk`, which lists the others by job and runs them. It imports only the one that it runs."""

from importlib import import_module

import click

import emotk
from emotk.cli._command import Group, help_settings

# Each command is `main` in the module named by what follows its hyphen.
JOBS = {
    "Recognise emotion": {
        "emo-decode": "Label recordings, each as a whole or over time",
        "emo-train": "Train a model on your labels, or adapt a ready one",
        "emo-summary": "Sum up timelines by speaker, with alerts and pages",
        "emo-live": "Label audio as it arrives, from a pipe or a microphone",
        "emo-xval": "Test how well training will do on new speakers",
    },
    "Recognise speakers": {
        "spk-cascade": "Train on speakers and identify them, or find who speaks when",
    },
    "Measure": {
        "emo-results": "Report how good predictions are, or compare two models",
        "emo-combine": "Combine several models' predictions",
        "emo-report": "Lay out a recipe's results as in its paper",
    },
    "Prepare data": {
        "emo-prep": "Make a manifest: a table of recordings and their labels",
        "emo-select": "Keep some utterances, as for a training or test set",
        "emo-featx": "Compute features, such as MFCCs and pitch",
        "emo-norm": "Normalise features by speaker, utterance or set",
        "emo-synth": "Write a synthetic corpus, for trying things out",
    },
    "Build HMMs and hybrids step by step": {
        "emo-hinit": "Make a first HMM for each class",
        "emo-herest": "Train HMMs by Baum-Welch, or adapt them",
        "emo-sphmm": "Add a model of prosody to HMMs",
        "emo-align": "Find the HMM state of every frame",
        "emo-rbmtrain": "Pre-train a deep belief network",
        "emo-finetune": "Put a neural network in place of the HMMs' Gaussians",
        "emo-estimate": "Estimate how long networks will take to train",
    },
    "Inspect and convert files": {
        "emo-info": "Say what a file holds and which commands made it",
        "emo-convert": "Convert to and from HTK, Kaldi, Praat and RTTM",
    },
}


def _short(name: str) -> str:
    return name.removeprefix("emo-").removeprefix("spk-")


FULL_NAMES = {_short(name): name for commands in JOBS.values() for name in commands}


def load_command(name: str) -> click.Command:
    """By its short name or its full one."""
    return import_module(f"emotk.cli.{_short(name)}").main


def _advice(unknown: str) -> str:
    from difflib import get_close_matches

    meant = {name: name for name in FULL_NAMES} | {
        name: f"cascade {name}" for name in ("identify", "enrol", "diarise")
    }
    likely = get_close_matches(_short(unknown.lower()), meant, n=1)
    return f"Did you mean 'emotk {meant[likely[0]]}'?" if likely else "Run emotk alone to list them."


class _Toolkit(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(FULL_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if _short(cmd_name) in FULL_NAMES:
            return load_command(cmd_name)
        if ctx.resilient_parsing or cmd_name.startswith("-"):  # the shell is completing, or it is an option
            return None
        raise click.UsageError(f"There is no command {cmd_name!r}. {_advice(cmd_name)}", ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, FULL_NAMES))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(_short(name).ljust(width), text) for name, text in commands.items()])


_EXAMPLES = (
    "emotk decode ready clip.wav",
    "emotk train labels.csv -o model.h5 && emotk decode model.h5 clip.wav",
    "emotk cascade train train.csv -o speakers.h5",
    "emotk decode --help",
)


@click.group(
    "emotk",
    cls=_Toolkit,
    invoke_without_command=True,
    **help_settings(_EXAMPLES) | {"no_args_is_help": False},
)
@click.version_option(emotk.__version__, message="emotk %(version)s")
@click.pass_context
def main(context: click.Context) -> None:
    """Recognise emotion in speech, and speakers in emotional speech.

    To label recordings at once, use decode with a model that comes with emotk: ready, or ready-lite, which
    downloads nothing. To learn from your own labels, use train.

    Each command has its own --help, and also a name of its own: emotk decode is emo-decode, and emotk cascade is
    spk-cascade.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())
