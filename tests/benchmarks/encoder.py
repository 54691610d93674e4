"""Whisper-small's middle layer, in whole commands and from Python, beside the ordinary call of transformers.

EMODB may name EmoDB's folder, and BEFORE a checkout of release 0.1.0. The peers need the extra `encoders`.
"""

import os
import shlex
import statistics
from functools import partial
from importlib.util import find_spec

import numpy as np
import soundfile

import emotk
from tests.benchmarks.timing import CORES, call, median, run, show, verdict

NAME, LAYER, RATE = "openai/whisper-small", 6, 16000
CLIPS = 535  # as many as EmoDB has
PADDED_CLIPS = 8  # each costs the same, so a few are timed
LONG = 300  # s

# A title, a command, and the speed-up that it should show. Each release decodes with a model that it trained.
DECODE_ALL = "decode all files"
COMMANDS = [
    ("features of all files", "{bin}emo-featx clips.csv {encoder} -o {release}-features.h5", 1.8),
    (DECODE_ALL, "{bin}emo-decode {release}.h5 clips.csv", 1.8),
    ("decode one file", "{bin}emo-decode {release}.h5 {clip}", 3),
    ("decode one file from a pipe", "cat {clip} | {bin}emo-decode {release}.h5 -", 3),
    (f"decode one file of {LONG} s", "{bin}emo-decode {release}.h5 long.wav", 1.8),
]


def time_commands(release, folder, clip, repeats):
    """The cost of each command by its title. `folder` holds the commands; blank means those on the PATH."""
    words = {"bin": folder, "release": release, "clip": shlex.quote(clip)}
    words["encoder"] = f"--encoder {NAME} --layer {LAYER}"
    run("{bin}emo-train few.csv {encoder} -o {release}.h5".format(**words))
    run("{bin}emo-decode {release}.h5 {clip}".format(**words))  # so that its kernels are compiled
    return {title: median(partial(run, command.format(**words)), repeats) for title, command, _ in COMMANDS}


def padded_call(clips):
    """Seconds for a clip through the whole encoder, padded to 30 s, on all cores and without the loading."""
    import torch
    import transformers

    torch.set_num_threads(CORES)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(NAME)
    encoder = transformers.WhisperModel.from_pretrained(NAME).encoder

    def encode(clip):
        inputs = extractor(clip, sampling_rate=RATE, return_tensors="pt").input_features
        with torch.inference_mode():
            return encoder(inputs, output_hidden_states=True).hidden_states[LAYER]

    return statistics.median(call(partial(encode, clip)).seconds for clip in clips[:PADDED_CLIPS])


def main(manifest, peak, repeats):
    if emodb := os.environ.get("EMODB"):
        manifest = emotk.prepare("emodb", emodb)
    manifest = manifest.take(np.arange(min(CLIPS, len(manifest))))
    emotk.save(manifest, "clips.csv")
    emotk.save(manifest.take(np.arange(0, len(manifest), 5)), "few.csv")
    clips = [soundfile.read(path, dtype="float32")[0] for path in manifest["path"]]
    soundfile.write("long.wav", np.resize(np.concatenate(clips), LONG * RATE), RATE)

    ours = time_commands("now", "", manifest["path"][0], repeats)
    before = {}
    if checkout := os.environ.get("BEFORE"):
        before = time_commands("before", shlex.quote(f"{checkout}/bin/"), manifest["path"][0], repeats)
    rows = [["", "s", "MB", "0.1.0 s", "0.1.0 MB", "ratio"]]
    for title, _, target in COMMANDS:
        cost, comparison = ours[title], ["", "", ""]
        if old := before.get(title):
            comparison = [
                f"{old.seconds:.2f}",
                f"{old.megabytes:.0f}",
                verdict(old.seconds / cost.seconds, target),
            ]
        rows.append([title, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}", *comparison])
    minutes = sum(map(len, clips)) / RATE / 60
    show(f"Layer {LAYER} of {NAME} on {len(clips)} files, {minutes:.1f} min (target: 700 MB)", rows)

    predict = partial(emotk.load("now.h5").predict, clips[0], RATE)
    predict()
    per_clip = ours[DECODE_ALL].seconds / len(clips)
    rows = [["", "ms a clip", "ratio"], ["emo-decode of all files", f"{1000 * per_clip:.1f}", ""]]
    rows.append(
        ["model.predict, loaded", f"{1000 * median(partial(call, predict), repeats).seconds:.1f}", ""]
    )
    if find_spec("transformers"):
        padded = padded_call(clips)
        rows.append(["transformers, padded", f"{1000 * padded:.1f}", verdict(padded / per_clip, 30)])
    show("Beside the ordinary call of transformers", rows)
