"""One self-contained page. Every helper here takes plain text and escapes it."""

from base64 import b64encode
from html import escape
from importlib.resources import files

from emotk.report import plots, text
from emotk.scores.results import Results


def page(title: str, parts: list[str]) -> str:
    style = files("emotk.report").joinpath("page.css").read_text()
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n{element('h1', title)}\n"
        + "\n".join(parts)
        + "\n</html>\n"
    )


def element(tag: str, content: str) -> str:
    return f"<{tag}>{escape(content)}</{tag}>"


def row(*parts: str) -> str:
    return f'<div class="row">{"".join(parts)}</div>'


def figure(svg: str, caption: str) -> str:
    image = (
        f'<img alt="{escape(caption)}" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
    )
    return f"<figure>{image}{element('figcaption', caption)}</figure>"


def table(cells: text.Table) -> str:
    rows = ("".join(element("td" if n else "th", cell) for cell in line) for n, line in enumerate(cells))
    return '<div class="scroll"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in rows) + "</table></div>"


def as_html(results: Results, title: str = "Results") -> str:
    cards = (
        f'<div class="card">{escape(name)}{element("b", value)}{element("small", remark)}</div>'
        for name, value, remark in text.headline(results)
    )
    parts = [
        row(*cards),
        element("p", " ".join(text.notes(results))),
        element("h2", "Classes"),
        row(
            figure(plots.confusion(results), "Confusions, in % of each reference class"),
            figure(plots.bars(results.recall, "recall", results.uar), "Recall of each class"),
        ),
        table(text.confusion_table(results)),
    ]
    for column, shares in results.breakdowns.items():
        plot = plots.bars({name: share.uar for name, share in shares.items()}, "UAR", results.uar)
        parts.append(element("h2", f"By {column}"))
        parts.append(row(figure(plot, f"UAR by {column}"), table(text.breakdown_table(column, shares))))
    return page(title, parts)
