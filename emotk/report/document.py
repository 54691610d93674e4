"""A report as a list of parts, which can be set as text or as one self-contained page.

Parts hold plain text. It is escaped here.
"""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

_WIDEST = 200  # characters, to which a column of text is padded at most


class Heading(NamedTuple):
    text: str


class Figure(NamedTuple):
    caption: str
    draw: Callable[[], str]  # gives SVG; text has no figures, and so does not wait for matplotlib


class Cards(NamedTuple):
    items: Sequence[tuple[str, str, str]]  # name, value, remark


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # the first is the header


class Markup(NamedTuple):
    html: str  # for pages only, and already escaped


Part = str | Markup | Heading | Figure | Cards | Table | list["Part"]  # a list stands side by side


def percent(fraction: float, digits: int = 1) -> str:
    return f"{100 * fraction:.{digits}f}"


def columns(rows: Sequence[Sequence[str]]) -> str:
    """The first column set to the left and the others to the right."""
    # One very long cell juts out, so that it does not widen every other row.
    widths = [min(max(map(len, cells)), _WIDEST) for cells in zip(*rows, strict=True)]
    padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def text(parts: list[Part]) -> str:
    return _text(parts) + "\n"


def _text(part: Part) -> str:
    match part:
        case Heading(words):
            return f"{words}\n{'-' * len(words)}"
        case Figure() | Markup():
            return ""
        case Cards(items):
            return "\n".join(f"{name:<9}{value:>7}   {remark}".rstrip() for name, value, remark in items)
        case Table(rows):
            return columns(rows)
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
        case Markup(html):
            return html
        case Figure(caption, draw):
            source = data_address("image/svg+xml", draw().encode())
            return f'<figure><img alt="{escape(caption)}" src="{source}">{_element("figcaption", caption)}</figure>'
        case Cards(items):
            cards = (
                f"{escape(name)}{_element('b', value)}{_element('small', remark)}"
                for name, value, remark in items
            )
            return _row(f'<div class="card">{card}</div>' for card in cards)
        case Table([header, *body]):
            lines = [_table_row("th", header), *(_table_row("td", row) for row in body)]
            return '<div class="scroll"><table>\n' + "".join(lines) + "</table></div>"
        case list():
            return _row(map(_html, part))
    return _element("p", str(part))


def _row(elements: Iterable[str]) -> str:
    return '<div class="row">' + "".join(elements) + "</div>"


def _table_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(_element(tag, cell) for cell in cells) + "</tr>\n"
