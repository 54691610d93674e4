"""A report's tables and figures as files."""

import csv
import shutil
import subprocess
from functools import partial
from xml.etree import ElementTree

import pytest

import emotk
from emotk.report import latex, plots
from emotk.report.document import ExportOnly, Figure, Heading, Table
from emotk.report.export import export_parts

AWKWARD = ["=1+1", "[a] 50% & $5_#", r"*\input{x}", "~^<|>", "a--b", "zwölf\nzwei"]


def test_a_users_text_stays_text_in_every_file(tmp_path):
    table = Table([["label", "label"], *([label, "-1.5"] for label in AWKWARD)], caption="one\ntwo")
    figure = Figure("", partial(plots.bars, dict.fromkeys([*AWKWARD, "bell\a"], 0.5), "recall", 0.5))
    export_parts([Heading("By ../room"), [figure, table], ExportOnly(table)], tmp_path)
    names = "by-room-2.csv by-room-2.tex by-room.csv by-room.pdf by-room.svg by-room.tex"
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == names.split()
    with (tmp_path / "by-room.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:] == [[label, "-1.5"] for label in ["'=1+1", *AWKWARD[1:]]]
    assert set(AWKWARD[:-1]) <= set(ElementTree.parse(tmp_path / "by-room.svg").getroot().itertext())
    assert (tmp_path / "by-room.pdf").read_bytes().startswith(b"%PDF")
    source = (tmp_path / "by-room.tex").read_text()
    assert source.startswith("% one two\n\\begin{tabular}{lr}")
    assert r"{[}a] 50\% \& \$5\_\# & $-$1.5 \\" in source and r"{*}\textbackslash{}input\{x\}" in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_sets_every_printable_character(tmp_path):
    rows = [[2 * chr(code), label] for code in range(1, 128) for label in AWKWARD[code % 6 : code % 6 + 1]]
    body = latex.tabular(rows, 1, "50% \\")
    (tmp_path / "x.tex").write_text(f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "x.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout


def test_an_export_replaces_an_earlier_one_and_nothing_else(tmp_path):
    def export(name):
        export_parts([Table([["a"], [name]], name)], tmp_path)

    (tmp_path / "mine.tex").write_text("my paper")
    export("first")
    export("second")
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["mine.tex", "second.csv", "second.tex"]
    with pytest.raises(emotk.DataError, match=r"mine\.tex"):
        export("mine")
    assert (tmp_path / "mine.tex").read_text() == "my paper"
