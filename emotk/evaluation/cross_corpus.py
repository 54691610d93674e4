"""Testing on a corpus whose classes are not those of the corpora in training."""

from collections.abc import Sequence

from emotk.errors import DataError, some
from emotk.evaluation.folds import FOLD
from emotk.speakers import CORPUS_COLUMNS
from emotk.utterances import Utterances, column_names


def holds_out_corpora(group: str | None) -> bool:
    return group is not None and column_names(group) in [(column,) for column in CORPUS_COLUMNS]


def shared_classes(table: Utterances, by: Sequence[str], column: str = FOLD) -> dict[str, list[str]]:
    """For each value of the column, the classes that both it and the rest of the table have.

    These are what its test decides among. A class that no test of it can have would only draw wrong answers, and
    one that training lacks cannot be learnt.
    """
    labels, shared = table.keys(by), {}
    for name in sorted(set(table[column])):
        held_out = table[column] == name
        ours, theirs = set(labels[held_out]), set(labels[~held_out])
        shared[name] = sorted(ours & theirs)
        if theirs and len(shared[name]) < 2:
            raise DataError(
                f"{name} has the classes {some(sorted(ours))}, and the other corpora have {some(sorted(theirs))}.\n"
                "A test across corpora needs two in common. Give them the same names with --map OLD=NEW."
            )
    return shared
