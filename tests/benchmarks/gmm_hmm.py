"""The GMM-HMM commands beside HTK, librosa and hmmlearn."""

import sys
from pathlib import Path

import numpy as np
import soundfile

import emotk
from emotk.compute.shards import map_shards
from tests.benchmarks import htk_peer
from tests.benchmarks.timing import CORES, call, median, run, show, verdict

PASSES, STATES, MIXTURES = 10, 3, 16
TARGETS = {"emo-featx": (8, None), "emo-herest": (16, 10), "emo-align": (5, 10), "emo-decode": (18, 10)}
BARE = """import h5py, numba, numpy
@numba.njit(cache=True)
def double(x):
    return 2 * x
double(numpy.ones(3))
"""


def fresh(command):
    """The command, writing a new file: replacing one would add the file system's cost of deleting it."""
    Path("out").unlink(missing_ok=True)
    return run(f"exec {command} -o out")


def commands_on(name):
    return {
        "emo-featx": f"emo-featx {name}.csv",
        "emo-herest": f"emo-herest hmm.h5 {name}.h5 --passes {PASSES if name == 'all' else 1}",
        "emo-align": f"emo-align hmm.h5 {name}.h5",
        "emo-decode": f"emo-decode hmm.h5 {name}.h5",
    }


def emotk_costs(name, repeats):
    for command in commands_on("one").values():
        fresh(command)  # compiles the kernels
    return {key: median(lambda c=command: fresh(c), repeats) for key, command in commands_on(name).items()}


def htk_costs(htk, repeats):
    return {
        "emo-featx": median(htk.copy, repeats),
        "emo-herest": median(lambda: htk.train(PASSES), 1),
        "emo-align": median(htk.align, repeats),
        "emo-decode": median(htk.decode, repeats),
    }


def commands(manifest, model, frames, peak, repeats):
    ours, start = emotk_costs("all", repeats), emotk_costs("one", repeats)
    product = 2 * (2 * model.branch.dims + 1) * MIXTURES * frames
    flop = {
        "emo-herest": PASSES * 2 * (STATES + 1),
        "emo-align": STATES + 1,
        "emo-decode": len(model.hmms.emission),
    }
    rows = [["command", "s", "start-up s", "MB", "share of peak"]]
    for name, cost in ours.items():
        net = cost.seconds - start[name].seconds
        share = f"{flop[name] * product / net / peak:.0%}" if name in flop and net > 0 else ""
        rows.append(
            [name, f"{cost.seconds:.2f}", f"{start[name].seconds:.2f}", f"{cost.megabytes:.0f}", share]
        )
    show(
        f"emotk ({PASSES} passes; {STATES} states x {MIXTURES}; share: matrix products alone, net of start-up)",
        rows,
    )
    if not htk_peer.available():
        print("\nHTK is not on the PATH, so it is not timed.")
        return ours
    htk = htk_peer.Htk("htk", manifest, model)
    theirs = htk_costs(htk, repeats)
    their_start = htk_costs(htk_peer.Htk("htk-one", manifest.take(np.arange(1)), model), 1)
    rows = [["command", "HTK s", "whole command", "net of start-up"]]
    for name, (whole, net) in TARGETS.items():
        ratio = (theirs[name].seconds - their_start[name].seconds) / (
            ours[name].seconds - start[name].seconds
        )
        whole = verdict(theirs[name].seconds / ours[name].seconds, whole)
        rows.append(
            [name, f"{theirs[name].seconds:.2f}", whole, verdict(ratio, net) if net else f"{ratio:.1f}x"]
        )
    show("Beside HCopy, HERest and HVite", rows)
    scores, found = emotk.decode(model, "all.h5"), htk.decisions()
    same = sum(
        found.get(name) == label for name, label in zip(scores.utterances.ids, scores.predicted, strict=True)
    )
    print(f"HVite and emo-decode agree on {same} of {len(scores)} utterances.")
    return ours


