from dataclasses import Field
from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command
from emotk.features.frontend import SETTINGS


def _option(setting: Field[Any]) -> Any:
    flag = setting.name.replace("_", "-")
    declaration = f"--{flag}/--no-{flag}" if setting.type is bool else f"--{flag}"
    return click.option(declaration, default=setting.default, help=setting.metadata["help"])


@command(
    "emo-featx",
    "emo-featx all.csv -o all.h5",
    "emo-featx clips/ -C htk.cfg -o all.h5",
    "emo-featx all.csv --kind FBANK+PITCH:filters=40 --kind MFCC_D -o two.h5",
)
@click.argument("audio", nargs=-1)
@click.option(
    "--kind",
    multiple=True,
    metavar="KIND",
    show_default=defaults.KIND,
    help="The kind of features. Repeat this option for more streams.",
)
@click.option(
    "-C",
    "--config",
    metavar="FILE",
    help="Take the settings from this HTK configuration file. Options override it.",
)
@options.lists
@options.labels_to_map
@options.encoder
@options.augmentation("none")
@options.seed
@options.rate
@options.channel
@options.skip_bad
@options.jobs
@options.scheduler
@options.output("the features")
@options.together(*map(_option, SETTINGS.values()))
def main(audio: tuple[str, ...], output: str, **settings: Any) -> None:
    """Compute acoustic features from recordings, frame by frame.

    You get one HDF5 file with the features and labels of every utterance, for the commands that build HMMs and
    hybrids. emo-train and emo-decode compute their own features, so they do not need this step.

    AUDIO is audio files, folders of them, or manifests (CSV or .xlsx tables with a column named path). Several
    manifests are several corpora.

    \b
    --kind starts with one of these:
      MFCC, FBANK, PLP  Mel cepstra, log mel filter outputs or perceptual
                        linear prediction, as HTK computes them.
      PITCH             Log F0 and voicing.
      VOICE             Pitch, cepstra, bands and energy, for emo-train.
      PROSODY           The level, range and slope of F0, energy and voiced
                        time, in segments of several frames, for emo-sphmm.
      LIBROSA_MEL, LIBROSA_MFCC, PYIN
                        As librosa computes them.

    As in HTK, add _D for deltas, _A for accelerations, or _Z to subtract the utterance's mean. MFCC, FBANK and PLP
    also take _E for energy and _0 for the zeroth cepstral coefficient.

    Each --kind makes a stream, which is a set of features that a model can use by itself. FBANK+PITCH puts two
    kinds into one stream. Options after a colon, as in FBANK:filters=40,window=32, apply to that stream alone.
    """
    outputs.check(output, "features")
    source = click.get_current_context().get_parameter_source
    given = {
        name: value for name, value in settings.items() if source(name) != click.core.ParameterSource.DEFAULT
    }
    outputs.save(
        emotk.extract_batches(loading.load_data(audio, as_corpora=True), **given), output, "features"
    )
