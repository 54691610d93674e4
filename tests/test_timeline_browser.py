"""The timeline page, used in a real browser."""

import numpy as np
import pytest
import soundfile

import emotk
from emotk.report.timeline import pages
from emotk.report.timeline.colours import styles_of
from tests.test_summary import RATINGS

HOSTILE = "</script><img src=x onerror=fail()>$title"
HEADER = "id,status,predicted,start,end,p_anger,p_neutral,speaker,path,channel\n"
CALL = """call,no-speech,,10,12,,,,call.wav,
call,ok,neutral,12,20,0.4,0.6,1,call.wav,
call,ok,anger,20,30,0.9,0.1,2,call.wav,
call,no-speech,,30,40,,,,call.wav,
call,ok,anger,40,40.3,0.8,0.2,2,call.wav,
call,no-speech,,40.3,50,,,,call.wav,
"""
OTHERS = "call10,ok,anger,0,9,1,0,1,,\ncall9,no-speech,,0,5,,,,,\nbroken,unreadable,,,,,,,,\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    soundfile.write(folder / "call.wav", 0.3 * np.sin(np.arange(60 * 8000)), 8000)
    (folder / "call.csv").write_text(HEADER + CALL)
    (folder / "all.csv").write_text(HEADER + CALL + OTHERS)
    for name in "call", "all":
        (folder / f"{name}.html").write_text(emotk.timeline_page(folder / f"{name}.csv", alerts="anger=0.7"))
    emotk.save_timeline_pages(folder / "all.csv", folder / "pages", alerts="anger=0.7")
    return folder


def page_of(text, folder, **settings):
    (folder / "other.csv").write_text(text)
    (folder / "other.html").write_text(emotk.timeline_page(folder / "other.csv", **settings))
    return folder / "other.html"


def position(page):
    return page.get_by_role("slider").get_attribute("aria-valuetext")


def painted(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def colour_at(canvas, across, down):
    """At these shares of its width and height."""
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]"
    return "#" + bytes(canvas.evaluate(read, [across, down])[:3]).hex()


def wait_until_played(page, seconds):
    page.wait_for_function("(time) => document.querySelector('audio').currentTime > time", arg=seconds)


def test_spans_are_drawn_in_their_lanes_as_tall_as_their_confidence(visit, folder):
    page, styles = visit(folder / "call.html"), styles_of(["anger", "neutral"])
    painted(page)
    first, second = (page.get_by_role("img", name=f"Speaker {lane}: {lane} span") for lane in (1, 2))
    assert colour_at(first, 0.15, 0.9) == styles["neutral"].colour != colour_at(first, 0.15, 0.55)
    assert colour_at(second, 0.4, 0.9) == colour_at(second, 0.4, 0.55) == styles["anger"].colour
    assert colour_at(first, 0.4, 0.9) == colour_at(second, 0.15, 0.9) == "#000000"  # nothing is there

    second.hover(position={"x": 0.4 * second.bounding_box()["width"], "y": 30})
    assert page.inner_text("#tip").split() == ["0:20,", "for", "10", "s", "anger", "90%", "neutral", "10%"]
    page.get_by_role("button", name="Spectrogram").click()
    assert page.get_by_role("img", name="spectrogram").is_visible()
    page.get_by_text("Every span").click()
    page.wait_for_selector("#spans tbody tr")
    assert page.locator("#spans tbody tr").count() == 3


def test_an_alert_plays_its_stretch_and_stops(visit, folder):
    page = visit(folder / "call.html")
    assert page.inner_text("#alerts h3") == "anger ≥ 70% 2 times, 10 s in all"
    page.get_by_role("button", name="Play alert anger ≥ 70%: 0:40").click()
    wait_until_played(page, 30.2)  # the audio begins with the segment, 10 s into its file
    page.get_by_role("button", name="Play", exact=True).wait_for()
    played = page.evaluate("document.querySelector('audio').played.start(0)")
    assert played == pytest.approx(30, abs=0.05) and page.locator("audio").count() == 1
    assert page.inner_text("#clock") == "0:40 / 0:50"


def test_the_keyboard(visit, folder):
    page = visit(folder / "call.html")
    for key, expected in [
        ("n", "0:12, Speaker 1, neutral 60%"),
        ("a", "0:20, Speaker 2, anger 90%"),
        ("a", "0:40, Speaker 2, anger 80%"),
        ("ArrowLeft", "0:35, no speech"),
        ("Shift+A", "0:20, Speaker 2, anger 90%"),
        ("p", "0:12, Speaker 1, neutral 60%"),
    ]:
        page.keyboard.press(key)
        assert position(page) == expected
    for key, width in ("+", "50%"), ("+", "25%"), ("-", "50%"), ("0", "100%"):
        page.keyboard.press(key)
        painted(page)
        assert page.evaluate("document.querySelector('#window').style.width") == width
    page.keyboard.press(" ")
    wait_until_played(page, 2.05)
    assert page.get_by_role("button", name="Pause").is_visible()


