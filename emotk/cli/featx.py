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
    "emo-featx wav/ -C htk.cfg | emo-info -",
    "emo-featx all.csv --kind FBANK+PITCH:filters=40 --kind MFCC_D:window=16,shift=7 -o two.h5",
)
@click.argument("audio", nargs=-1)
@click.option(
    "--kind", multiple=True, metavar="KIND", show_default=defaults.KIND, help="Repeat it for more streams."
)
@click.option(
    "-C", "--config", metavar="FILE", help="Settings from an HTK configuration; options override it."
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
    """Compute features of AUDIO: manifests, files or folders. Several manifests are several corpora.

    \b
    A KIND is a base and qualifiers:
      MFCC, FBANK, PLP                 as in HTK; with _E energy, _0 c0
      PITCH                            log F0 and voicing
      VOICE                            what emo-train reads: pitch, cepstra, bands and energy
      PROSODY                          F0 level, range and slope, energy and voiced time in segments
      LIBROSA_MEL, LIBROSA_MFCC, PYIN  as in librosa
      _D deltas, _A accelerations, _Z less the utterance's mean
    A+B puts two kinds in one stream. KIND:name=value,... sets options for that stream alone.
    """
    outputs.check(output, "features")
    source = click.get_current_context().get_parameter_source
    given = {
        name: value for name, value in settings.items() if source(name) != click.core.ParameterSource.DEFAULT
    }
    outputs.save(
        emotk.extract_batches(loading.load_data(audio, as_corpora=True), **given), output, "features"
    )