def libraries(manifest, features, model, ours):
    """The libraries run in this process, after a first call, so their start-up is not counted."""
    import librosa
    from hmmlearn.hmm import GMMHMM

    def mfcc(path):
        samples, rate = soundfile.read(path, dtype="float32")
        c = librosa.feature.mfcc(
            y=samples, sr=rate, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=26
        )
        return np.vstack(
            [c, *(librosa.feature.delta(c, width=5, order=n, mode="nearest") for n in (1, 2))]
        ).shape

    mfcc(manifest["path"][0])
    theirs = call(lambda: list(map_shards(mfcc, manifest["path"], CORES))).seconds
    rows = [["work", "peer s", "emotk s", "ratio"]]
    rows.append(
        [
            "MFCC, librosa",
            f"{theirs:.1f}",
            f"{ours['emo-featx'].seconds:.2f}",
            f"{theirs / ours['emo-featx'].seconds:.0f}x",
        ]
    )

    some = manifest.take(np.arange(0, len(manifest), max(1, len(manifest) // 40)))
    for kind in "PYIN", "PITCH":
        emotk.extract(some.take(np.arange(1)), kind)
    theirs, tracker = (
        call(lambda k=kind: emotk.extract(some, k, jobs=1)).seconds for kind in ("PYIN", "PITCH")
    )
    rows.append(
        [
            f"pitch of {len(some)} files on one core, pYIN",
            f"{theirs:.1f}",
            f"{tracker:.3f}",
            f"{theirs / tracker:.0f}x",
        ]
    )

    subset = features.take(np.flatnonzero(features.utterances["emotion"] == model.labels[0])[:300])
    start = emotk.reestimate(
        emotk.initialise(subset, states=4, background="none"), subset, mixtures=MIXTURES, passes=1
    )
    mixtures, scale = start.hmms.emission, start.branch.standardiser
    peer = GMMHMM(4, MIXTURES, n_iter=2, init_params="", implementation="scaling", tol=-np.inf)
    transitions = start.hmms.graphs[0].transitions
    peer.startprob_, peer.transmat_ = np.eye(4)[0], transitions / transitions.sum(axis=1, keepdims=True)
    peer.weights_, peer.means_, peer.covars_ = mixtures.weights, mixtures.means, mixtures.variances
    peer._init = lambda *_: None  # it would run k-means even though every parameter is given
    frames = (np.concatenate(list(subset.stream())) - scale.mean) / scale.deviation
    theirs = call(lambda: peer.fit(frames, subset.stream().lengths)).seconds
    training = call(lambda: emotk.reestimate(start, subset, passes=2, jobs=1)).seconds
    rows.append(
        [
            f"2 passes on {len(subset)} files on one core, hmmlearn",
            f"{theirs:.1f}",
            f"{training:.3f}",
            f"{theirs / training:.0f}x",
        ]
    )
    show("Beside libraries", rows)


def interfaces(manifest, features, model, repeats):
    Path("bare.py").write_text(BARE)
    run([sys.executable, "bare.py"])
    one, many = manifest["path"][0], 3 * repeats
    work = {
        "emo-decode --help (target 0.15)": (lambda: run(["emo-decode", "--help"]), many),
        "a bare process that calls one cached kernel": (lambda: run([sys.executable, "bare.py"]), many),
        "emo-decode MODEL one.wav (target: bare + 0.25)": (lambda: run(["emo-decode", "hmm.h5", one]), many),
        "emotk.decode(model, one.wav)": (lambda: call(lambda: emotk.decode(model, one)), many),
        "emotk.extract(all)": (lambda: call(lambda: emotk.extract(manifest)), repeats),
        "emotk.decode(model, all features)": (lambda: call(lambda: emotk.decode(model, features)), repeats),
        "emo-decode MODEL all.csv": (lambda: fresh("emo-decode hmm.h5 all.csv"), repeats),
        "emo-featx all.csv | emo-decode MODEL -": (
            lambda: fresh("emo-featx all.csv | emo-decode hmm.h5 -"),
            repeats,
        ),
        "emo-featx all.csv --kind PITCH": (lambda: fresh("emo-featx all.csv --kind PITCH"), repeats),
        "emo-select all.h5 --fold 0/5 --invert": (
            lambda: fresh("emo-select all.h5 --fold 0/5 --invert"),
            repeats,
        ),
        "emo-norm all.h5 --by speaker": (lambda: fresh("emo-norm all.h5 --by speaker"), repeats),
        "emo-hinit all.h5": (lambda: fresh("emo-hinit all.h5"), repeats),
    }
    costs = {name: median(*job) for name, job in work.items()}
    rows = (
        [name, f"{c.seconds:.3f}", f"{c.megabytes:.0f}" if c.megabytes else ""] for name, c in costs.items()
    )
    show("Other ways in", [["work", "s", "MB"], *rows])


def trained_model(manifest):
    """Writes hmm.h5, and the first recording's manifest and features."""
    emotk.save(manifest.take(np.arange(1)), "one.csv")
    run("emo-featx one.csv -o one.h5")
    run(
        f"emo-hinit all.h5 --states {STATES} --background required"
        f"| emo-herest - all.h5 --mixtures {MIXTURES} --passes 2 -o hmm.h5"
    )
    return emotk.load("hmm.h5")


def main(manifest, peak, repeats):
    model, features = trained_model(manifest), emotk.load("all.h5")
    ours = commands(manifest, model, features.stream().lengths.sum(), peak, repeats)
    libraries(manifest, features, model, ours)
    interfaces(manifest, features, model, repeats)
