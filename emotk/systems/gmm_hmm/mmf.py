"""HTK's text model files: one stream of diagonal Gaussians, without tied parameters."""

import re
from collections import deque
from collections.abc import Sequence

import numpy as np

from emotk import defaults
from emotk.errors import DataError, file_errors
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Standardiser
from emotk.formats.files import PathLike, read_text
from emotk.formats.htk.labels import quote, unquote
from emotk.formats.htk.parameters import canonical
from emotk.gmm.mixtures import Mixtures
from emotk.hmm.graph import Graph
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import Branch, HmmModel

_TOKEN = re.compile(r"""<[^<>\s]*>|~\w|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s<]+""")
_LEAST_VARIANCE = 1e-8  # the floor of a file that has none

_State = list[tuple[float, np.ndarray, np.ndarray]]  # the weight, mean and variance of each Gaussian


class _Tokens(deque[str]):
    kind = ""  # of the features, once an option has named it

    def accept(self, word: str) -> bool:
        """Takes the next token if it is this word."""
        found = bool(self) and self[0].upper() == word
        if found:
            self.popleft()
        return found

    def integer_after(self, word: str) -> int:
        if not self.accept(word):
            raise ValueError(f"expected {word}, not {self[0]}")
        return int(self.popleft())

    def floats(self, count: int) -> np.ndarray:
        return np.array([float(self.popleft()) for _ in range(count)])

    def vector(self, word: str) -> np.ndarray:
        return self.floats(self.integer_after(word))

    def skip_options(self, *until: str) -> None:
        while self and not self[0].upper().startswith(until):
            self.kind = canonical(self[0].upper().strip("<>")) or self.kind
            if self.popleft().upper() == "<STREAMINFO>" and self[0] != "1":
                raise ValueError("it has more than one stream")


@file_errors()
def read_mmf(
    path: PathLike, *, by: str = defaults.BY, background: str | Sequence[str] | None = None
) -> HmmModel:
    """Read an HTK text model file, with one stream of diagonal Gaussians and nothing tied.

    Parameters
    ----------
    path : path
        The file.
    by : str
        The label column whose values the HMMs' names are.
    background : str or sequence of str, optional
        The HMM that must come before and after each class. Of several names, the first that the file has is taken.

    Returns
    -------
    Model
        A class for each of the other HMMs. The file gives only its features' kind, so the model reads frames of
        that kind as they are, and no audio.

    Raises
    ------
    DataError
        If the file cannot be read, is not such a file, or lacks the one background named.
    """
    tokens = _Tokens(_TOKEN.findall(read_text(path)))
    try:
        hmms, floor = _parse(tokens)
        if not isinstance(background, str):
            background = next((name for name in background or () if name in hmms), None)
        labels = tuple(sorted(hmms.keys() - {background}))
        if not labels or (background and background not in hmms):
            raise ValueError(f"it defines only these HMMs: {list(hmms)}")
        graphs, states = [], list[_State]()
        for name in *labels, *filter(None, [background]):
            probabilities, hmm_states = hmms[name]
            graphs.append(Graph(probabilities, len(states) + np.arange(len(hmm_states))))
            states += hmm_states
        mixtures = _stack(states, floor)
        for graph in graphs:
            _ = graph.shortest_path  # which raises if no path leads through it
    except (ValueError, IndexError) as error:
        cause = "it ends early" if isinstance(error, IndexError) else error
        raise DataError(f"{path} cannot be read as a text MMF: {cause}.") from None
    hmm_set = HmmSet(tuple(graphs[: len(labels)]), mixtures, graphs[-1] if background else None)
    identity = Standardiser.identity(mixtures.dims)
    branch = Branch(FrontEnd(USER, origin="" if tokens.kind == USER else tokens.kind), identity, hmm_set)
    return HmmModel(
        by=(by,), labels=labels, counts=np.ones(len(labels), np.int64), branches=(branch,), source=str(path)
    )


def _parse(tokens: _Tokens) -> tuple[dict[str, tuple[np.ndarray, list[_State]]], np.ndarray]:
    hmms, floor = {}, np.array(_LEAST_VARIANCE)
    while tokens:
        if tokens.accept("~O"):
            tokens.skip_options("~")
        elif tokens.accept("~V"):
            tokens.popleft()
            floor = tokens.vector("<VARIANCE>")
        elif tokens.accept("~H"):
            name = unquote(tokens.popleft())
            if name in hmms:
                raise ValueError(f"it defines {name} twice")
            hmms[name] = _parse_hmm(tokens)
        else:
            raise ValueError(f"expected ~o, ~v or ~h, not {tokens[0][:20]}")
    return hmms, floor


