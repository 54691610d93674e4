"""Diarising and labelling a call, an hour and ten hours, beside Silero VAD with Resemblyzer if they are installed."""

import sys
from importlib.util import find_spec
from pathlib import Path

import soundfile

import emotk
from tests.benchmarks.files import RATE, speech
from tests.benchmarks.timing import call, median, run, show, verdict

PEER = Path(__file__).parents[2] / "recipes/calls/peer.py"
CALL, HOUR, HOURS = 90, 3600, 10
LABEL = "exec emo-decode ready-lite {} --timeline --speakers auto"


def main(manifest, peak, repeats, hour=HOUR):
    samples = speech(manifest, hour)
    soundfile.write("call.wav", speech(manifest, CALL), RATE)
    soundfile.write("hour.wav", samples, RATE)
    with soundfile.SoundFile("hours.wav", "w", RATE, 1) as file:
        for _ in range(HOURS):
            file.write(samples)
    del samples
    ways = {
        "a call, spk-cascade diarise": lambda: run("exec spk-cascade diarise call.wav"),
        "a call, emotk.diarise": lambda: call(lambda: emotk.diarise("call.wav")),
        "an hour, spk-cascade diarise": lambda: run("exec spk-cascade diarise hour.wav"),
        "an hour, piped into emo-decode": lambda: run(
            "spk-cascade diarise hour.wav | emo-decode ready-lite -"
        ),
        "an hour, --timeline --speakers": lambda: run(LABEL.format("hour.wav")),
    }
    emotk.diarise("call.wav")
    costs = {name: median(way, repeats) for name, way in ways.items()}
    one = costs["an hour, --timeline --speakers"]
    costs["ten hours, --timeline --speakers"] = ten = run(LABEL.format("hours.wav"))
    Path("hours.wav").unlink()
    rows = [[name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"] for name, cost in costs.items()]
    show("Diarisation (target for an hour with labels: 15 s and 500 MB)", [["", "s", "MB"], *rows])
    print(f"Ten hours take {ten.seconds / one.seconds:.1f} times as long as one (target: at most 11).")
    if find_spec("resemblyzer") and find_spec("silero_vad"):
        peer = run([sys.executable, PEER, "hour.wav"])
        print(
            f"The peer diarises the hour, without labels, in {peer.seconds:.1f} s and {peer.megabytes:.0f} MB: "
            f"{verdict(peer.seconds / one.seconds, 3)}."
        )
