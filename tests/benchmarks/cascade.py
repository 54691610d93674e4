"""Speaker identification: ergodic training and routed scoring beside HTK, and both systems at full size."""

from dataclasses import replace

import numpy as np

import emotk
from emotk import defaults
from tests.benchmarks import htk_peer
from tests.benchmarks.timing import call, median, run, show, verdict

PASSES = 10
PAPER = {
    "kind": "MFCC_D",
    "config": htk_peer.CONFIG + "TARGETKIND = MFCC_D\nTARGETRATE = 70000\nWINDOWSIZE = 160000\nNUMCEPS = 8\n",
}


def ergodic(manifest, repeats):
    run(f"emo-featx all.csv --kind {defaults.PAPER_KIND} -o paper.h5")
    run(
        "emo-hinit paper.h5 --states 9 --topology ergodic --background none"
        "| emo-herest - paper.h5 --mixtures 4 --passes 1 -o ergodic.h5"
    )
    ours = median(
        lambda: run(f"exec emo-herest ergodic.h5 paper.h5 --passes {PASSES} -o out"), repeats
    ).seconds
    row = [f"{ours:.2f}", "", ""]
    if htk_peer.available():
        htk = htk_peer.Htk("htk-ergodic", manifest, emotk.load("ergodic.h5"), **PAPER)
        htk.copy()
        theirs = htk.train(PASSES).seconds
        row[1:] = f"{theirs:.1f}", verdict(theirs / ours, 8)
    show(f"{PASSES} passes of 9 ergodic states x 4 on 16 dims", [["emo-herest s", "HERest s", "ratio"], row])


def whole(title, manifest, system):
    for half, name in enumerate(["train", "test"]):
        run(f"emo-select {manifest} --group text --block {half}/2 -o {name}.csv")
    costs = {
        "train": run(f"exec spk-cascade train train.csv --system {system} -o speakers.h5"),
        "identify": run("exec spk-cascade identify speakers.h5 test.csv -o found.csv"),
    }
    show(
        title,
        [
            ["from audio", "s", "MB"],
            *([n, f"{c.seconds:.1f}", f"{c.megabytes:.0f}"] for n, c in costs.items()),
        ],
    )


def routed():
    """The last stage alone, on features: each utterance against the 25 speakers of its gender and emotion."""
    stage, found, test = emotk.load("speakers.h5").stages[-1], emotk.load("found.csv"), emotk.load("test.csv")
    paths, copying, theirs, ours, same = found.keys(["predicted_gender", "predicted_emotion"]), 0, 0, 0, 0
    for number, (_, model) in enumerate(stage.routes):
        if not len(rows := np.flatnonzero(paths == model.labels[0].rpartition("/")[0])):
            continue
        model = replace(model, by=("speaker",), labels=tuple(label.split("/")[-1] for label in model.labels))
        htk = htk_peer.Htk(f"htk-route{number}", test.take(rows), model, **PAPER)
        copying += htk.copy().seconds
        theirs += htk.decode().seconds
        features = emotk.extract(test.take(rows), defaults.PAPER_KIND)
        ours += call(lambda m=model, f=features: emotk.decode(m, f)).seconds
        decisions = htk.decisions()
        same += sum(
            decisions[name] == own
            for name, own in zip(found.ids[rows], found["predicted"][rows], strict=True)
        )
    rows = [
        ["emotk.decode s", "HVite s", "ratio", "HCopy s"],
        [f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x", f"{copying:.1f}"],
    ]
    show("The routed speaker models alone", rows)
    print(f"HVite and spk-cascade agree on {same} of {len(test)} speakers.")


def main(manifest, peak, repeats):
    ergodic(manifest, repeats)
    whole("The default system (target on CREMA-D: 60 s in all)", "all.csv", "default")
    run("emo-synth csd --speakers 50 --emotions 6 --texts 8 --takes 9 --seconds 2.5 -o csd.csv")
    whole(
        "The paper's system on 21,600 synthetic utterances (target: 300 s in all, 2000 MB)",
        "csd.csv",
        "paper",
    )
    if htk_peer.available():
        routed()
