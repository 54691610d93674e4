"""Corpus layouts. The files are empty: only their names and the label files matter."""

import shutil
from collections import Counter

import pytest

import emotk


def lay_out(folder, *names, **texts):
    for name, text in {**dict.fromkeys(names, ""), **texts}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def rows(manifest, *columns):
    return [tuple(row) for row in zip(*(manifest[name] for name in columns), strict=True)]


def test_emodb(emodb):
    counts = {
        "anger": 127,
        "boredom": 81,
        "neutral": 79,
        "happiness": 71,
        "fear": 69,
        "sadness": 62,
        "disgust": 46,
    }
    assert Counter(emodb["emotion"]) == counts
    assert set(emodb["speaker"][emodb["gender"] == "male"]) == {"03", "10", "11", "12", "15"}
    assert rows(emodb, "id", "speaker", "text", "emotion")[0] == ("03a01Fa", "03", "a01", "happiness")


def test_cremad(shared, tmp_path):
    for name in "VideoDemographics.csv", "processedResults/summaryTable.csv":
        shutil.copy(shared / "corpora/cremad" / name, tmp_path)
    stems = [
        line.split(",")[1].strip('"') for line in (tmp_path / "summaryTable.csv").read_text().splitlines()[1:]
    ]
    names = [f"AudioWAV/{stem}.wav".replace("1040_ITH_SAD_XX", "1040_ITH_SAD_X") for stem in stems]
    manifest = emotk.prepare("cremad", lay_out(tmp_path, *names, f"AudioMP3/{stems[0]}.mp3"))
    assert set(manifest.ids) == set(stems) and len(set(manifest["speaker"])) == 91
    votes = {
        "neutral": 3897,
        "anger": 986,
        "fear": 645,
        "disgust": 547,
        "sadness": 370,
        "happiness": 353,
        "": 644,
    }
    assert Counter(manifest["vote"]) == votes
    assert rows(manifest, "speaker", "gender", "emotion", "text")[0] == ("1001", "male", "anger", "DFA")


@pytest.mark.parametrize("place", ["labels/IS2009EmotionChallenge", "labels", "."])
def test_aibo(tmp_path, place):
    labels = {
        f"{place}/chunk_labels_5cl_corpus.txt": "Ohm_01_015_00 N 1\r\nMont_01_000_00 E 0.6\r\n\r\n",
        f"{place}/chunk_labels_2cl_corpus.txt": "Ohm_01_015_00 IDL 1\nMont_01_000_00 NEG 0.8\n",
    }
    manifest = emotk.prepare(
        "aibo", lay_out(tmp_path, "wav/Ohm_01_015_00.wav", "wav/Mont_01_000_00.wav", **labels)
    )
    assert rows(manifest, "speaker", "split", "emotion", "emotion2", "agreement") == [
        ("Mont_01", "test", "emphatic", "negative", "0.6"),
        ("Ohm_01", "train", "neutral", "idle", "1"),
    ]
    (tmp_path / "wav/Ohm_01_015_00.wav").unlink()
    with pytest.raises(emotk.DataError, match="no audio for 1 labelled chunk: Ohm_01_015_00"):
        emotk.prepare("aibo", tmp_path)


def test_ravdess(tmp_path):
    lay_out(tmp_path, "Actor_01/03-01-05-02-01-02-01.wav", "Actor_12/03-02-02-01-02-01-12.wav")
    assert rows(emotk.prepare("ravdess", tmp_path), "speaker", "gender", "emotion", "intensity", "mode") == [
        ("01", "male", "anger", "strong", "speech"),
        ("12", "female", "calm", "normal", "song"),
    ]


def test_epd(tmp_path):
    transcript = """# session
1.5 2.0 A: [MISC] cough, twice
2.0 3.0 A: Emotion category: hot anger, next
3.25 4.5 A: hot anger,two thousand, one
5.0 6.0 A: sadness,(repeats) two
6.0 7.0 A: (aside, quietly)
8 9.5 A: panic,May first
10 11 A: *panic,June
12 13 A:* Hot  anger *, July
14 15 A: *[misc] a, b
"""
    texts = {"transcr/cc_001.txt": transcript, "who.csv": "file,speaker,gender\ncc_001.sph,cc,male\n"}
    manifest = emotk.prepare(
        "epd", lay_out(tmp_path, "speech/cc_001.sph", **texts), speakers=tmp_path / "who.csv"
    )
    assert rows(manifest, "id", "end", "channel", "speaker", "emotion", "text") == [
        ("cc_001_3.25", "4.5", "1", "cc", "hot anger", "two thousand, one"),
        ("cc_001_8", "9.5", "1", "cc", "panic", "May first"),
        ("cc_001_10", "11", "1", "cc", "panic", "June"),
        ("cc_001_12", "13", "1", "cc", "hot anger", "July"),
    ]


def test_pattern(tmp_path, caplog):
    lay_out(tmp_path, "03/sad_t01.wav", "08/sad_t01.WAV", "08/._sad_t02.wav", "stray.wav")
    manifest = emotk.prepare("pattern", tmp_path, pattern="{speaker}/{emotion}_{text}.wav")
    assert rows(manifest, "speaker", "emotion", "text") == [("03", "sad", "t01"), ("08", "sad", "t01")]
    assert "stray.wav" in caplog.text
    lay_out(tmp_path, "09/hot_anger_t01.wav")
    with pytest.raises(emotk.DataError, match="in two ways"):
        emotk.prepare("pattern", tmp_path, pattern="{speaker}/{emotion}_{text}.wav")
    assert (
        emotk.prepare("pattern", tmp_path, pattern="*/{emotion}_{text:3}.wav")["emotion"][-1] == "hot_anger"
    )
    with pytest.raises(emotk.DataError, match="No audio file is named like"):
        emotk.prepare("emodb", tmp_path)


@pytest.mark.parametrize("wrong", [{"speakers": 0}, {"takes": 1.5}, {"seconds": -1}, {"seed": -1}])
def test_a_senseless_synthetic_corpus_is_refused(tmp_path, wrong):
    with pytest.raises(emotk.UsageError, match=next(iter(wrong))):
        emotk.synthesise(tmp_path, **wrong)
