"""What a model needs of features, and how to find that among a file's streams."""

from emotk.errors import DataError
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream


def require_stream(features: Features, front_end: FrontEnd, reader: str, dims: int | None = None) -> Stream:
    """The stream from this front end. `reader` names the model in messages."""
    streams = list(features.streams.values())
    for stream in streams:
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


def _describe(front_end: FrontEnd, dims: int | None, other: FrontEnd) -> str:
    details = [
        f"HTK's {front_end.origin}" * bool(front_end.origin),
        f"{dims} dims" if dims else "",
        front_end.differences(other)
        if front_end.kind != USER and (front_end.kind == other.kind or not dims)
        else "",
    ]
    return f"{front_end.kind} ({', '.join(filter(None, details))})".removesuffix(" ()")
