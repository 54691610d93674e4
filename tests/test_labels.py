"""Label files and scripts of HTK's and Praat's, written by hand from the formats' definitions."""

import pytest
from praatio import textgrid

import emotk
from emotk.data.mlf import labelled


def mlf(folder, body):
    (folder / "x.mlf").write_text("#!MLF!#\n" + body)
    return folder / "x.mlf"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("anger", ("anger", None, None, None)),
        ("anger -55.5", ("anger", None, None, -55.5)),
        ("0 sadness", ("sadness", 0, None, None)),
        ("5000000 sadness -1e2 word", ("sadness", 0.5, None, -100)),
        ("0.0 20000000.0 anger", ("anger", 0, 2, None)),
        ("0 2e+07 anger", ("anger", 0, 2, None)),
        ("+0\t2.5E7\tanger", ("anger", 0, 2.5, None)),
        ("-1 -1 anger", ("anger", None, None, None)),
        ("0 100 'hot anger' 2", ("hot anger", 0, 1e-5, 2)),
        (r"hot\ anger", ("hot anger", None, None, None)),
        (r'0 "03"', ("03", 0, None, None)),
        (r"f\303\242ch\303\251", ("fâché", None, None, None)),
        ("0 100 03", ("03", 0, 1e-5, None)),
        ("03", ("03", None, None, None)),
        ("nan", ("nan", None, None, None)),
    ],
)
def test_an_mlf_line(tmp_path, line, expected):
    assert emotk.read_mlf(mlf(tmp_path, f'"*/a.lab"\r\n{line}\r\n///\nother\n.')) == {"a": [expected]}


@pytest.mark.parametrize(
    "line", ["0 20000000", "0,0 2,5 anger", "0 1:05 anger", '"*/b.lab"', '.\n"*" -> "labs"']
)
def test_a_time_or_a_pattern_is_never_a_label(tmp_path, line):
    with pytest.raises(emotk.DataError, match=r"x\.mlf, line [34]"):
        emotk.read_mlf(mlf(tmp_path, f'"*/a.lab"\n{line}\n.\n'))


def recordings(*paths):
    return emotk.Utterances.of({"id": [path[1:-4] for path in paths], "path": paths})


def test_patterns_with_folders_and_wildcards(tmp_path):
    body = '"*/s2/a.lab"\ntwo\n.\n#!MLF!#\n"/lab/s1/a.lab"\none\n.\n"C:\\lab\\101.lab"\nthree\n.\n"*/b?.lab"\nfour\n.\n'
    table = recordings("/wav/s1/a.wav", "/wav/s2/a.wav", "/wav/101.wav", "/wav/b7.wav")
    assert list(labelled(table, mlf(tmp_path, body), "x")["x"]) == ["one", "two", "three", "four"]
    with pytest.raises(emotk.DataError, match="none of those stands for /wav/s2"):
        labelled(table.take([0, 1]), mlf(tmp_path, '"*/s1/a.lab"\none\n.\n'), "x")


def test_labels_with_only_starts_last_until_the_next(tmp_path):
    found = labelled(recordings("/a.wav"), mlf(tmp_path, '"*/a.lab"\n0 one\n1e7 sil\n2e7 two\n.\n'), "x")
    assert list(zip(found["x"], found["start"], found["end"], strict=True)) == [
        ("one", "0.0", "1.0"),
        ("two", "2.0", ""),
    ]
    with pytest.raises(emotk.DataError, match="units of 100 ns"):
        labelled(recordings("/a.wav"), mlf(tmp_path, '"*/a.lab"\n0 1.5 one\n1.5 3 two\n.\n'), "x")


def test_htk_reads_no_escapes_in_scripts_or_patterns(tmp_path):
    emotk.convert(recordings("/my wavs/é 1.wav").assign(emotion=["a b"]), "htk", tmp_path)
    assert (tmp_path / "files.scp").read_text("utf-8") == '"/my wavs/é 1.wav"\n'
    assert (tmp_path / "labels.mlf").read_text("utf-8") == '#!MLF!#\n"*/é 1.lab"\n"a\\040b"\n.\n'


