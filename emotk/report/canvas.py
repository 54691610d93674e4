"""The style that all plots share, and their conversion to SVG or PDF. matplotlib is imported only to draw."""

import io
import logging
import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger(__name__)

Draw = Callable[[], "Axes"]  # makes a plot, and gives any one of its axes

INK, ACCENT = "#2b6cb0", "#c05621"
COLOURS = [INK, ACCENT, "#2f855a", "#6b46c1", "#4a5568", "#b83280", "#b7791f", "#319795"]
GRID = "#e2e8f0"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollar signs is still a label
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "emotk",
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3 fonts
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
# Without a date, the same results give the same bytes.
_METADATA = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None, "Creator": None}}
_MISSING_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_LONGEST_LABEL = 24  # characters


def new_axes(width: float, height: float) -> "Axes":
    """On a new figure of this size in inches."""
    return new_panels(width, height, 1, 1)[0]


def new_panels(width: float, height: float, rows: int, columns: int) -> list["Axes"]:
    """A grid of axes on a new figure, row by row."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    return list(figure.subplots(rows, columns, squeeze=False).flat)


def short(label: str) -> str:
    """A user's text as a plot shows it: on one line, and without the control characters that SVG forbids."""
    label = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", label)
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def rendered(draw: Draw, form: str) -> bytes:
    """The plot as "svg" or "pdf"."""
    import matplotlib

    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _MISSING_GLYPH)
        figure: Any = draw().figure
        figure.savefig(content, format=form, metadata=_METADATA[form])
        if form == "pdf":
            _report_missing_glyphs(figure)
    return content.getvalue()


def _report_missing_glyphs(figure: Any) -> None:
    from matplotlib.font_manager import FontProperties, findfont, get_font
    from matplotlib.text import Text

    known = get_font(findfont(FontProperties())).get_charmap()
    for text in figure.findobj(Text):
        if any(ord(character) not in known for character in text.get_text().replace("\n", "")):
            _warn_once(text.get_text())
            return


@cache
def _warn_once(label: str) -> None:
    log.warning("The font of the PDFs lacks letters of %r. The SVGs have them.", label)
