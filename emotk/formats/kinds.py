"""The kinds of file that emotk writes, and the rule that an output replaces only a file of its own kind."""

import json
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from emotk.errors import DataError, UsageError
from emotk.formats.files import PathLike, Source, opened
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.output import check_writable, is_pipe
from emotk.formats.tables import has_predictions, read_table


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # in lower case, with the usual one first


class Kind(NamedTuple):
    title: str  # what messages call it
    format: Format


HDF5 = Format("HDF5", (".h5", ".hdf5", ".hdf"))
CSV = Format("CSV", (".csv", ".tsv", ".txt"))
SUMMARY_COLUMNS = "id", "speaker", "status", "duration", "talk_seconds"  # the first of a summary's
KINDS = {
    "features": Kind("features", HDF5),
    "model": Kind("a model", HDF5),
    "alignment": Kind("an alignment", HDF5),
    "scores": Kind("scores", HDF5),
    "dbn": Kind("a DBN", HDF5),
    "cascade": Kind("a speaker cascade", HDF5),
    "checkpoint": Kind("a checkpoint", HDF5),
    "manifest": Kind("a manifest", CSV),
    "predictions": Kind("predictions", CSV),
    "summary": Kind("a summary", CSV),
    "summary text": Kind("a summary as text", Format("plain text", (".txt",))),
    "textgrid": Kind("a TextGrid", Format("Praat's text", (".textgrid", ".txt"))),
    "rttm": Kind("turns in RTTM", Format("RTTM", (".rttm", ".txt"))),
    "report": Kind("a text report", Format("plain text", (".txt",))),
    "json": Kind("results in JSON", Format("JSON", (".json", ".txt"))),
    "page": Kind("a page of emotk's", Format("HTML", (".html", ".htm"))),
}

# A suffix that is in none of these sets names no format, and suits any kind.
_FORMAT_SUFFIXES = {
    *(suffix for kind in KINDS.values() for suffix in kind.format.suffixes),
    *AUDIO_SUFFIXES,
    *(".xlsx", ".xls", ".ods", ".parquet", ".feather", ".arff", ".sqlite", ".db"),
    *(".jsonl", ".ndjson", ".xml", ".yaml", ".yml", ".toml"),
    *(".npy", ".npz", ".mat", ".pkl", ".pickle", ".joblib", ".pt", ".pth", ".onnx", ".safetensors"),
    *(".ark", ".scp", ".mlf", ".mmf", ".lab", ".rec", ".htk", ".mfc", ".mfcc", ".plp", ".fbk", ".fbank"),
    *(".ctm", ".stm", ".eaf", ".srt", ".vtt"),
    *(".pdf", ".docx", ".rtf", ".tex", ".png", ".jpg", ".jpeg", ".svg"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz"),
}

# How emotk's text files begin. Those of every release must go on matching, or reruns would be refused.
_OPENINGS = {
    "predictions": rb"id[,\t]status[,\t]predicted[,\t\n_]",
    "summary": rb"[,\t]".join(name.encode() for name in SUMMARY_COLUMNS),
    "summary text": rb"Recording  (.*  Length +Talk\n|.{500})",
    "textgrid": rb'File type = "ooTextFile"\s+Object class = "TextGrid"',
    "rttm": rb"SPEAKER \S+ \d+ [\d.]+ [\d.]+ <NA> <NA> |;; Speakers' turns\n",
    "report": rb"UAR +\S+% +95% interval|.* All figures are (test UAR|accuracies) in %\.\n"
    rb"|CCC +\S+   of "
    rb"|(Speaker|Label) +\S+% +of (speech|labelled) time",
    "page": rb'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="viewport" [^>]*>\n<title>',
}
# Keys by which results in JSON are known: of classes, by time, and of numbers.
_JSON_KEYS = (
    {"uar", "uar_interval", "accuracy"},
    {"collar", "speakers", "labels"},
    {"targets", "resampled", "resampled_count"},
)


def check_output(target: PathLike, kind: str) -> None:
    """Raises unless a file of this kind can go to the target, under a fitting name, and destroy nothing else.

    The target may be new, empty, a pipe or device, or a file of the same kind. Links are followed.
    """
    check_writable(target)
    wanted = KINDS[kind]
    if not is_pipe(target) and os.path.isfile(target) and os.path.getsize(target) > 0:
        found = stored_kind(target)
        if found != kind:
            raise DataError(
                f"{target} holds {_title(target, found)}, not {wanted.title}, and would be overwritten. "
                "Name another file, or delete it first."
            )
    suffix = suffix_of(target)
    if suffix in _FORMAT_SUFFIXES and suffix not in wanted.format.suffixes:
        raise UsageError(
            f"{target} would hold {wanted.format.name}, but {Path(target).suffix} names another format. "
            f"End the name in {wanted.format.suffixes[0]}."
        )


def titles(kinds: Iterable[str]) -> str:
    """Such as "a model or a speaker cascade"."""
    return " or ".join(KINDS[kind].title for kind in kinds)


def check_stored_kind(name: str, found: str, wanted: Collection[str]) -> None:
    """Refuses an input of another kind than those wanted."""
    if found not in wanted:
        raise DataError(
            f"{name} holds {KINDS[found].title if found in KINDS else found}, not {titles(wanted)}."
        )


def suffix_of(target: PathLike) -> str:
    return Path(target).suffix.lower()


def table_kind(columns: Iterable[str]) -> str:
    """Whether a table with these columns is "predictions", a "summary" or a "manifest"."""
    names = list(columns)
    if tuple(names[: len(SUMMARY_COLUMNS)]) == SUMMARY_COLUMNS:
        return "summary"
    written_by_emotk = names[:2] == ["id", "status"] and has_predictions(names[2:3])
    return (
        "predictions" if written_by_emotk or (has_predictions(names) and "path" not in names) else "manifest"
    )


def stored_kind(path: PathLike) -> str | None:
    """The kind of an existing file, by its content. None if it is no kind that emotk writes, or is damaged."""
    with opened(path) as source:
        if source.is_hdf5:
            return _hdf5_kind(source)
        head = source.head()
        for kind, opening in _OPENINGS.items():
            if re.match(opening, head):
                return kind
        if b"\0" in head:
            return None
        return _json_kind(source) if head.startswith(b"{") else _csv_kind(source)


def _hdf5_kind(source: Source) -> str | None:
    from emotk.formats import container

    try:
        with container.blamed_on(source.name), container.open_hdf5(source.path) as file:
            container.whole_attribute(file, "format_version")
            return container.text_attribute(file, "kind", KINDS)
    except DataError:
        return None


def _json_kind(source: Source) -> str | None:
    try:
        keys = json.loads(source.text()).keys()
    except (ValueError, RecursionError):
        return None
    return "json" if any(known <= keys for known in _JSON_KEYS) else None


def _csv_kind(source: Source) -> str | None:
    for column in "path", "predicted":
        try:
            return table_kind(read_table(source, [column]).columns)
        except DataError:
            continue
    return None


def _title(target: PathLike, kind: str | None) -> str:
    if kind:
        return KINDS[kind].title
    return "audio" if suffix_of(target) in AUDIO_SUFFIXES else "something else"
