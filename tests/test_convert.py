"""Other tools' formats, both ways."""

import csv
import pickle
import shutil

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from praatio import textgrid

import emotk

ODD = {"anger": "très fâché", "neutral": "03", "sadness": "bg"}


def predicted(done):
    return {row["id"]: row["predicted"] for row in csv.DictReader(done.stdout.splitlines())}


@pytest.fixture
def exported(sh, features, tmp_path):
    """Features with awkward ids and labels, and their model, both also in htk/."""
    table = features.utterances.assign(
        id=[f"../{name} é*" for name in features.utterances.ids],
        emotion=map(ODD.get, features.utterances["emotion"]),
    )
    emotk.save(emotk.Features(table, features.streams), tmp_path / "x.h5")
    sh("emo-hinit x.h5 -o hmm.h5 && emo-convert x.h5 --to htk -o htk && emo-convert hmm.h5 --to htk -o htk")
    return emotk.decode(emotk.load(tmp_path / "hmm.h5"), tmp_path / "x.h5")


def test_htk_there_and_back(exported, sh, tmp_path, toy):
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hmm.h5", "htk", "x.h5"]
    sh("emo-convert htk --to h5 -o y.h5 && emo-convert htk/hmms.mmf --to h5 -o back.h5")
    again = emotk.decode(emotk.load(tmp_path / "back.h5"), tmp_path / "y.h5")
    assert list(again.reference) == list(exported.reference) and list(again.utterances.ids) == list(
        exported.utterances.ids
    )
    assert_allclose(again.probabilities, exported.probabilities, atol=1e-4)
    for command in "emo-decode hmm.h5 -S htk/files.scp", "emo-decode htk/hmms.mmf $TOY/wav":
        assert sorted(predicted(sh(command)).values()) == sorted(exported.predicted)
    assert [own[0].name for own in emotk.read_mlf(tmp_path / "htk/labels.mlf").values()] == list(
        exported.reference
    )
    remade = emotk.extract(toy / "all.csv", config=tmp_path / "htk/hcopy.cfg").stream()
    assert remade.front_end == emotk.load(tmp_path / "x.h5").stream().front_end


@pytest.mark.skipif(not shutil.which("HVite"), reason="needs HTK on the PATH")
def test_hvite_decodes_the_export_to_the_same_labels(exported, sh, tmp_path):
    sh("cd htk && HVite -H hmms.mmf -w network.slf -S files.scp -i found.mlf dictionary models.list")
    found = emotk.read_mlf(tmp_path / "htk/found.mlf").values()
    assert [label.name for own in found for label in own if label.name != "bg_"] == [
        name.split()[0]
        for name in exported.predicted  # HVite does not quote the spaces in what it writes
    ]


def test_htks_own_files_are_read_directly(sh, oracle):
    lr, lists = oracle / "lr", f"-S {oracle}/lr/files.scp -I {oracle}/lr/labels.mlf"
    expected = {name: own[1].name for name, own in emotk.read_mlf(lr / "recog.mlf").items()}
    assert predicted(sh(f"emo-decode {lr}/before.mmf {lr}/data/*.mfc")) == expected
    assert "64.3%" in sh(f"emo-decode {lr}/before.mmf {lists} | emo-results -").stdout
    assert "-49.1412" in sh(f"emo-herest {lr}/before.mmf {lists} --passes 1 -o x.h5").stderr
    assert "7 HMMs from 42" in sh(f"emo-hinit {lists} -o x.h5").stderr
    assert "PLP_E_D_A" in sh(f"emo-decode {lr}/before.mmf {oracle}/features/plp_e_d_a/03a01Fa.htk", 1).stderr


def test_a_configuration_says_what_htks_features_are(sh, oracle):
    for name in "mfcc_e_d_a", "mfcc_compressed_crc":
        command = f"emo-decode $TOY/hmm.h5 {oracle}/features/{name}/03a01Fa.htk"
        assert "-C" in sh(command, 1).stderr
        assert predicted(sh(f"{command} -C {oracle}/config/{name}.cfg")) == predicted(
            sh(f"emo-decode $TOY/hmm.h5 {oracle}/wav/03a01Fa.wav")
        )
    assert "FBANK" in sh(f"{command} -C {oracle}/config/fbank40.cfg", 1).stderr