def test_a_scripts_words(tmp_path):
    names = ["d/101.mfc", "a b.mfc", "c.mfc", "e.mfc", "f g.mfc"]
    (tmp_path / "d").mkdir()
    for name in names:
        (tmp_path / name).touch()
    (tmp_path / "x.scp").write_text("d\\101.mfc\n'a b.mfc'\nc.mfc e.mfc\n\"f\\040g.mfc\"\n")
    assert emotk.read_script(tmp_path / "x.scp") == [tmp_path / name for name in names]


@pytest.mark.parametrize("read", [emotk.read_mlf, emotk.read_script, emotk.read_parameters, emotk.read_mmf])
def test_a_missing_file_or_a_folder_is_a_data_error(tmp_path, read):
    for path in tmp_path / "missing", tmp_path:
        with pytest.raises(emotk.DataError, match=path.name):
            read(path)


LONG = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = START
xmax = 13
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "TextTier"
        name = "bells"
        xmin = START
        xmax = 13
        points: size = 1
        points [1]:
            number = 1
            mark = "item [2]:"
    item [2]:
        class = "IntervalTier"
        name = "Emotion"
        xmin = START
        xmax = 13
        intervals: size = 2
        intervals [1]:
            xmin = START
            xmax = 6
            text = "é! ""xmin = 2""
<b>"
        intervals [2]:
            xmin = 6
            xmax = 1.3E+1
            text = "sadness\""""
SHORT = """File type = "ooTextFile short"
"TextGrid"
START 13 <exists> 1 ! 2 "tiers" no more
"IntervalTier" "emotion" START 13 2
START 6 "é! ""xmin = 2""
<b>"
6 13 "sadness\""""


@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
@pytest.mark.parametrize(("start", "seconds"), [("0", 0), ("6.25e-05", 6.25e-5), ("-0.5", 0)])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_textgrid(tmp_path, text, start, seconds, encoding, newline):
    (tmp_path / "a.TextGrid").write_text(text.replace("START", start), encoding, newline=newline)
    found = emotk.load(tmp_path / "a.TextGrid")
    assert list(found.numbers("start")) == [seconds, 6] and list(found.numbers("end")) == [6, 13]
    assert {name: list(cells) for name, cells in found.labels.items()} == {
        "emotion": ['é! "xmin = 2"\n<b>', "sadness"]
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"sadness"', "", "ends early"), ("13 2", "13 1", "more than its sizes say"), ("6 13", "6,5 13", "6,5")],
)
def test_a_damaged_textgrid_is_refused(tmp_path, old, new, cause):
    (tmp_path / "a.TextGrid").write_text(SHORT.replace("START", "0").replace(old, new), "utf-8")
    with pytest.raises(emotk.DataError, match=cause):
        emotk.load(tmp_path / "a.TextGrid")


def test_a_timeline_is_the_same_textgrid_by_every_way(model, toy, tmp_path):
    def tiers(name):
        return {tier.name: tier.entries for tier in textgrid.openTextgrid(tmp_path / name, False).tiers}

    first, second = sorted((toy / "wav").iterdir())[:2]
    for name, paths in ("one", [first]), ("two", [first, second]):
        spans = emotk.timeline(model, paths)
        emotk.save(spans, tmp_path / f"{name}.TextGrid")
        emotk.convert(spans, "textgrid", tmp_path / "converted.TextGrid")
        assert tiers("converted.TextGrid") == tiers(f"{name}.TextGrid")
    assert list(tiers("one.TextGrid")) == ["emotion"] and list(tiers("two.TextGrid")) == [
        first.stem,
        second.stem,
    ]
    emotk.convert(spans, "textgrid", tmp_path / "each")
    assert tiers(f"each/{first.stem}.TextGrid") == tiers("one.TextGrid")
