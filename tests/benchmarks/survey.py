"""Every kind, shape and command beside its peer: on one file, 535 files (EmoDB's number) and the whole corpus."""

import os
import shutil
from dataclasses import replace

import numpy as np
import soundfile
import soxr

import emotk
from emotk import defaults
from emotk.compute.shards import map_shards
from tests.benchmarks import htk_peer
from tests.benchmarks.timing import CORES, call, median, run, show


def seconds(command, repeats=1):
    return median(lambda: run(f"exec {command}" if "|" not in command else command), repeats).seconds


def ratio(theirs, ours):
    return [f"{theirs:.1f}", f"{theirs / ours:.1f}x"] if theirs else ["", ""]


def librosa_mel(path):
    import librosa

    samples, rate = soundfile.read(path, dtype="float32")
    mel = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_fft=512, win_length=400, hop_length=160, n_mels=26
    )
    return librosa.power_to_db(mel).shape


def kinds(manifest, model):
    rows = [["kind", "1 file s", "535 files s", "all s", "all, Python s", "peer s", "ratio"]]
    for kind in "MFCC_E_D_A", "FBANK", "PLP_E_D_A", "PITCH", "PROSODY", "VOICE", "LIBROSA_MEL":
        run(f"emo-featx one.csv --kind {kind} -o out")
        emotk.extract("one.csv", kind)
        ours = [
            seconds(f"emo-featx {name}.csv --kind {kind} -o {name}.out") for name in ("one", "some", "all")
        ]
        ours.append(call(lambda k=kind: emotk.extract(manifest, k)).seconds)
        os.remove("all.out")
        peer = ["", ""]
        if kind == "LIBROSA_MEL":
            peer = ratio(
                call(lambda: list(map_shards(librosa_mel, manifest["path"], CORES))).seconds, ours[-1]
            )
        elif kind[:3] in ("MFC", "FBA", "PLP") and htk_peer.available():
            config = f"{htk_peer.CONFIG}TARGETKIND = {kind}\nUSEPOWER = {'FT'[kind[0] == 'P']}\n"
            peer = ratio(htk_peer.Htk("htk", manifest, model, config).copy().seconds, ours[2])
        rows.append([kind, *(f"{own:.2f}" for own in ours), *peer])
    show("emo-featx beside HCopy, or in Python beside librosa", rows)


def mp3(manifest):
    os.mkdir("mp3")

    def write(row):
        samples = soxr.resample(soundfile.read(manifest["path"][row])[0], 16000, 44100).clip(-1, 1)
        soundfile.write(f"mp3/{row}.mp3", np.column_stack([samples, samples]), 44100)
        return f"mp3/{row}.mp3"

    def decode(path):
        return soxr.resample(
            soundfile.read(path, dtype="float32")[0] @ np.full(2, 0.5, np.float32), 44100, 16000
        )

    def direct():
        emotk.extract(
            emotk.Signals.of(dict(zip(paths, map_shards(decode, paths, CORES), strict=True)), 16000)
        )

    paths = list(map_shards(write, range(min(1500, len(manifest))), CORES))
    ours = median(lambda: call(lambda: emotk.extract("mp3")), 3).seconds
    theirs = median(lambda: call(direct), 3).seconds
    rows = [
        ["emotk.extract s", "soundfile and soxr called directly, then MFCC s"],
        [f"{ours:.2f}", f"{theirs:.2f}"],
    ]
    show(f"{len(paths):,} stereo MP3 files at 44.1 kHz", rows)


