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
    "emo-convert hmm.h5 --to htk -o htk/",
    "emo-convert -S train.scp -I labels.mlf -C hcopy.cfg --to h5 -o train.h5",
    "emo-convert data/train --to csv -o train.csv",
    "emo-convert *.TextGrid --to csv -o labels.csv",
    "emo-convert turns.csv --to rttm -o turns.rttm",
)
@click.argument("inputs", metavar="IN...", nargs=-1)
@click.option(
    "--to",
    type=click.Choice(defaults.FORMATS, case_sensitive=False),
    required=True,
    help="The format to write.",
)
@click.option(
    "--by",
    default=defaults.BY,
    metavar="COLUMN",
    help="The column that holds the labels of a master label file, when one is read or written.",
)
@options.htk
@options.stream
@options.output("the file or folder")
def main(inputs: tuple[str, ...], to: str, output: str, **settings: Any) -> None:
    """Convert between emotk's files and those of HTK, Kaldi, Praat and diarisation tools (RTTM).

    Use it to take your data or results to those tools. emotk's commands read their files directly, so converting
    the other way is optional.

    \b
    --to chooses what you get from the files IN:
      htk       A folder of HTK's files, from features, a GMM-HMM, a manifest,
                an alignment or predictions.
      kaldi     A Kaldi data folder, from features or a manifest.
      textgrid  A folder with a TextGrid for each recording, from a manifest,
                an alignment or a timeline.
      rttm      One file of speakers' turns, from a manifest or a timeline.
      h5        emotk's features or model, from HTK's feature files, its model
                file (MMF) or Kaldi's features.
      csv       A manifest, from a Kaldi data folder, TextGrids, RTTM or an HTK
                script file of audio.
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
