from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command(
    "emo-convert",
    "emo-convert hmm.h5 --to htk -o htk/ && emo-convert test.h5 --to htk -o htk/",
    "emo-convert -S train.scp -I labels.mlf -C hcopy.cfg --to h5 -o train.h5",
    "emo-convert data/train --to csv -o train.csv",
    "emo-convert *.TextGrid --to csv -o labels.csv",
    "emo-convert turns.csv --to rttm -o turns.rttm",
)
@click.argument("inputs", metavar="IN...", nargs=-1)
@click.option(
    "--to", type=click.Choice(defaults.FORMATS, case_sensitive=False), required=True, help="See above."
)
@click.option("--by", default=defaults.BY, metavar="COLUMN", help="The labels in an MLF.")
@options.htk
@options.stream
@options.output("the file or folder")
def main(inputs: tuple[str, ...], to: str, output: str, **settings: Any) -> None:
    """Convert to and from the files of HTK, Kaldi and Praat, and RTTM. Other commands read those directly too.

    \b
    htk       features, a GMM-HMM, a manifest, an alignment or predictions, to a folder
    kaldi     features or a manifest, to a data folder
    textgrid  a manifest, an alignment or a timeline, to a folder with one for each recording
    rttm      a manifest or a timeline with speakers, to one file of their turns
    h5        parameter files, an MMF, or Kaldi's features
    csv       a Kaldi data folder, TextGrids, RTTM, or a script file of audio, to a manifest
    """
    from emotk.storage import HDF5_KINDS

    wants_hdf5 = to == "h5" and not output.lower().endswith(".csv")
    if wants_hdf5:
        outputs.check_one_of(output, list(HDF5_KINDS))
    elif to in ("h5", "csv"):
        outputs.check_one_of(output, ["manifest", "predictions"])
    elif to == "rttm":
        outputs.check(output, "rttm")
    elif to == "textgrid" and output.lower().endswith(".textgrid"):
        outputs.check(output, "textgrid")
    thing = loading.load_any(inputs, settings["by"], features_only=wants_hdf5)
    meta = click.get_current_context().meta
    lists = [name for option in ("script", "mlf", "config") if (name := meta.get(f"htk {option}"))]
    emotk.convert(thing, to, output, history=outputs.commands(), inputs=[*inputs, *lists], **settings)