def shapes(manifest):
    rows = [
        [
            "states x Gaussians x dims",
            "files",
            "5 passes s",
            "HERest s",
            "ratio",
            "decoding s",
            "HVite s",
            "ratio",
        ]
    ]
    projection = np.random.default_rng(0).standard_normal((39, 768), np.float32)
    for states, mixtures, dims, step in (1, 1, 39, 1), (5, 4, 39, 1), (1, 256, 39, 4), (3, 4, 768, 8):
        features = emotk.load("all.h5").take(np.arange(0, len(manifest), step))
        if dims != 39:
            arrays = {name: np.tanh(features[name] @ projection / 30) for name in features.utterances.ids}
            features = replace(emotk.Features.of(arrays), utterances=features.utterances)
        emotk.save(features, "shape.h5")
        start = emotk.initialise(features, states=states, background="required")
        emotk.save(model := emotk.reestimate(start, features, mixtures=mixtures, passes=1), "shape-hmm.h5")
        ours = [seconds(f"{c} shape-hmm.h5 shape.h5 -o out", 3) for c in ("emo-herest", "emo-decode")]
        theirs = [0, 0]
        if htk_peer.available():
            shutil.rmtree("htk", ignore_errors=True)
            htk = htk_peer.Htk("htk", features.utterances, model, kind="MFCC_E_D_A" if dims == 39 else "USER")
            htk.take_features(features)
            theirs = 5 * htk.train(1).seconds, htk.decode().seconds
        cells = [
            cell
            for own, other in zip(ours, theirs, strict=True)
            for cell in (f"{own:.2f}", *ratio(other, own))
        ]
        rows.append([f"{states} x {mixtures} x {dims}", len(features), *cells])
    show("Other shapes (HERest: one pass, times five)", rows)


def recognisers(manifest):
    run(
        "emo-featx some.csv --kind MFCC_E_D_A --kind PROSODY -o two.h5 && emo-sphmm gmm.h5 two.h5 -o sphmm.h5 &&"
        "emo-select all.h5 --fold 0/5 -o valid.h5 && emo-select all.h5 --fold 0/5 --invert |"
        "emo-finetune gmm.h5 - --valid valid.h5 --max-epochs 1 --epoch-frames 20000 -o hybrid.h5 &&"
        "emo-train some.csv -o pooled.h5 && spk-cascade train all.csv -o speakers.h5"
    )
    rows = [
        [
            "model",
            "cold 1 file s",
            "1 file s",
            "1 file, Python s",
            "535 files s",
            "all s",
            "all, pipe s",
            "all, Python s",
        ]
    ]
    for name, kinds in [
        ("gmm", "MFCC_E_D_A"),
        ("sphmm", "MFCC_E_D_A --kind PROSODY"),
        ("hybrid", "MFCC_E_D_A"),
        ("pooled", "VOICE"),
        ("speakers", defaults.SPEAKER_KIND),
    ]:
        command, function = (
            ("spk-cascade identify", emotk.identify) if name == "speakers" else ("emo-decode", emotk.decode)
        )
        command, model = f"{command} {name}.h5", emotk.load(f"{name}.h5")
        run(f"{command} one.csv"), function(model, "one.csv")
        times = [
            seconds(f"env NUMBA_CACHE_DIR=cold-{name} {command} one.csv"),
            seconds(f"{command} one.csv", 3),
            median(lambda f=function, m=model: call(lambda: f(m, manifest["path"][0])), 5).seconds,
            *(seconds(f"{command} {size}.csv") for size in ("some", "all")),
            seconds(f"emo-featx all.csv --kind {kinds} | {command} -"),
            call(lambda f=function, m=model: f(m, manifest)).seconds,
        ]
        rows.append([name, *(f"{own:.3g}" for own in times)])
    show("From audio to predictions", rows)


def others():
    run("emo-decode gmm.h5 all.h5 -o scores.h5")
    commands = [
        "emo-info all.h5",
        "emo-combine scores.h5 scores.h5 -o out",
        "emo-results scores.h5 --html page.html",
        "emo-convert all.h5 --to htk -o to-htk",
        "emo-convert to-htk --to h5 -o out",
        "emo-convert all.h5 --to kaldi -o to-kaldi",
        "emo-convert to-kaldi --to h5 -o out",
        "cp all.h5 copy.h5",
    ]
    show("Other commands", [["command", "s"], *([own, f"{seconds(own):.2f}"] for own in commands)])


def main(manifest, peak, repeats):
    emotk.save(manifest.take(np.arange(1)), "one.csv")
    emotk.save(manifest.take(np.arange(min(535, len(manifest)))), "some.csv")
    run("emo-hinit all.h5 | emo-herest - all.h5 --mixtures 16 --passes 1 -o gmm.h5")
    kinds(manifest, emotk.load("gmm.h5"))
    mp3(manifest)
    shapes(manifest)
    recognisers(manifest)
    others()
