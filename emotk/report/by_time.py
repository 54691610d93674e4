"""The report of a timeline or turns that were scored by time."""

from functools import partial

from emotk.errors import count
from emotk.evaluation.by_time import NO_LABEL, LabelTimes, SpeakerTimes, TimeResults
from emotk.report import plots
from emotk.report.document import Cards, Figure, Heading, Part, Table, percent

_SQUARE = 20  # labels, beyond which a table of all their confusions is too wide to read
_MOST_DRAWN = 200  # labels, beyond which a plot has no room to name each


def time_parts(results: TimeResults) -> list[Part]:
    parts: list[Part] = [_headline(results), *results.caveats]
    if results.collar:
        parts.append(
            f"The {results.collar:g} s on each side of every border in the reference are not scored."
        )
    if speakers := results.speakers:
        parts += [Heading("Speakers"), _speaker_times(speakers)]
    if labels := results.labels:
        parts += [Heading(f"Labels: {results.column}"), *_label_parts(labels)]
    return [*parts, Heading("Recordings"), _recordings(results)]


def _headline(results: TimeResults) -> Cards:
    cards = []
    if speakers := results.speakers:
        recordings = len(results.speakers_by_recording)
        cards += [
            ("Speaker", f"{percent(speakers.accuracy)}%", "of speech time has the right speaker"),
            ("DER", f"{percent(speakers.der)}%", "confused, missed and false alarm, over speech time"),
            (
                "Number",
                f"{percent(results.counted_right / recordings)}%",
                f"of {count(recordings, 'recording')} got the right number of speakers",
            ),
        ]
    if labels := results.labels:
        cards += [
            ("Label", f"{percent(labels.accuracy)}%", "of labelled time has the right label"),
            ("UAR", f"{percent(labels.uar)}%", "the mean of the labels' recalls, by time"),
        ]
    return Cards(cards)


def _speaker_times(times: SpeakerTimes) -> Table:
    seconds = {
        "speech in the reference": times.speech,
        "right speaker": times.right,
        "confused with another": times.confused,
        "missed": times.missed,
        "false alarm": times.false_alarm,
    }
    rows = [[name, f"{time:.1f}", percent(time / times.speech)] for name, time in seconds.items()]
    return Table([["time", "seconds", "% of speech"], *rows], "speakers")


def _label_parts(labels: LabelTimes) -> list[Part]:
    given = {name for row in labels.confusion.values() for name in row}
    shown = sorted((given | set(labels.confusion)) - {NO_LABEL})
    shown = [*shown, NO_LABEL] if len(shown) <= _SQUARE else [NO_LABEL]
    rows = [["reference \\ predicted", *(name or plots.NO_DECISION for name in shown), "all", "recall %"]]
    seconds, recall = labels.seconds, labels.recall
    for label, row in labels.confusion.items():
        cells = [f"{row.get(name, 0):.1f}" for name in shown]
        rows.append([label, *cells, f"{seconds[label]:.1f}", percent(recall[label])])
    draw = plots.bars if len(recall) <= _MOST_DRAWN else plots.histogram
    return [
        Figure("Recall of each label, by time", partial(draw, recall, "recall", labels.uar), "recall"),
        Table(rows, "labels", "In seconds"),
    ]


def _recordings(results: TimeResults) -> Table:
    by_speaker, by_label = results.speakers_by_recording, results.labels_by_recording
    columns: dict[str, dict[str, str]] = {}
    if by_speaker:
        columns["speakers"] = {name: str(found.speakers) for name, found in by_speaker.items()}
        columns["found"] = {name: str(found.found) for name, found in by_speaker.items()}
        columns["right speaker %"] = {
            name: percent(found.times.accuracy) for name, found in by_speaker.items()
        }
        columns["DER %"] = {name: percent(found.times.der) for name, found in by_speaker.items()}
    if by_label:
        columns["right label %"] = {name: percent(times.accuracy) for name, times in by_label.items()}
    rows = [
        [name, *(cells.get(name, "") for cells in columns.values())] for name in {**by_speaker, **by_label}
    ]
    return Table([["recording", *columns], *rows], "recordings")
