"""Which corpus each of several inputs is, and which of them record the same people."""

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from emotk.data.parts import Part, rows_of, with_columns
from emotk.data.recordings import read_row
from emotk.errors import some
from emotk.formats.sound import Unreadable
from emotk.speakers import CORPUS, SPEAKER, SPEAKERS_OF, corpus_key, name_key
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_UNNAMED = "the data", "the signals", "the arrays"  # the sources of objects that were made in memory
_PAIRS_COMPARED = 8  # recordings that are opened, to see whether one input is a copy of another
_SAME_DURATION = 0.005  # s


def corpus_names(sources: Sequence[str]) -> list[str]:
    """Each input's name without its suffix, or its folder's name where two inputs have the same one.

    Once folders tell the corpora apart, a name such as dev.csv stands for its folder too.
    """
    paths = [Path(os.path.abspath(source)) for source in sources]
    stems = [_stem(source, number) for number, source in enumerate(sources, 1)]
    folders_of: dict[str, set[Path]] = {}
    for stem, path in zip(stems, paths, strict=True):
        folders_of.setdefault(stem, set()).add(path.parent)
    if all(len(folders) == 1 for folders in folders_of.values()):
        return stems
    by_folder = [len(folders_of[stem]) > 1 or not corpus_key(stem) for stem in stems]
    names = _folder_names({path.parent for path, used in zip(paths, by_folder, strict=True) if used})
    return [
        names[path.parent] if used else stem for stem, path, used in zip(stems, paths, by_folder, strict=True)
    ]


def file_titles(sources: Sequence[str]) -> list[str]:
    """A different name for each input: its corpus's, followed by its place among the inputs if need be."""
    names = corpus_names(sources)
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}-{number}" for number, name in enumerate(names, 1)]


def _stem(source: str, number: int) -> str:
    if source in _UNNAMED:
        return f"corpus{number}"
    path = Path(os.path.abspath(source))
    if path.suffix in (".ark", ".scp"):  # Kaldi numbers the pieces of one set, as in feats.1.ark
        return re.sub(r"\.\d+$", "", path.stem)
    return path.name if path.is_dir() else path.stem


def _folder_names(folders: Collection[Path]) -> dict[Path, str]:
    """The last names in which the folders all differ, so that emodb/data and emovo/data are emodb and emovo."""
    for up in range(1, min(len(folder.parts) for folder in folders)):
        names = {folder: folder.parts[-up] for folder in folders}
        if len(set(names.values())) == len(folders):
            return names
    shared = Path(os.path.commonpath(list(folders))).parent
    return {folder: str(folder.relative_to(shared)) for folder in folders}


def with_shared_speakers(parts: Sequence[Part], declared: Collection[str]) -> list[Part]:
    """Marks the corpora that are really pieces of one, so that a name is one person in all of them.

    Such rows get the column `speakers_of`. Corpora that the user `declared` are taken to be different.
    """
    table = Utterances.concatenate([rows_of(part) for part in parts])
    table = table.take(~table.is_copy)
    tables = {corpus: table.take(table[CORPUS] == corpus) for corpus in dict.fromkeys(table[CORPUS])}
    people = {corpus: set(map(name_key, set(rows.get(SPEAKER)))) - {""} for corpus, rows in tables.items()}
    # The corpus whose speakers each one has. Features that were joined before already say so.
    home = {corpus: rows.get(SPEAKERS_OF)[0] or corpus for corpus, rows in tables.items()}
    for first, second in combinations(tables, 2):
        namesakes = people[first] & people[second]
        known = first in declared and second in declared
        if known or not namesakes or corpus_key(home[first]) == corpus_key(home[second]):
            continue
        if _share_folders(tables[first], tables[second]) or _are_copies(tables[first], tables[second]):
            log.info(
                "%s and %s share recordings or their folder, so they have the same speakers", first, second
            )
            home = {corpus: home[first] if place == home[second] else place for corpus, place in home.items()}
        elif corpus_key(first) and corpus_key(second):
            log.info(
                "speaker %s of %s and of %s are different people, unless you give both files one `corpus`",
                some(sorted(namesakes), 3),
                first,
                second,
            )
    if all(corpus == place for corpus, place in home.items()):
        return list(parts)
    return [
        with_columns(
            part, **{SPEAKERS_OF: np.array([home.get(name, name) for name in rows_of(part)[CORPUS]], object)}
        )
        for part in parts
    ]


def _share_folders(first: Utterances, second: Utterances) -> bool:
    ours, theirs = (
        {os.path.dirname(path) for path in table.get("path") if path} for table in (first, second)
    )
    return not ours.isdisjoint(theirs)


def _are_copies(first: Utterances, second: Utterances) -> bool:
    """Whether recordings with the same file name and speaker last equally long, as clean and noisy ones do."""
    ours, theirs = _rows_by_name(first), _rows_by_name(second)
    shared = sorted(ours.keys() & theirs.keys())[:_PAIRS_COMPARED]
    try:
        return bool(shared) and all(
            abs(_seconds(first, ours[key]) - _seconds(second, theirs[key])) <= _SAME_DURATION
            for key in shared
        )
    except Unreadable:  # which is reported when the recordings are read
        return False


def _rows_by_name(table: Utterances) -> dict[tuple[str, str], int]:
    cells = enumerate(zip(table.get("path"), table.get(SPEAKER), strict=True))
    return {
        (os.path.splitext(os.path.basename(path))[0], name_key(name)): row
        for row, (path, name) in cells
        if path
    }


def _seconds(table: Utterances, row: int) -> float:
    samples, rate = read_row(table, row)
    return len(samples) / rate
