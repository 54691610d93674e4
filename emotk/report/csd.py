"""The report of the CSD recipe: tables 1 to 6, figures 5 and 6 and the tests of Shahin's paper."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath

import numpy as np

from emotk import defaults, storage
from emotk.errors import DataError, count, some
from emotk.evaluation.comparison import compare, shahin_t
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.predictions import cleaned, of_label, tidied
from emotk.evaluation.scores import Scores
from emotk.formats.files import PathLike
from emotk.report import plots, shahin
from emotk.report.document import Figure, Heading, Part, Table, percent
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

Tables = Mapping[str, Utterances]

_PAPER_SYSTEMS = {
    "approach2": "approach 2: gender, emotion, speaker",
    "approach1": "approach 1: emotion and speaker at once",
    "experiment1": "experiment 1: gender, speaker",
    "experiment2": "experiment 2: emotion, speaker",
    "experiment3": "experiment 3: speaker",
}
_ROUTINGS = {
    "right": "both right",
    "wrong-emotion": "emotion wrong",
    "wrong-gender": "gender wrong",
    "wrong": "both wrong",
}
_DEFAULT_SYSTEMS = {
    "default": "default system",
    "no-gender": "without gender",
    "no-emotion": "without emotion",
    "no-labels": "without either",
    "prosody": "with pitch and voicing",
}
_NEEDED = {*_PAPER_SYSTEMS, *_ROUTINGS, *_DEFAULT_SYSTEMS, "sweep"}
_OPTIONAL = {"second", "second-sweep", "listeners"}


def report_speakers(scores: Mapping[str, Scores | Utterances | PathLike]) -> list[Part]:
    """Set out the CSD recipe's predictions as the tables and figures of Shahin's paper.

    Parameters
    ----------
    scores
        Predictions or their files, by the names that the recipe gives those files, such as ``approach2.h5``.

    Returns
    -------
    list
        Parts for `emotk.report.document.text` or `page`.
    """
    tables = {
        PurePath(name).stem: _predictions(storage.load_as(table, "scores", "predictions"), name)
        for name, table in scores.items()
    }
    if odd := (tables.keys() - _OPTIONAL) ^ _NEEDED:
        raise DataError(f"These scores are missing, or are not the recipe's: {some(sorted(odd), 20)}.")
    cascade = tables["approach2"]
    parts: list[Part] = [
        f"{count(len(cascade), 'test utterance')} of {count(len(set(cascade['speaker'])), 'speaker')}. "
        "All figures are accuracies in %.\nThe paper's are in brackets. They are for its own corpora, and compare "
        "with no other.",
        Heading("The paper's systems"),
        _systems(tables, _PAPER_SYSTEMS),
        "Differences are from the first row, with McNemar's p and a paired bootstrap's 95% interval for UAR.\n"
        "The paper's t counts speakers but spreads over emotions; it calls a size of 1.645 significant.",
        Heading("The default system, and what each part adds"),
        _systems(tables, _DEFAULT_SYSTEMS),
        Heading("Table 1. Speakers, approach 1"),
        _by_emotion(tables["approach1"], shahin.TABLE_1),
        Heading("Table 2. Emotions, approach 2"),
        _emotions(cascade),
    ]
    for gender in sorted(set(cascade["gender"]), key=lambda name: shahin.term(name) != "male"):
        number, printed = shahin.CONFUSIONS.get(shahin.term(gender), ("3 or 4", {}))
        parts += [
            Heading(f"Table {number}. Confusions of emotion, {gender}"),
            _confusions(cascade, gender, printed),
        ]
    parts += [Heading("Table 5. Speakers, approach 2"), _by_emotion(cascade, shahin.TABLE_5)]
    parts += [Heading("Figure 5. Alpha (experiment 5)"), *_sweep(tables["sweep"])]
    if "second" in tables:
        parts += [
            Heading("Table 6. A second corpus (experiment 4)"),
            _by_emotion(tables["second"], shahin.TABLE_6),
        ]
    if "second-sweep" in tables:
        parts += [Heading("Figure 6. Alpha on the second corpus"), *_sweep(tables["second-sweep"])]
    return [
        *parts,
        Heading("Forced routing (experiment 6)"),
        Table(
            [
                ["approach 2", "speaker"],
                *(
                    [title, _beside(_right(tables[n]), shahin.AVERAGES.get(n))]
                    for n, title in _ROUTINGS.items()
                ),
            ]
        ),
        "After a wrong gender, equation 7 leaves out the true speaker.",
        Heading("Each decision, and listeners' (experiment 7)"),
        _decisions(tables),
    ]


def _predictions(scores: Scores | Utterances, name: str) -> Utterances:
    """The rows that have a reference, tidied. Only listeners may answer more than once for an utterance."""
    table = scores.predictions() if isinstance(scores, Scores) else scores
    table = tidied(table) if PurePath(name).stem == "listeners" else cleaned(table)
    if not (known := table["reference"] != "").any():
        raise DataError(f"{table.source} has no reference labels.")
    if not known.all():
        log.warning("Not counting %s of %s without a reference.", count((~known).sum(), "row"), name)
    return table.take(known)


def _right(table: Utterances, label: str = "") -> np.ndarray:
    """Whether each row's speaker is right; or each row's `label`, for the rows that have one."""
    if label:
        table = tidied(of_label(table, label))
    return Outcomes(table.take(table["reference"] != "")).right


def _beside(right: np.ndarray, printed: float | None = None) -> str:
    return (percent(right.mean()) if len(right) else "") + ("" if printed is None else f" [{printed:g}]")


def _names(table: Utterances, column: str) -> list[str]:
    """In the paper's order."""
    order = {name: place for place, name in enumerate([*shahin.GENDERS, *shahin.EMOTIONS])}
    return sorted(set(table[column]), key=lambda name: (order.get(shahin.term(name), len(order)), name))


