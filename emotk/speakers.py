"""Who is speaking, from a table's columns of speakers and corpora."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from emotk.errors import DataError
from emotk.spelling import MISSING, folded

SPEAKER = "speaker"
LISTED_IN = "listed_in"  # the column that names each row's table, if pooled tables share speakers' names
SPEAKERS_OF = "speakers_of"  # the column that names the corpus whose people these are, if corpora share them
CORPUS = "corpus"
CORPUS_COLUMNS = CORPUS, "dataset", "database", "corpus_name", "dataset_name", "corpus_id", "dataset_id"

_PEOPLE = ["speaker", "spk", "spkr", "talker", "actor", "participant", "person", "patient", "subject", "subj"]
_ENDINGS = ["", *["id", "ids", "s", "name", "no", "nr", "num", "number", "code", "index", "idx", "label"]]
# In order of preference, without spaces or punctuation. Common Voice has `client_id`.
_SPEAKER_COLUMNS = [word + ending for word in _PEOPLE for ending in _ENDINGS]
_SPEAKER_COLUMNS += ["clientid", "callerid", "userid"]
_RANKS = {name: rank for rank, name in enumerate(_SPEAKER_COLUMNS)}

_NO_NAME = MISSING | {"", "unknown", "Unknown", "UNKNOWN", "none"}
# Words that name a part of a corpus, as in emodb_train.csv or fold3.csv.
_PART = re.compile(
    r"(?<![a-z])(?:(?:train(?:ing)?|test(?:ing)?|dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?|eval(?:uation)?"
    r"|held.?out|hold.?out|enroll?(?:ment)?|first|second|odd|even|rest)(?:[ _-]?set)?[ _-]?\d*"
    r"|(?:fold|part|half|split|session|batch|chunk|shard|block)(?:[ _-]?(?:\d+|[a-z]))?)(?![a-z])"
)


def speaker_columns(columns: Iterable[str]) -> list[str]:
    """Those of the columns that have a usual name for speakers, the likeliest first."""
    ranks = {column: _RANKS.get(re.sub(r"[\W_]", "", column.lower()), -1) for column in columns}
    return sorted((column for column in ranks if ranks[column] >= 0), key=ranks.__getitem__)


def name_key(name: str) -> str:
    """What the spellings of a name share: 03, 3 and 3.0, or S03 and s3. Blank if it names nobody."""
    if name.strip() in _NO_NAME:
        return ""
    name = re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(folded(name).split()))
    return re.sub(r"(?<![\d.])0+(?=\d)", "", name)


def corpus_key(corpus: str) -> str:
    """What the names of a corpus's parts share, such as emodb_train and emodb_test."""
    return "" if corpus in MISSING else re.sub(r"[\W_]", "", _PART.sub("", folded(corpus)))


def identify(names: Sequence[str], corpora: Sequence[str], *, cautious: bool) -> list[str]:
    """One text for each person, given each row's speaker and corpus. It is blank where the speaker is.

    It is the speaker's name, or "corpus/name" if several corpora have that name. With `cautious`, a name
    that also occurs without a corpus is one person everywhere.
    """
    spellings: dict[str, set[str]] = defaultdict(set)
    places: dict[str, dict[str, str]] = defaultdict(dict)  # for each name, its corpora's keys and titles
    name_keys = {name: name_key(name) for name in set(names)}
    corpus_keys = {corpus: corpus_key(corpus) for corpus in set(corpora)}
    pairs = sorted(set(zip(names, corpora, strict=True)))
    for name, corpus in pairs:
        spellings[name_keys[name]].add(name)
        places[name_keys[name]].setdefault(corpus_keys[corpus], corpus)

    def person(name: str, corpus: str) -> str:
        if not (key := name_keys[name]):
            return ""
        if len(places[key]) == 1 or (cautious and "" in places[key]):
            return min(spellings[key])
        return f"{places[key][corpus_keys[corpus]]}/{min(spellings[key])}"

    people = {pair: person(*pair) for pair in pairs}
    return [people[pair] for pair in zip(names, corpora, strict=True)]


def check_people(names: Sequence[str], people: Sequence[str], where: str) -> None:
    """A model answers with a speaker's name, so names must go one to one with what `identify` gives."""
    name_of: dict[str, str] = {}
    person_of: dict[str, str] = {}
    for name, person in sorted(set(zip(names, people, strict=True))):
        twin = name_of.setdefault(person, name)
        namesake = person_of.setdefault(name, person)
        if person and twin != name:
            raise DataError(f"{where}: {twin!r} and {name!r} may be one person. Spell them alike.")
        if namesake != person:
            raise DataError(
                f"{where}: {namesake} and {person} share a name. If they are two people, rename one. "
                "If they are one, give their rows the same value in a column `corpus`."
            )
