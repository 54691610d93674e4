"""The rows of a manifest or a timeline as segments in time."""

import numpy as np

from emotk.data.audio import duration
from emotk.errors import DataError
from emotk.evaluation.scores import NO_SPEECH, UNREADABLE
from emotk.speakers import SPEAKER, name_key
from emotk.utterances import Utterances


def with_ends(table: Utterances) -> Utterances:
    """A row without an end runs to the end of its file."""
    places = list(zip(table.get("path"), table.get("end"), strict=True))
    if ("", "") in places:
        raise DataError(f"{table.source} has rows without times. Pass a timeline, or a manifest of segments.")
    return table.assign(end=[end or duration(path) for path, end in places])


def spoken_turns(table: Utterances) -> Utterances:
    """The rows in which a named speaker speaks, each with its end."""
    named = np.array([bool(name_key(name)) for name in table[SPEAKER]], bool)
    status = table.get("status")
    return with_ends(table.take(named & (status != NO_SPEECH) & (status != UNREADABLE)))
