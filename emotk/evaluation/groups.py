"""The results of groups such as genders or rooms: their intervals, and whether the gaps between them are real.

One person's errors are not independent, so the uncertainty comes from leaving out one speaker at a time (the
jackknife), with Student's t for the few speakers that a group may have. Where all speakers have equally many
utterances of each class, the variance of a gap is Welch's if each is in one group, and that of the paired t-test if
each is in both. The test is stricter than those where a few speakers agree more closely than luck can be relied on for.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from emotk.evaluation import metrics
from emotk.evaluation.outcomes import Outcomes

_ALPHA = 0.05  # the intervals are of 95%
_MOST_PAIRED = 12  # groups, beyond which only the best is compared with the worst


@dataclass(frozen=True)
class Share:
    """The results on some of the utterances."""

    count: int
    uar: float
    accuracy: float
    uar_interval: tuple[float, float] | None = None  # 95%; None for a group of one speaker among larger ones
    speakers: int | None = None  # None if the intervals are over utterances


@dataclass(frozen=True)
class Gap:
    """By how much one group's UAR is above another's. The interval and p allow for all the pairs of groups."""

    better: str
    worse: str
    difference: float
    interval: tuple[float, float]  # 95%
    p: float  # two-sided


@dataclass(frozen=True)
class GroupTest:
    over: str  # what is taken to vary by chance: "speaker" or "utterance"
    pairs: int  # of groups that can be compared
    gaps: list[Gap]  # the widest first
    same_classes: bool  # whether every group has every class, so that their UARs are of one task


class _Recalls(NamedTuple):
    """Counts for the pairs of group and class that occur, since both may be many."""

    pair_of_row: np.ndarray
    group_of_pair: np.ndarray
    correct: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, outcomes: Outcomes, groups: np.ndarray) -> "_Recalls":
        labels = len(outcomes.labels)
        pairs, pair_of_row = np.unique(groups * labels + outcomes.reference, return_inverse=True)
        return cls(
            pair_of_row, pairs // labels, np.bincount(pair_of_row, outcomes.right), np.bincount(pair_of_row)
        )

    @property
    def classes(self) -> np.ndarray:
        """(G,) how many each group has."""
        return np.bincount(self.group_of_pair)

    @property
    def uars(self) -> np.ndarray:
        return np.bincount(self.group_of_pair, self.correct / self.totals) / self.classes

    @property
    def trials(self) -> np.ndarray:
        """(G,) how many equally weighted utterances would make a UAR as precise. Rare classes lower it."""
        return self.classes**2 / np.bincount(self.group_of_pair, 1 / self.totals)


class _Members(NamedTuple):
    """A row for each speaker in each group, sorted by group. A speaker is an utterance if none is known."""

    group: np.ndarray
    speaker: np.ndarray
    influence: np.ndarray  # their squares add up to the jackknife's variance of the group's UAR
    weight: np.ndarray  # the speaker's share of the group's UAR

    def of_group(self, group: int) -> "_Members":
        return _Members(*(array[self.group == group] for array in self))


def breakdown(outcomes: Outcomes, cells: np.ndarray) -> dict[Any, Share]:
    """The results for each distinct value among the cells, which has one for each row."""
    names, groups = np.unique(cells, return_inverse=True)
    return dict(zip(names.tolist(), _shares(outcomes, groups, _Recalls.of(outcomes, groups)), strict=True))


def _shares(outcomes: Outcomes, groups: np.ndarray, recalls: _Recalls) -> list[Share]:
    sizes = np.bincount(groups)
    accuracies = np.bincount(groups, outcomes.right) / sizes
    return list(map(Share, sizes.tolist(), recalls.uars.tolist(), accuracies.tolist()))


def compare_groups(outcomes: Outcomes, cells: np.ndarray) -> tuple[dict[str, Share], GroupTest]:
    """`breakdown` with intervals, and the test of its gaps. Rows whose cell is blank are in no test."""
    names, groups = np.unique(cells, return_inverse=True)
    recalls = _Recalls.of(outcomes, groups)
    over, speakers = outcomes.units
    members = _jackknife(outcomes, recalls, groups, speakers)
    if over == "speaker" and len(members.group) == len(names):
        # Each group is one person's, so the question is about these very people.
        over, members = "utterance", _jackknife(outcomes, recalls, groups, outcomes.utterances)
    sizes = np.bincount(members.group)
    lows, highs = _intervals(recalls, members)
    shares = {}
    for group, share in enumerate(_shares(outcomes, groups, recalls)):
        known = over == "utterance" or sizes[group] > 1
        shares[str(names[group])] = replace(
            share,
            uar_interval=(float(lows[group]), float(highs[group])) if known else None,
            speakers=int(sizes[group]) if over == "speaker" else None,
        )

    testable = np.flatnonzero((sizes > 1) & (names != ""))
    ranked = testable[np.argsort(-recalls.uars[testable], kind="stable")].tolist()
    pairs = len(ranked) * (len(ranked) - 1) // 2
    compared = ranked if len(ranked) <= _MOST_PAIRED else [ranked[0], ranked[-1]]
    gaps = [
        _gap(names, recalls, members, better, worse, pairs) for better, worse in combinations(compared, 2)
    ]
    gaps.sort(key=lambda gap: -gap.difference)
    same_classes = bool((recalls.classes == np.count_nonzero(outcomes.totals)).all())
    return shares, GroupTest(over, pairs, gaps, same_classes)


def _jackknife(outcomes: Outcomes, recalls: _Recalls, groups: np.ndarray, speakers: np.ndarray) -> _Members:
    """How each group's UAR changes without each of its speakers. A class that only one speaker has goes too."""
    width = int(speakers.max()) + 1
    members, member_of_row = np.unique(groups * width + speakers, return_inverse=True)
    group = members // width
    # A cell is one speaker's utterances of one class in one group.
    cells, cell_of_row = np.unique(
        member_of_row * len(recalls.totals) + recalls.pair_of_row, return_inverse=True
    )
    member, pair = np.divmod(cells, len(recalls.totals))
    correct, totals = np.bincount(cell_of_row, outcomes.right), np.bincount(cell_of_row)
    remaining = metrics.ratio(recalls.correct[pair] - correct, recalls.totals[pair] - totals)
    changes = np.nan_to_num(remaining) - recalls.correct[pair] / recalls.totals[pair]
    sums = (recalls.uars * recalls.classes)[group] + np.bincount(member, changes)
    without = np.nan_to_num(
        metrics.ratio(sums, recalls.classes[group] - np.bincount(member, np.isnan(remaining)))
    )

    sizes = np.bincount(group)[group]
    means = np.bincount(group, without)[group] / sizes
    weight = np.bincount(member, totals / recalls.totals[pair]) / recalls.classes[group]
    return _Members(group, members % width, np.sqrt((sizes - 1) / sizes) * (means - without), weight)


