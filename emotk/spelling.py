"""Labels as people and programs write them: missing values, and several spellings of one thing."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from difflib import SequenceMatcher

from emotk.errors import DataError, count

log = logging.getLogger(__name__)

# What R, pandas, SQL and people write in place of a blank cell.
NO_VALUE = frozenset({"NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N", "None", "-"})
# These too stand where a label is missing. They say that there should be one.
MISSING = NO_VALUE | {"?", "#N/A", "#NA", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}

_WHOLE_NUMBER = re.compile(r"([+-]?)0*(\d+)(?:[.,]0+)?")
_EXPONENTIAL = re.compile(r"[+-]?\d\.\d+[eE]\+\d\d")  # as numpy and spreadsheets write numbers
_LONGEST_CODE = 3  # letters
_OPPOSITE = re.compile(r"(un|non|not|no|in|im|dis|fe|wo)[ _-]?")  # "unhappy" is no misspelling of "happy"
_STEM = 3  # letters, which "sad" shares with "sadness"
_ENDING = 2  # letters that may differ after a longer stem, as in "bored" and "boring"
_SIMILAR = 0.8  # the share of letters in common, which "angry" just has with "anger"
_RARE = 0.5  # a class is suspect if it has at most this share of its near twin's utterances
_MOST_COMPARED = 200  # classes; more are names or codes, of which many are alike
# The names of emotions, by the adjectives that people write for them.
_EMOTIONS = {
    "angry": "anger",
    "bored": "boredom",
    "disgusted": "disgust",
    "fearful": "fear",
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
}


def text_of(cell: object) -> str:
    """A value as a cell of a table. None, NaN and pandas' missing values are blank."""
    text = str(cell)
    if text in ("None", "nan", "NaN", "<NA>", "NaT") and not isinstance(cell, str):
        return ""
    return text


def folded(label: str) -> str:
    """The label without regard to case, or to how its accents are stored."""
    return unicodedata.normalize("NFD", label).casefold()


def class_key(label: str) -> str:
    """Equal for labels that surely name one class, such as Angry and anger."""
    return _EMOTIONS.get(folded(label), folded(label))


def plain_number(label: str) -> str:
    """A whole number in its shortest form, so that 01, 1.0 and 1 are equal. Other text stays as it is."""
    digits = f"{Decimal(label):f}" if _EXPONENTIAL.fullmatch(label) else label
    if not (number := _WHOLE_NUMBER.fullmatch(digits)):
        return label
    sign, digits = number.groups()
    return f"-{digits}" if sign == "-" and digits != "0" else digits


def number_key(label: str) -> str:
    """`plain_number` for each part of a label such as "male/1.0"."""
    return "/".join(map(plain_number, label.split("/")))


def respelt(labels: Iterable[str], known: Collection[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each label, the first spelling with the same key: among those that are `known`, or else the labels."""
    exact = set(known)
    spellings = {key(label): label for label in sorted(exact, reverse=True)}
    return {label: label if label in exact else spellings.setdefault(key(label), label) for label in labels}


def missing_marks(labels: Iterable[str]) -> frozenset[str]:
    """Those of a column's labels that can only mean a missing value.

    `None` is an ordinary word, `NA` may be one of a set of codes or initials, and `-` may go with `+`.
    """
    present = set(labels) - {""}
    marks = MISSING.intersection(present) - {"None"}
    others = present - MISSING
    if others and all(label.isupper() and len(label) <= _LONGEST_CODE for label in others):
        marks -= {"NA"}
    return marks - {"-"} if "+" in present else marks


def check_case(labels: Iterable[str], where: str) -> None:
    """Refuses labels that differ only in case, which may or may not mean one thing."""
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(folded(label), label)
        if twin != label:
            how = "case" if twin.casefold() == label.casefold() else "how accents are stored"
            raise DataError(f"{where}: {twin!r} and {label!r} differ only in {how}. Spell them alike.")


def check_numbers(labels: Iterable[str], where: str) -> None:
    """Refuses labels that are one number written in two ways."""
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(plain_number(label), label)
        if twin != label:
            raise DataError(f"{where}: {twin!r} and {label!r} are the same number. Spell them alike.")


def check_missing(counts: Mapping[str, int], column: str, where: str) -> None:
    """Refuses marks of missing values as classes, given each label's number of utterances."""
    for label in sorted(MISSING.intersection(counts)):
        found = f"{where}: {label!r} is the label of {count(counts[label], 'utterance')}"
        remedy = f"leave them out: emo-select --where '{column}!={label}'"
        if label in missing_marks(counts):
            raise DataError(f"{found}, and marks a missing value.\nName their class, or {remedy}")
        log.warning("%s, and becomes a class. If it means that they have none, %s", found, remedy)


def look_alike(first: str, second: str) -> bool:
    """Whether two labels may be forms of one word, as "angry" and "anger" or "sad" and "sadness" are."""
    if re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return False
    shorter, longer = sorted((re.sub(r"[\W_]", "", folded(label)) for label in (first, second)), key=len)
    if len(shorter) < _STEM:
        return False
    if longer.endswith(shorter) and _OPPOSITE.fullmatch(longer.removesuffix(shorter)):
        return False
    stem = shorter[: max(_STEM + 1, len(shorter) - _ENDING)]
    return longer.startswith(stem) or SequenceMatcher(None, shorter, longer).ratio() >= _SIMILAR


def near_twins(counts: Mapping[str, int]) -> list[tuple[str, str]]:
    """Pairs of a rare label and a common one that looks like it, given each label's number of utterances."""
    if len(counts) > _MOST_COMPARED:
        return []
    return [
        (rare, common)
        for rare in counts
        for common in counts
        if counts[rare] <= _RARE * counts[common] and look_alike(rare, common)
    ]


def report_near_twins(counts: Mapping[str, int], where: str) -> None:
    for rare, common in near_twins(counts):
        first, second = (f"{label!r} ({count(counts[label], 'utterance')})" for label in (rare, common))
        log.warning("%s: %s looks like %s. If they are one class, spell them alike.", where, first, second)