def test_a_script_of_audio_and_timed_labels_make_segments(sh, toy, tmp_path):
    shutil.copy(next((toy / "wav").iterdir()), tmp_path / "a b.wav")
    (tmp_path / "x.scp").write_text('"a b.wav" ignored.mfc\r\n')
    (tmp_path / "x.mlf").write_text(
        '#!MLF!#\n"*/a b.lab"\n0 1000000 sil\n1000000 4000000 one\n4000000 9000000 two\n.\n'
    )
    sh("emo-featx -S x.scp -I x.mlf -o x.h5")
    found = emotk.load(tmp_path / "x.h5")
    assert list(found.utterances["emotion"]) == ["one", "two"] and list(found.stream().lengths) == [28, 48]


def test_kaldis_features_both_ways(sh, features, tmp_path):
    sh("emo-convert $TOY/all.h5 --to kaldi -o data && emo-decode $TOY/hmm.h5 data")
    back = emotk.load(tmp_path / "data")
    assert all(np.array_equal(back[name], features[name]) for name in features.utterances.ids)
    (tmp_path / "data/emotk-features.json").unlink()
    for column in "speaker", "emotion", "gender", "text":
        ours = emotk.load(tmp_path / "data").utterances
        assert list(ours[column][ours.rows_matching(features.utterances)]) == list(
            features.utterances[column]
        )


def test_a_kaldi_data_folder_both_ways(sh, toy, tmp_path):
    manifest = emotk.load(toy / "all.csv").assign(
        start=["0.1"] * 36, end=["0.8", ""] * 18, channel=["1"] * 36
    )
    emotk.convert(manifest, "kaldi", tmp_path / "data")
    sh("emo-convert data --to csv -o back.csv && emo-featx data -o x.h5")
    back = emotk.load(tmp_path / "back.csv")
    back = back.take(back.rows_matching(manifest))
    assert all(list(back[name]) == list(cells) for name, cells in manifest.columns.items())
    assert_array_equal(
        emotk.load(tmp_path / "x.h5")[manifest.ids[0]], emotk.extract(manifest)[manifest.ids[0]]
    )


def test_nothing_in_kaldis_files_is_run(sh, tmp_path):
    (tmp_path / "wav.scp").write_text("a touch ran |\n")
    assert "runs none" in sh("emo-featx wav.scp -o x.h5", 1).stderr
    (tmp_path / "x.ark").write_bytes(b"a PKL" + pickle.dumps(np.ones((3, 3))))
    assert "not a Kaldi archive" in sh("emo-info x.ark", 1).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("form", "encoding"), [("long_textgrid", "utf-16"), ("short_textgrid", "utf-8")])
def test_textgrids_both_ways(sh, tmp_path, form, encoding):
    soundfile.write(tmp_path / "talk.flac", np.random.default_rng(0).normal(0, 0.1, 48000), 16000)
    grid, intervals = textgrid.Textgrid(), [(0.5, 1.25, 'say "é"'), (2, 3, "03")]
    grid.addTier(textgrid.IntervalTier("Speaker", [(0, 3, "Ada")], 0, 3))
    grid.addTier(textgrid.IntervalTier("emotion", intervals, 0, 3))
    grid.save(path := str(tmp_path / "talk.TextGrid"), form, True)
    (tmp_path / "talk.TextGrid").write_text((tmp_path / "talk.TextGrid").read_text(), encoding)
    found = emotk.extract(path).utterances
    assert list(found["speaker"]) == ["Ada", "Ada"] and list(found["emotion"]) == ['say "é"', "03"]
    sh("emo-convert talk.TextGrid --to csv | emo-convert - --to textgrid -o out")
    assert (
        list(
            map(
                tuple, textgrid.openTextgrid(tmp_path / "out/talk.TextGrid", False).getTier("emotion").entries
            )
        )
        == intervals
    )


def test_an_alignment_as_labels(features, model, tmp_path):
    alignment, name = emotk.align(model, features), features.utterances.ids[0]
    for form in "htk", "textgrid":
        emotk.convert(alignment, form, tmp_path)
    praats = textgrid.openTextgrid(tmp_path / f"{name}.TextGrid", False).getTier("state").entries
    for runs in (
        praats,
        [(own.start, own.end, own.name) for own in emotk.read_mlf(tmp_path / "labels.mlf")[name]],
    ):
        states = [label for start, end, label in runs for _ in range(round(100 * (end - start)))]
        assert states == [alignment.names[state] for state in alignment[name]]
