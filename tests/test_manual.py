"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from tests.conftest import ROOT, run_in_process

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("recipes/*/*.md")]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return "".join(found)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme(sh, tmp_path):
    sh(
        "emo-select $TOY/all.csv --where speaker=s01,s02 -o labels.csv && cp $TOY/wav/*s03_anger_t01* call.wav"
    )
    assert "call,ok,anger" in sh("set -e\n" + blocks("README.md", "sh")).stdout
    assert (tmp_path / "report.html").is_file() and (tmp_path / "call.html").is_file()


def test_the_tutorial(sh, tmp_path):
    printed = sh("set -e\n" + blocks("docs/tutorial.md", "sh")).stdout
    assert printed.count("Macro-F1") == 2
    assert printed.count("synthetic_s01_anger_t01_1,ok,anger") == 2  # the adapted model, and the new one
    assert "share_anger" in (tmp_path / "summary.csv").read_text()
    assert len(list(tmp_path.glob("pages/*.html"))) == 4


@pytest.mark.parametrize("page", ["docs/hmms.md", "docs/speakers.md"])
def test_pages_that_end_in_a_report(sh, page):
    assert sh("set -e\n" + blocks(page, "sh")).stdout.count("Macro-F1") == 1


def test_the_python_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/python.md", "python"), names := {})
    assert "UAR" in capsys.readouterr().out and names["frames"].shape == (98, 42)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text()):
        assert (target := page.parent / name if name else page).is_file(), name
        assert not anchor or anchor in anchors_of(target), anchor


def test_the_page_on_summaries(sh, tmp_path, monkeypatch):
    sh("cp $TOY/hmm.h5 model.h5 && mkdir calls && cp $TOY/wav/*s03_*_t01*.wav calls")
    monkeypatch.chdir(tmp_path)
    for line in blocks("docs/summaries.md", "sh").splitlines():
        assert run_in_process(line).exit_code == 0
    exec(blocks("docs/summaries.md", "python"), names := {})
    assert list(names["summary"]["main_label"]) == ["anger", "neutral", "sadness"]
    assert len(list(tmp_path.glob("pages/*.html"))) == 4
