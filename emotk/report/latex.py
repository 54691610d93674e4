"""Tables as LaTeX. They need no package, and every cell is set as the text that it is."""

import re
from collections.abc import Sequence

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # After the \\ that ends a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")  # as in --, which would become a dash
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def escaped(text: str) -> str:
    if _NEGATIVE_NUMBER.fullmatch(text):
        return f"$-${text[1:]}"
    plain = "".join(_SPECIAL.get(character, character) for character in _CONTROL.sub(" ", text))
    return _LIGATURE.sub(r"\1{}", plain)


def tabular(rows: Sequence[Sequence[str]], left: int, caption: str) -> str:
    """The first row is the header. The first `left` columns are set to the left. The caption is a comment."""
    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    alignment = "l" * left + "r" * (len(rows[0]) - left)
    lines = [f"% {escaped(caption)}"] if caption else []
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])
