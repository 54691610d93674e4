"""The section of a report that sets a model beside the raters whose votes it is measured by."""

from emotk.errors import count
from emotk.evaluation.vote_results import VoteResults
from emotk.report.document import Heading, Part, Table, percent
from emotk.report.ratings import decimal, describe_difference


def vote_parts(votes: VoteResults) -> list[Part]:
    parts: list[Part] = [Heading("Raters"), _agreement(votes)]
    if rest := votes.against_the_rest:
        rows = [
            ["judge", "UAR %", "accuracy %"],
            ["one rater", percent(rest.rater_uar), percent(rest.rater_accuracy)],
            ["the model", percent(rest.model_uar), percent(rest.model_accuracy)],
        ]
        caption = f"Against the majority of the other raters, for each of {count(rest.count, 'vote')} in turn"
        parts.append(Table(rows, "raters", caption))
    if votes.cross_entropy is not None:
        low, high = map(decimal, votes.cross_entropy_interval or (None, None))
        rows = [
            ["probabilities", "cross-entropy", "95% low", "95% high"],
            ["the model's", decimal(votes.cross_entropy), low, high],
            ["the overall shares of votes", decimal(votes.chance_cross_entropy), "", ""],
            ["each utterance's own shares", decimal(votes.least_cross_entropy), "", ""],
        ]
        parts.append(Table(rows, "cross-entropy", "Against the votes, in nats; lower is better"))
    if votes.against:
        parts.append("Against the other system: " + describe_difference("cross-entropy", votes.against))
    return parts


def _agreement(votes: VoteResults) -> str:
    lines = [f"{count(votes.count, 'utterance')} with votes"]
    if votes.raters is None:
        lines[0] += ". These are shares and not counts, so the raters' agreement is not known."
    else:
        lines[0] += f", from {votes.raters:.1f} raters each on average."
        lines.append(
            f"Krippendorff's alpha is {decimal(votes.alpha)}, where 1 is full agreement and 0 is chance."
        )
    if votes.ties:
        lines.append(f"The votes are tied for {votes.ties:,}, which count only in this section.")
    return "\n".join(lines)
