"""Kaldi's files, against bytes laid out by hand and the rules of its validate_data_dir.sh."""

import re
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import emotk

MATRIX = [[0, 1.5, 2.5], [-1, 4, 0.25]]
SIZES = b"\x04\x02\0\0\0\x04\x03\0\0\0"
RANGE = struct.pack("<ff", -1, 65535)  # so that a 16-bit code stands for itself less one
ARCHIVES = {
    "float": (b"a \0BFM " + SIZES + struct.pack("<6f", *np.ravel(MATRIX)), MATRIX),
    "double": (b"a \0BDM " + SIZES + struct.pack("<6d", *np.ravel(MATRIX)), MATRIX),
    "vector": (b"a \0BFV \x04\x02\0\0\0" + struct.pack("<2f", 3, 4), [[3, 4]]),
    "text": (b"a  [\n  0 1.5 2.5 \n  -1 4e0 2.5E-01 ]\n", MATRIX),
    "one line": (b"a  [ 0 1.5 2.5 ]\n", MATRIX[:1]),
    "semicolon": (b"a\t[ 0 1.5 2.5; -1 4 0.25]\r\n", MATRIX),
    "long text": (b"a [\n" + b"1 2\n" * 3000 + b"]\n", [[1, 2]] * 3000),
    "two bytes": (b"a \0BCM2 " + RANGE + struct.pack("<2i4H", 2, 2, 0, 1, 11, 65535), [[-1, 0], [10, 65534]]),
    "one byte": (b"a \0BCM3 " + struct.pack("<2f2i4B", 1, 510, 2, 2, 0, 1, 2, 255), [[1, 3], [5, 511]]),
    "quartiles": (
        b"a \0BCM "
        + RANGE
        + struct.pack("<2i8H", 3, 2, 1, 9, 17, 80, 101, 102, 104, 105)
        + bytes([32, 128, 193, 0, 64, 255]),
        [[4, 100], [12, 101], [17, 104]],
    ),
}


@pytest.mark.parametrize("form", ARCHIVES)
def test_matrices(tmp_path, form):
    data, expected = ARCHIVES[form]
    (tmp_path / "x.ark").write_bytes(data + b"b" + data[1:])
    (tmp_path / "x.mat").write_bytes(data[2:])
    (tmp_path / "x.scp").write_text(f"a x.mat\nb {tmp_path}/x.ark:{len(data) + 2}\n")
    for name in "x.ark", "x.scp":
        found = emotk.load(tmp_path / name)
        assert list(found.utterances.ids) == ["a", "b"]
        assert_allclose([found["a"], found["b"]], [expected, expected], rtol=1e-6)
    (tmp_path / "x.ark").write_bytes(data[:-4])
    with pytest.raises(emotk.DataError, match="truncated"):
        emotk.load(tmp_path / "x.ark")


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("[1:1]", MATRIX[1:]),
        ("[:,1:2]", [[1.5, 2.5], [4, 0.25]]),
        ("[1:3,0:0]", [[-1]]),
        ("[0:5]", None),
        ("[:,0:3]", None),
    ],
)
def test_ranges(tmp_path, part, expected):
    (tmp_path / "x.ark").write_bytes(ARCHIVES["float"][0])
    (tmp_path / "x.scp").write_text(f"a x.ark:2{part}\n")
    if expected:
        assert_array_equal(emotk.load(tmp_path / "x.scp")["a"], expected)
    else:
        with pytest.raises(emotk.DataError, match="has only 2 frames of 3 dims"):
            emotk.load(tmp_path / "x.scp")


def test_the_archive_that_is_written(tmp_path):
    emotk.convert(emotk.Features.of({"a": np.array(MATRIX)}), "kaldi", tmp_path)
    assert (tmp_path / "feats.ark").read_bytes() == ARCHIVES["float"][0]
    assert (tmp_path / "feats.scp").read_text() == f"a {tmp_path}/feats.ark:2\n"