def _parse_hmm(tokens: _Tokens) -> tuple[np.ndarray, list[_State]]:
    tokens.skip_options("<NUMSTATES>")
    size = tokens.integer_after("<NUMSTATES>")
    tokens.skip_options("<STATE>")
    states = [_parse_state(tokens, number) for number in range(2, size)]
    matrix = tokens.floats(tokens.integer_after("<TRANSP>") ** 2).reshape(size, size)
    if not tokens.accept("<ENDHMM>") or matrix[0, -1] or not ((matrix >= 0) & (matrix <= 1.001)).all():
        raise ValueError("an HMM lacks its <ENDHMM>, can be skipped, or has an impossible probability")
    return np.roll(matrix[:-1, 1:], -1, axis=0), states  # the entry row goes last, as the exit column is


def _parse_state(tokens: _Tokens, number: int) -> _State:
    if tokens.integer_after("<STATE>") != number:
        raise ValueError(f"state {number} is out of order")
    if tokens.accept("<NUMMIXES>"):
        tokens.popleft()
    gaussians: _State = []
    while (weighted := tokens.accept("<MIXTURE>")) or not gaussians:
        weight = tokens.floats(2)[1] if weighted else 1.0
        gaussians.append((weight, tokens.vector("<MEAN>"), tokens.vector("<VARIANCE>")))
        if tokens.accept("<GCONST>"):
            tokens.popleft()
    return gaussians


def _stack(states: list[_State], floor: np.ndarray) -> Mixtures:
    size = max(map(len, states))
    filled = [state + [(0.0, *state[0][1:])] * (size - len(state)) for state in states]
    weights, means, variances = (
        np.array([[gaussian[n] for gaussian in state] for state in filled]) for n in range(3)
    )
    if (
        means.shape != variances.shape
        or not means.size
        or not ((np.abs(means) < 1e15) & (variances > 1e-20) & (variances < 1e30)).all()
    ):
        raise ValueError("its means and variances do not make Gaussians")
    if (
        not ((weights >= 0) & (weights <= 1.001)).all()
        or not weights.any(axis=1).all()
        or not (floor > 0).all()
    ):
        raise ValueError("its weights or its variance floor are impossible")
    centre = np.average(means.reshape(weights.size, -1), axis=0, weights=weights.ravel())
    return Mixtures(weights, means, variances, floor + np.zeros(len(centre)), centre)


def mmf_text(hmms: HmmSet[Mixtures], names: Sequence[str], kind: str) -> str:
    """`names` are the classes', and then the background's."""
    mixtures = hmms.emission

    def numbers(values: np.ndarray) -> str:
        return " ".join(f"{value:.8e}" for value in values)

    def vector(name: str, values: np.ndarray) -> str:
        return f"<{name}> {len(values)}\n{numbers(values)}"

    lines = [
        f"~o <VECSIZE> {mixtures.dims} <{kind}> <DIAGC>",
        '~v "varFloor1"',
        vector("VARIANCE", mixtures.floor),
    ]
    for name, graph in zip(names, [*hmms.graphs, *filter(None, [hmms.background])], strict=True):
        size = len(graph.emissions) + 2
        lines.append(f"~h {quote(name)} <BEGINHMM> <NUMSTATES> {size}")
        for state, p in enumerate(graph.emissions, 2):
            present = np.flatnonzero(mixtures.weights[p])
            lines.append(f"<STATE> {state} <NUMMIXES> {len(present)}")
            for number, m in enumerate(present, 1):
                lines.append(f"<MIXTURE> {number} {mixtures.weights[p, m]:.8e}")
                lines += [vector("MEAN", mixtures.means[p, m]), vector("VARIANCE", mixtures.variances[p, m])]
        matrix = np.pad(np.roll(graph.probabilities, 1, axis=0), ((0, 1), (1, 0)))
        lines += [f"<TRANSP> {size}", *map(numbers, matrix), "<ENDHMM>"]
    return "\n".join(lines)
