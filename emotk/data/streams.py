"""What a model needs of features, and how to find that among a file's streams."""

from collections.abc import Iterator

from emotk.errors import DataError
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream


def require_stream(features: Features, front_end: FrontEnd, reader: str, dims: int | None = None) -> Stream:
    """The stream from this front end. `reader` names the model in messages."""
    streams = list(features.streams.values())
    for stream in (stream.of_layers(front_end) for stream in streams):
        if front_end.accepts(stream.front_end) and dims in (None, stream.dims):
            return stream
    nearest = next((s for s in streams if s.front_end.kind == front_end.kind), streams[0])
    held = _describe(nearest.front_end, nearest.dims, front_end)
    needed = _describe(front_end, dims, nearest.front_end)
    advice = "Pass the audio itself, or make those features with emo-featx."
    if USER in (front_end.kind, nearest.front_end.kind):
        advice = "If HTK's files were made alike, name their configuration with -C."
    raise DataError(f"{features.source} holds {held} but {reader} needs {needed}.\n{advice}")


def find_stream(features: Features, front_end: FrontEnd, standardiser: Standardiser, reader: str) -> Stream:
    """The same, if it is normalised suitably."""
    stream = require_stream(features, front_end, reader, len(standardiser.mean))
    given, trained = stream.normalised and stream.normalised.by, standardiser.by
    if given and (not trained or (given == "utterance") != (trained == "utterance")):
        kind = f"features normalised by {trained}" if trained else "plain features"
        raise DataError(
            f"{features.source} is normalised by {given} but {reader} was trained on {kind}.\n"
            "Pass the plain features: the model normalises them itself."
        )
    return stream


def describe_stream(front_end: FrontEnd, standardiser: Standardiser) -> Iterator[tuple[str, str]]:
    """For emo-info: the features that a model reads."""
    yield "features", front_end.describe(standardiser.dims)
    yield "  trained on", f"features normalised by {standardiser.by}" if standardiser.by else "plain features"


def _describe(front_end: FrontEnd, dims: int | None, other: FrontEnd) -> str:
    """Such as "MFCC (12 dims, window=20)", with the settings that tell it from the other front end."""
    details = []
    if front_end.origin:
        details.append(f"HTK's {front_end.origin}")
    if dims:
        details.append(f"{dims} dims")
    if front_end.kind != USER and (front_end.kind == other.kind or not dims):
        details += filter(None, [front_end.differences(other)])
    return f"{front_end.kind} ({', '.join(details)})" if details else front_end.kind