def validate(folder):
    """The rules of validate_data_dir.sh. Bytes sort as they do under LC_ALL=C."""
    files = {
        path.name: [line.split() for line in path.read_bytes().split(b"\n")[:-1]]
        for path in folder.iterdir()
        if path.suffix not in (".json", ".ark")
    }
    keys = {name: [line[0] for line in lines] for name, lines in files.items()}
    assert all(listed == sorted(set(listed)) for listed in keys.values())
    assert files["utt2spk"] == sorted(files["utt2spk"], key=lambda line: line[::-1])
    assert files["utt2spk"] == [[key, speaker] for speaker, *spoken in files["spk2utt"] for key in spoken]
    by_recording = {"wav.scp"} if "segments" in files else set()
    assert all(keys[name] == keys["utt2spk"] for name in files.keys() - {"spk2utt"} - by_recording)
    assert not files.keys() & {"utt2dur", "utt2num_frames", "utt2warp"}
    if "segments" in files:
        assert all(float(start) < float(end) for _, _, start, end in files["segments"])
        assert sorted({line[1] for line in files["segments"]}) == keys["wav.scp"]
    if "text" in files:
        text = (folder / "text").read_bytes().decode()
        assert text.replace("\n", "").isprintable() and not re.search("</?s>|#0", text)


WORDS = st.text("ab1-+!% \té\xa0\n", max_size=3)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "id": WORDS.filter(bool),
            "speaker": WORDS,
            "text": WORDS | st.just("<s> a"),
            "spk": WORDS,
            "dur": WORDS,
            "a b": WORDS,
            "a_b": WORDS,
            "start": st.sampled_from(["", "0.25"]),
            "end": st.sampled_from(["", "0.75"]),
            "channel": st.sampled_from(["", "1", "2"]),
        }
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda row: row["id"],
)


@given(rows=ROWS)
def test_any_manifest_makes_a_valid_folder_that_reads_back(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("kaldi")
    soundfile.write(path := folder / "it's a.wav", np.zeros((8000, 2)), 8000)
    manifest = emotk.Utterances.of_rows([{**row, "path": str(path)} for row in rows])
    emotk.convert(manifest, "kaldi", folder / "data")
    validate(folder / "data")
    back = emotk.load(folder / "data")
    back = back.take(back.rows_matching(manifest))
    for name in manifest.columns.keys() - {"start"}:
        assert list(back.columns.get(name, [""] * len(back))) == list(manifest.columns[name])
    assert_array_equal(np.nan_to_num(back.numbers("start")), np.nan_to_num(manifest.numbers("start")))


def test_features_under_prefixed_keys_keep_their_ids(tmp_path):
    features = emotk.Features.of({"x": np.ones((2, 1)), "y z": np.zeros((3, 1))}, speaker=["b", "a"])
    emotk.convert(features, "kaldi", tmp_path)
    validate(tmp_path)
    assert (tmp_path / "utt2spk").read_text() == "a-y%20z a\nb-x b\n"
    for name in "", "feats.ark":
        back = emotk.load(tmp_path / name)
        assert back["y z"].shape == (3, 1) and back.utterances["speaker"][back.utterances.row_of("x")] == "b"


def test_a_folder_made_by_hand(tmp_path):
    texts = {
        "wav.scp": "r my file.wav\r\n",
        "segments": "a r 0 1.5\nb\tr  1.5 -1.0 1\n",
        "utt2spk": "a a\nb b\n",
        "text": "a one  two\nb\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    found = emotk.load(tmp_path)
    assert {name: list(cells) for name, cells in found.columns.items()} == {
        "id": ["a", "b"],
        "path": [str(tmp_path / "my file.wav")] * 2,
        "start": ["0", "1.5"],
        "end": ["1.5", ""],
        "channel": ["", "2"],
        "text": ["one  two", ""],
    }  # and no speaker, since one for each utterance is how Kaldi says that they are not known
    (tmp_path / "wav.scp").write_text("r a.wav\nr b.wav\n")
    with pytest.raises(emotk.DataError, match="more than once"):
        emotk.load(tmp_path)
