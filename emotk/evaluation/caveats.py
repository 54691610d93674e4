"""What a reader must know before trusting the figures of an evaluation."""

from collections.abc import Collection, Sequence

import numpy as np

from emotk.errors import count, some
from emotk.evaluation.folds import SPEAKER_IN_TRAINING, speaker_caveat
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.scores import OK, UNKNOWN
from emotk.spelling import look_alike, number_key

_LISTED = 5  # classes that a caveat names
_MOST_COMPARED = 200  # classes among which a look-alike is sought


def caveats_of(outcomes: Outcomes, classes: Collection[str]) -> list[str]:
    """`classes` are the model's, or empty if the predictions do not list them."""
    found = [
        speaker_caveat(outcomes.table.get(SPEAKER_IN_TRAINING)),
        _lacking_classes(outcomes, classes),
        _stray_predictions(outcomes, classes),
        _repeated_utterances(outcomes),
        _unusable_confidences(outcomes),
    ]
    return [caveat for caveat in found if caveat]


def outside_classes(references: Sequence[str], offered: Collection[str]) -> str:
    """Names the references that are not counted, because the decision was confined to other classes."""
    candidates = sorted(offered)[:_MOST_COMPARED]
    labels = sorted(set(references))
    named = [_with_look_alike(label, [other for other in candidates if other != label]) for label in labels]
    return (
        f"The figures leave out {count(len(references), 'utterance')} of {some(named, _LISTED)}, "
        "since the decision was among other classes."
    )


def _lacking_classes(outcomes: Outcomes, classes: Collection[str]) -> str:
    """Names the reference classes that the model cannot have right, since it lacks them or never gives them."""
    references = set(outcomes.table["reference"]) - {UNKNOWN}
    answers = {*classes, *outcomes.table["predicted"]} - {""}
    keys = {number_key(answer) for answer in answers}
    lacking = sorted(label for label in references if number_key(label) not in keys)
    if not lacking:
        return ""
    candidates = sorted(answers)[:_MOST_COMPARED]
    named = [_with_look_alike(label, candidates) for label in lacking[:_LISTED]] + lacking[_LISTED:]
    affected = outcomes.totals[label_indices(np.array(lacking, object), outcomes.labels)].sum()
    cause = "The model has no class" if classes else "Nothing is predicted as"
    advice = " --map OLD=NEW renames a label, and --map OLD= leaves it out." if classes else ""
    return f"{cause} {some(named, _LISTED)}, which makes {count(affected, 'utterance')} wrong.{advice}"


def _stray_predictions(outcomes: Outcomes, classes: Collection[str]) -> str:
    """Names the predicted labels that are no class, and look like another spelling of one that is predicted."""
    references = set(outcomes.table["reference"])
    answers = set(outcomes.table["predicted"]) - {""}
    candidates = sorted(references & answers)[:_MOST_COMPARED]
    strays = sorted(answers - references - set(classes))[:_MOST_COMPARED]
    named = [name for label in strays if (name := _with_look_alike(label, candidates)) != label]
    return f"No reference is {some(named, _LISTED)}, so those predictions are wrong." if named else ""


def _with_look_alike(label: str, candidates: Sequence[str]) -> str:
    twin = next((other for other in candidates if look_alike(label, other)), None)
    return f"{label} (is it {twin}?)" if twin else label


def _repeated_utterances(outcomes: Outcomes) -> str:
    distinct = int(outcomes.utterances.max()) + 1
    if distinct == len(outcomes.table):
        return ""
    return (
        f"The overall figures pool {count(len(outcomes.table), 'prediction')} "
        f"of {count(distinct, 'utterance')}."
    )


def _unusable_confidences(outcomes: Outcomes) -> str:
    confidence = outcomes.table.numbers("confidence")[outcomes.status == OK]
    lacking = np.sum(~np.isfinite(confidence))
    if 0 < lacking < len(confidence):
        return f"The figures by confidence leave out {count(lacking, 'prediction')} with no number for it."
    return ""