def _each_emotion(table: Utterances) -> np.ndarray:
    return np.array([_right(table)[table["emotion"] == name].mean() for name in _names(table, "emotion")])


def _systems(tables: Tables, titles: Mapping[str, str]) -> Table:
    first = tables[next(iter(titles))]
    rows = [["system", "speaker", "difference", "McNemar's p", "interval", "t"]]
    for name, title in titles.items():
        table = tables[name].take(tables[name].rows_matching(first))
        tests = _tests(table, first, shahin.T.get(name)) if len(rows) > 1 else ["", "", "", ""]
        rows.append([title, _beside(_right(table), shahin.AVERAGES.get(name)), *tests])
    return Table(rows)


def _tests(table: Utterances, first: Utterances, printed_t: float | None) -> list[str]:
    """A system against the first: its difference, McNemar's p, the interval and t, all with that difference's sign."""
    found = compare(Outcomes(table), Outcomes(first), defaults.SEED)
    t = shahin_t(_each_emotion(table), _each_emotion(first), len(set(first["speaker"])))
    shown_t = "" if np.isnan(t) else f"{t:+.2f}"
    return [
        f"{100 * (_right(table).mean() - _right(first).mean()):+.1f}",
        f"{found.mcnemar_p:.2g}",
        " to ".join(f"{100 * bound:+.1f}" for bound in found.interval),
        shown_t if printed_t is None else f"{shown_t} [{-printed_t:+g}]",  # the paper prints the first's lead
    ]


def _by_emotion(table: Utterances, printed: Mapping[str, tuple[int, int]]) -> Table:
    genders, right = _names(table, "gender"), _right(table)
    rows = [["emotion", *genders, "all"]]
    for emotion in _names(table, "emotion"):
        chosen = table["emotion"] == emotion
        pair = printed.get(shahin.term(emotion), ())
        theirs = dict(zip(shahin.GENDERS, pair, strict=False))
        cells = (_beside(right[chosen & (table["gender"] == g)], theirs.get(shahin.term(g))) for g in genders)
        rows.append([emotion, *cells, _beside(right[chosen], sum(pair) / 2 if pair else None)])
    average = round(float(np.mean(list(printed.values()))), 2)
    return Table(
        [*rows, ["all", *(_beside(right[table["gender"] == g]) for g in genders), _beside(right, average)]]
    )


def _emotions(table: Utterances) -> Table:
    table = table.take(tidied(of_label(table, "emotion"))["reference"] != "")
    right = _right(table, "emotion")
    rows = (
        [name, _beside(right[table["emotion"] == name], shahin.TABLE_2.get(shahin.term(name)))]
        for name in _names(table, "emotion")
    )
    return Table([["emotion", "recognised"], *rows])


def _confusions(table: Utterances, gender: str, printed: Mapping[str, Mapping[str, int]]) -> Table:
    names, table = _names(table, "emotion"), table.take(table["gender"] == gender)
    rows = [["taken for \\ true", *names]]
    for taken in names:
        chosen = table["predicted_emotion"] == taken
        theirs = printed.get(shahin.term(taken), {})
        rows.append(
            [taken, *(_beside(chosen[table["emotion"] == n], theirs.get(shahin.term(n))) for n in names)]
        )
    return Table(rows)


def _sweep(table: Utterances) -> list[Part]:
    right, alphas = _right(table), table.numbers("alpha")
    subsets = {name: table["emotion"] == name for name in _names(table, "emotion")}
    curves = {
        name: {alpha: 100 * right[chosen & (alphas == alpha)].mean() for alpha in np.unique(alphas).tolist()}
        for name, chosen in (subsets | {"all": np.ones(len(table), bool)}).items()
    }
    return [
        Figure(
            "Approach 2 at each weight of prosody",
            partial(plots.lines, curves, "alpha", "speaker accuracy %"),
        ),
        Table(
            [
                ["alpha", *(f"{a:g}" for a in curves["all"])],
                ["all", *(f"{v:.1f}" for v in curves["all"].values())],
            ]
        ),
        "The paper finds that accuracy rises with alpha, in every emotion but neutral, and is highest at 1.",
    ]


def _decisions(tables: Tables) -> Table:
    rows = [["", "gender", "emotion", "speaker"]]
    for name, title in {
        "approach2": "approach 2",
        "default": "default system",
        "listeners": "listeners",
    }.items():
        printed = shahin.DECISIONS.get(name, [None] * 3)
        rights = [
            _right(tables[name], label) if name in tables else np.empty(0)
            for label in ("gender", "emotion", "")
        ]
        rows.append([title, *map(_beside, rights, printed)])
    return Table(rows)
