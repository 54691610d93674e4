"""From recordings to tracks: mono audio, with the windows over its speech and who speaks in them."""

import logging
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from emotk.compute.spool import Spool
from emotk.data.recordings import Reader, table_of
from emotk.data.speech import detector
from emotk.data.speech.activity import speech_masks
from emotk.data.speech.cross_talk import hold_same_sound, without_cross_talk
from emotk.data.speech.detector import Frames
from emotk.data.speech.stretches import NO_CUTS, section_of
from emotk.speakers import SPEAKER
from emotk.tasks.spans import Windowing, Windows
from emotk.utterances import Utterances

log = logging.getLogger(__name__)


class Track(NamedTuple):
    """One recording, or one of its channels."""

    row: Utterances
    samples: Spool
    length: int  # in the detector's frames
    windows: Windows
    cuts: np.ndarray = NO_CUTS  # (C,) the frames at which the speaker changes
    speakers: np.ndarray | None = (
        None  # (C + 1,) between the cuts, if it was diarised: numbers, and then names
    )

    def rows_at(self, frames: np.ndarray) -> Utterances:
        """Its row for each of some frames, with who speaks there."""
        rows = self.row.take(np.zeros(len(frames), int))
        if self.speakers is None:
            return rows
        return rows.assign(**{SPEAKER: self.speakers[section_of(frames, self.cuts)]})


def read_tracks(
    reader: Reader, windowing: Windowing, speakers: int | str | None, jobs: int | None
) -> tuple[list[Track], Utterances]:
    """The tracks of all the recordings, and the rows that could not be read.

    A channel that the reader takes apart is a speaker. Any other track is diarised if `speakers` is given, and
    so is the first of several channels that hold the same sound.
    """
    rate, shared = max(reader.rates), Spool()
    inputs = set(table_of(reader.audio).ids)
    tracks, skipped = [], []
    for rows in reader.shards():
        loaded = reader.read(rows)
        skipped.append(loaded.skipped)
        signals = [_spooled(signal[rate], shared) for signal in loaded.signals]
        scored = detector.score(signals, rate, jobs)
        ids, repeats = loaded.utterances.ids.copy(), set[int]()
        for recording, channels in _channel_rows(loaded.utterances, inputs):
            if speakers is not None and hold_same_sound(scored[channels]):
                ids[channels.start] = recording  # a mono call that was saved in stereo
                repeats.update(range(channels.start + 1, channels.stop))
            else:
                scored[channels] = without_cross_talk(scored[channels])
                _remark_on_channels(recording, scored[channels], speakers)
        table = loaded.utterances.assign(id=ids)
        for number, (frames, speech) in enumerate(zip(scored, speech_masks(scored), strict=True)):
            if number in repeats:
                continue
            row, samples = table.take(np.array([number])), signals[number]
            cuts, voices = NO_CUTS, None
            if row.ids[0] not in inputs:
                row = row.preceded_by({SPEAKER: row.ids})
            elif speakers is not None:
                row = row.preceded_by({SPEAKER: np.array([""], object)})
                stretches = windowing.stretches(frames, speech)
                cuts, voices = _changes_of_speaker(samples, rate, speech, stretches, speakers, jobs)
            elif reader.channel == "each":
                row = row.assign(**{SPEAKER: [row.get(SPEAKER)[0] or row.ids[0]]})
            tracks.append(
                Track(row, samples, len(speech), windowing.windows(frames, speech, cuts), cuts, voices)
            )
    if speakers is not None:
        tracks = _with_names(tracks)
    return tracks, Utterances.concatenate(skipped)


def _spooled(samples: np.ndarray | Spool, shared: Spool) -> Spool:
    """Short recordings share a file, as there may be many."""
    if isinstance(samples, Spool):
        return samples
    start = len(shared)
    shared.append(samples)
    return shared.part(slice(start, None))


def _channel_rows(loaded: Utterances, inputs: set[str]) -> Iterator[tuple[str, slice]]:
    """The id of each recording that was taken apart, and the rows of its channels."""
    recordings = ["" if name in inputs else name.rpartition("_ch")[0] for name in loaded.ids]
    for recording, group in groupby(range(len(loaded)), recordings.__getitem__):
        rows = list(group)
        if recording:
            yield recording, slice(rows[0], rows[-1] + 1)


def _remark_on_channels(recording: str, channels: list[Frames], speakers: int | str | None) -> None:
    if hold_same_sound(channels):
        log.warning(
            "The channels of %s hold the same sound, so they are not separate speakers. "
            "Add --speakers N to find the speakers in such recordings.",
            recording,
        )
    elif speakers not in (None, "auto") and int(speakers) != len(channels):
        log.warning("Each channel of %s is one speaker, so it has %d.", recording, len(channels))


def _changes_of_speaker(
    samples: Spool,
    rate: int,
    speech: np.ndarray,
    stretches: np.ndarray,
    speakers: int | str,
    jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """A cut midway between each two turns of different speakers, and the speaker's number in each section."""
    from emotk.systems.diarisation.turns import find_turns, speaker_count

    turns = find_turns(samples, rate, speech, stretches, speaker_count(speakers), jobs)
    if not len(turns):
        return NO_CUTS, np.zeros(1, int)
    starts, stops, voices = turns.T
    changes = np.flatnonzero(np.diff(voices)) + 1
    return (stops[changes - 1] + starts[changes]) // 2, voices[[0, *changes]]


def _with_names(tracks: list[Track]) -> list[Track]:
    """With the names that diarisation gives in place of the speakers' numbers."""
    from emotk.systems.diarisation.turns import speaker_prefixes

    named = []
    for track, prefix in zip(tracks, speaker_prefixes([track.row.ids[0] for track in tracks]), strict=True):
        if track.speakers is None:
            named.append(track)
        else:
            names = [f"{prefix}{number + 1}" for number in track.speakers]
            named.append(track._replace(speakers=np.array(names, object)))
    return named