def _intervals(recalls: _Recalls, members: _Members) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, for as many independent trials as would vary as much as the speakers do."""
    from scipy.special import stdtrit

    uars = recalls.uars
    variances = np.bincount(members.group, members.influence**2)
    trials = np.fmin(recalls.trials, metrics.ratio(uars * (1 - uars), variances))
    trials = np.where(trials > 0, trials, recalls.trials)  # a UAR of 0 or 1, which only rounding makes vary
    freedom = np.maximum(1 / np.bincount(members.group, members.weight**2) - 1, 1)
    slack = stdtrit(freedom, 1 - _ALPHA / 2) ** 2 / trials
    centres = (uars + slack / 2) / (1 + slack)
    margins = np.sqrt(slack * uars * (1 - uars) + slack**2 / 4) / (1 + slack)
    return np.clip(centres - margins, 0, uars), np.clip(centres + margins, uars, 1)


def _error_of_gap(first: _Members, second: _Members) -> tuple[float, float]:
    """The variance of the difference of two groups' UARs, and its degrees of freedom."""
    in_second, in_first = np.isin(first.speaker, second.speaker), np.isin(second.speaker, first.speaker)
    # The speakers of one group alone, of the other alone, and of both, whose luck in the two cancels.
    strata = [
        (first.influence[~in_second], first.weight[~in_second]),
        (second.influence[~in_first], second.weight[~in_first]),
        (
            first.influence[in_second] - second.influence[in_first],
            np.hypot(first.weight[in_second], second.weight[in_first]),
        ),
    ]
    strata = [(influences, weights) for influences, weights in strata if len(weights)]
    freedoms = np.array([max(weights.sum() ** 2 / np.sum(weights**2) - 1, 1) for _, weights in strata])

    def satterthwaite(variances: np.ndarray) -> float:
        return float(variances.sum() ** 2 / np.sum(variances**2 / freedoms)) if variances.any() else np.inf

    found = np.array([np.sum(influences**2) for influences, _ in strata])
    # Two speakers who agree by luck would otherwise borrow the other group's degrees of freedom.
    if_all_vary_alike = np.array([np.sum(weights**2) for _, weights in strata])
    return float(found.sum()), min(satterthwaite(found), satterthwaite(if_all_vary_alike))


def _gap(names: np.ndarray, recalls: _Recalls, members: _Members, better: int, worse: int, pairs: int) -> Gap:
    """With Bonferroni's correction for the number of pairs."""
    from scipy.special import stdtr, stdtrit

    variance, freedom = _error_of_gap(members.of_group(better), members.of_group(worse))
    # However well the speakers agree, a gap is no surer than independent utterances would make it.
    trials = recalls.trials[[better, worse]]
    pooled = (trials @ recalls.uars[[better, worse]] + 0.5) / (trials.sum() + 1)
    error = np.sqrt(max(variance, pooled * (1 - pooled) * np.sum(1 / trials)))

    difference = float(recalls.uars[better] - recalls.uars[worse])
    margin = float(error * stdtrit(freedom, 1 - _ALPHA / 2 / pairs))
    p = min(1.0, 2 * pairs * float(stdtr(freedom, -difference / error)))
    interval = max(difference - margin, -1.0), min(difference + margin, 1.0)
    return Gap(str(names[better]), str(names[worse]), difference, interval, p)
