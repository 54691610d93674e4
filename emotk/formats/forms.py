"""Telling other tools' files from emotk's own."""

import re

from emotk.formats import workbook
from emotk.formats.files import Source
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.scripts import FOLDER_SCRIPTS

TABLE_SUFFIXES = ".csv", ".tsv", ".txt", *workbook.SUFFIXES, *workbook.OTHER_SUFFIXES
_PARAMETER_SUFFIXES = ".htk", ".mfc", ".mfcc", ".plp", ".fb", ".fbk", ".fbank", ".fea", ".usr"
_FORMS = {".scp": "script", ".ark": "archive", ".textgrid": "textgrid", ".rttm": "rttm", ".mmf": "mmf"}
_FORMS |= dict.fromkeys(_PARAMETER_SUFFIXES, "parameters")
_FIRST_MACRO = re.compile(rb"(\xef\xbb\xbf)?\s*~[ohv]")  # of an MMF, which often has no suffix
_FIRST_TURN = re.compile(
    rb"(\xef\xbb\xbf)?(;;.*\n)*(SPEAKER|SPKR-INFO)\s+\S+\s+\d+\s+(\d*\.?\d+|<NA>)\s"
)  # of RTTM


def foreign_form(source: Source) -> str:
    """Which other tool's format this is; blank if none."""
    suffix = source.path.suffix.lower()
    if suffix in AUDIO_SUFFIXES or suffix in (".h5", ".csv"):
        return ""
    if source.path.is_dir():
        return "folder" if any((source.path / name).is_file() for name in FOLDER_SCRIPTS) else ""
    if suffix in _FORMS:
        return _FORMS[suffix]
    if _FIRST_TURN.match(source.head()):
        return "rttm"
    return "mmf" if _FIRST_MACRO.match(source.head()) else ""