def test_a_phone_needs_no_sideways_scrolling_and_every_control_has_a_name(visit, folder):
    page = visit(folder / "call.html", width=360, has_touch=True)
    painted(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    lines = page.locator("main").aria_snapshot().splitlines()
    controls = [
        line for line in lines if line.lstrip("-' ").startswith(("button", "slider", "combobox", "img"))
    ]
    assert len(controls) > 20 and all('"' in line for line in controls)
    overview = page.get_by_role("slider")
    overview.tap(position={"x": 0.6 * overview.bounding_box()["width"], "y": 10})
    assert position(page).endswith("no speech") and page.inner_text("#clock")[:4] in ("0:33", "0:34")


@pytest.mark.parametrize("name", ["all.html", "pages/index.html"])
def test_the_index_sorts_filters_and_leads_to_each_recording(visit, folder, name):
    page = visit(folder / name)
    names = page.locator("tbody th")
    page.get_by_role("button", name="Recording").click()
    assert names.all_inner_texts() == ["broken", "call", "call", "call9", "call10"]
    page.get_by_role("button", name="anger ≥ 70%").click()
    by_alerts = ["call", "call10", "call", "call9", "broken"]
    assert names.all_inner_texts() == by_alerts
    page.get_by_role("link", name="2 (10.3 s)").click()
    assert position(page) == "0:20, Speaker 2, anger 90%"
    page.go_back()
    page.wait_for_selector("#recordings")
    assert names.all_inner_texts() == by_alerts
    page.get_by_role("searchbox").fill("BRO")
    assert names.all_inner_texts() == ["broken"]
    page.get_by_role("link", name="broken").click()
    assert page.inner_text("#facts") == "This recording could not be read."
    page.get_by_role("link", name="All recordings").click()
    page.wait_for_selector("#recordings")


def test_names_stay_text(visit, folder):
    text = (HEADER + CALL + OTHERS).replace("anger", HOSTILE).replace("call,", f"{HOSTILE},")
    page = visit(page_of(text.replace(",2,call", f",{HOSTILE},call"), folder))
    page.get_by_role("link", name=HOSTILE).first.click()
    assert page.locator("#summary h2").last.inner_text().startswith(HOSTILE)
    assert (
        page.title() == page.inner_text("h1") == page.locator("#legend button").first.inner_text() == HOSTILE
    )
    assert page.locator("img").count() == 0


def test_numbers_and_a_file_chosen_by_the_reader(visit, folder):
    page = visit(page_of(RATINGS, folder, alerts="valence<-0.6"))
    page.keyboard.press("a")
    assert position(page) == "0:01, All speech, arousal 4.00, valence -0.700"
    assert page.locator("#summary tbody tr").first.inner_text().split() == [
        "arousal",
        "3.80",
        "2.00",
        "0:00",
        "5.00",
        "0:08",
    ]
    painted(page)
    curve = page.get_by_role("img", name="arousal over time")  # from 1 to 6; at 2.5 s the interval is 3 to 5
    assert colour_at(curve, 2.5 / 9, 0.32) != "#000000" == colour_at(curve, 2.5 / 9, 0.75)
    assert page.get_by_role("button", name="Play", exact=True).is_disabled()
    page.set_input_files("input[type=file]", folder / "call.wav")
    page.get_by_role("button", name="Play", exact=True).click()
    wait_until_played(page, 1.05)


def test_linked_audio_plays(visit, folder, monkeypatch):
    monkeypatch.setattr(pages, "EMBEDDED_SECONDS", 0)
    page = visit(page_of(HEADER + "call,ok,anger,0,60,1,0,,call.wav,\n", folder), "#time=30")
    page.keyboard.press("k")
    wait_until_played(page, 30.05)
    assert page.get_attribute("audio", "src") == (folder / "call.wav").as_uri()


def test_an_hour_is_summed_up_in_columns_and_can_be_dragged_and_zoomed(visit, folder):
    """In its first half, three spans of four are angry. In its second, one is."""
    answers = {True: "anger,{},{},0.9,0.1", False: "neutral,{},{},0.1,0.9"}
    spans = [answers[row % 4 < (3 if row < 900 else 1)].format(2 * row, 2 * row + 2) for row in range(1800)]
    page = visit(page_of(HEADER + "".join(f"hour,ok,{span},,,\n" for span in spans), folder))
    page.keyboard.press("0")
    painted(page)
    lane, styles = page.get_by_role("img", name="1,800 spans"), styles_of(["anger", "neutral"])
    assert colour_at(lane, 0.256, 0.55) == colour_at(lane, 0.756, 0.9) == styles["anger"].colour
    assert colour_at(lane, 0.256, 0.2) == colour_at(lane, 0.756, 0.55) == styles["neutral"].colour

    box = lane.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -400)
    page.wait_for_selector("#window")
    frame = "['left', 'width'].map((side) => parseFloat(document.querySelector('#window').style[side]))"
    left, width = page.evaluate(frame)
    assert width < 50 and left + width / 2 == pytest.approx(50, abs=0.5)
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + 20, steps=2)
    page.mouse.up()
    painted(page)
    assert page.evaluate(frame) == pytest.approx([left + width / 2, width], abs=0.5)
    assert position(page).startswith("0:00")  # a drag is no click
