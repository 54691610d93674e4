"""A report as a list of parts, which can be set as text or as one self-contained page, or exported.

Parts hold plain text. It is escaped here.
"""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

from emotk.report import canvas

_WIDEST = 200  # characters, to which a column of text is padded at most


class Heading(NamedTuple):
    text: str


class Lines(NamedTuple):
    items: Sequence[str]  # each starts a line in a page too, whereas a paragraph flows


class Figure(NamedTuple):
    caption: str
    draw: canvas.Draw  # text has no figures, and so does not wait for matplotlib
    name: str = ""  # of its exported files; by default, the heading above it


class Cards(NamedTuple):
    items: Sequence[tuple[str, str, str]]  # name, value, remark


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # the first is the header
    name: str = ""  # of its exported files; by default, the heading above it
    caption: str = ""
    left: int = 1  # how many columns hold words, and are set to the left
    sounds: Sequence[str] = ()  # for a page: the address of each row's audio, or a blank


class ExportOnly(NamedTuple):
    table: Table  # too long to show, or already shown in another form


class Markup(NamedTuple):
    html: str  # for pages only, and already escaped


Part = (
    str | Markup | Heading | Lines | Figure | Cards | Table | ExportOnly | list["Part"]
)  # a list stands side by side


def percent(fraction: float, digits: int = 1) -> str:
    return f"{100 * fraction:.{digits}f}"


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns set to the left and the others to the right."""
    # One very long cell juts out, so that it does not widen every other row.
    widths = [min(max(map(len, cells)), _WIDEST) for cells in zip(*rows, strict=True)]
    padded = (
        [*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])] for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in padded)


def text(parts: list[Part]) -> str:
    return _text(parts) + "\n"


def _text(part: Part) -> str:
    match part:
        case Heading(words):
            return f"{words}\n{'-' * len(words)}"
        case Figure() | Markup() | ExportOnly():
            return ""
        case Lines(items):
            return "\n".join(items)
        case Cards(items):
            return "\n".join(f"{name:<9}{value:>7}   {remark}".rstrip() for name, value, remark in items)
        case Table(rows, caption=caption, left=left):
            return "\n".join(filter(None, [caption, columns(rows, left)]))
        case list():
            return "\n\n".join(filter(None, map(_text, part)))
    return part


def page(title: str, parts: list[Part]) -> str:
    style = files("emotk.report").joinpath("page.css").read_text()
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_element('title', title)}\n<style>\n{style}</style>\n"
        + "\n".join([_element("h1", title), *map(_html, parts), "</html>\n"])
    )


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _element(tag: str, content: str) -> str:
    return f"<{tag}>{escape(content)}</{tag}>"


def _html(part: Part) -> str:
    match part:
        case Heading(words):
            return _element("h2", words)
        case Lines(items):
            return f"<p>{'<br>'.join(map(escape, items))}</p>"
        case Markup(html):
            return html
        case Figure(caption, draw):
            source = data_address("image/svg+xml", canvas.rendered(draw, "svg"))
            return f'<figure><img alt="{escape(caption)}" src="{source}">{_element("figcaption", caption)}</figure>'
        case Cards(items):
            cards = (
                f"{escape(name)}{_element('b', value)}{_element('small', remark)}"
                for name, value, remark in items
            )
            return _row(f'<div class="card">{card}</div>' for card in cards)
        case Table():
            return _table(part)
        case ExportOnly():
            return ""
        case list():
            return _row(map(_html, part))
    return _element("p", str(part))


def _row(elements: Iterable[str]) -> str:
    return '<div class="row">' + "".join(elements) + "</div>"


def _table(table: Table) -> str:
    header, *body = table.rows
    lines = [_cells("th", header, table.left), *(_cells("td", row, table.left) for row in body)]
    if table.sounds:
        players = ["<th>listen</th>", *(f"<td>{_player(address)}</td>" for address in table.sounds)]
        lines = [player + line for player, line in zip(players, lines, strict=True)]
    caption = _element("small", table.caption) if table.caption else ""
    rows = "".join(f"<tr>{line}</tr>\n" for line in lines)
    return f'<div class="table">{caption}<div class="scroll"><table>\n{rows}</table></div></div>'


def _cells(tag: str, cells: Sequence[str], left: int) -> str:
    words = (f'<{tag} class="words">{escape(cell)}</{tag}>' for cell in cells[:left])
    return "".join([*words, *(_element(tag, cell) for cell in cells[left:])])


def _player(address: str) -> str:
    return f'<audio controls preload="none" src="{escape(address)}"></audio>' if address else ""
