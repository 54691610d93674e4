"""Diarise sets of calls with emotk and with the peer, and print a table of both.

    python compare.py calls/emovo.csv calls/ased.csv [--no-peer]

In each cell, the peer has whichever of its settings does best on those very calls. Its embeddings are kept beside them.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import peer

import emotk

COLLAR = 0.25  # s, as is usual for the diarisation error rate
HEADER = "calls", "system", "2, stated", "more, stated", "all, auto", "DER, auto", "number right"

Diariser = Callable[[str, int | None], emotk.Utterances]


def ours(path: str, speakers: int | None) -> emotk.Utterances:
    return emotk.diarise(path, speakers=speakers or "auto")


def peer_with(setting: peer.Setting) -> Diariser:
    def diarise(path: str, speakers: int | None) -> emotk.Utterances:
        stored = Path(path).with_suffix(".peer.npz")
        if not stored.exists() or stored.stat().st_mtime < Path(path).stat().st_mtime:
            np.savez(stored, *peer.embed(path))
        with np.load(stored) as arrays:
            starts, ends, labels = zip(
                *peer.turns(peer.Embedded(*arrays.values()), speakers, setting), strict=True
            )
        return emotk.Utterances.of(
            {"path": [path] * len(starts), "start": starts, "end": ends, "speaker": labels}
        )

    return diarise


def speaker_counts(reference: emotk.Utterances) -> dict[str, int]:
    paths = reference["path"]
    return {path: len(set(reference["speaker"][paths == path])) for path in sorted(set(paths))}


def stated(diarise: Diariser, reference: emotk.Utterances) -> list[float]:
    """The share of speech time that is right in the calls of two speakers, and in those of more."""
    paths, counts = reference["path"], speaker_counts(reference)
    figures = []
    for wanted in {2}, {3, 4}:
        chosen = [path for path in counts if counts[path] in wanted]
        turns = [diarise(path, counts[path]) for path in chosen]
        figures.append(
            emotk.evaluate_by_time(turns, reference.take(np.isin(paths, chosen))).speakers.accuracy
        )
    return figures


def estimated(diarise: Diariser, reference: emotk.Utterances) -> list[float]:
    """The share of speech time that is right, the diarisation error rate, and the share of calls counted rightly."""
    turns = emotk.Utterances.concatenate([diarise(path, None) for path in sorted(set(reference["path"]))])
    results = emotk.evaluate_by_time(turns, reference)
    der = emotk.evaluate_by_time(turns, reference, collar=COLLAR).speakers.der
    return [results.speakers.accuracy, der, results.counted_right / len(results.speakers_by_recording)]


def peer_at_its_best(reference: emotk.Utterances) -> list[float]:
    shares = np.max([stated(peer_with(setting), reference) for setting in peer.STATED], axis=0)
    right, der, counted = np.transpose(
        [estimated(peer_with(setting), reference) for setting in peer.ESTIMATED]
    )
    return [*shares, right.max(), der.min(), counted.max()]


def show(*cells: str | float) -> None:
    print(
        "|",
        " | ".join(cell if isinstance(cell, str) else f"{100 * cell:.1f}" for cell in cells),
        "|",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("references", nargs="+", type=Path)
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    show(*HEADER)
    show(*["---"] * len(HEADER))
    for path in arguments.references:
        reference = emotk.load(path)
        show(path.stem, "emotk", *stated(ours, reference), *estimated(ours, reference))
        if not arguments.no_peer:
            show(path.stem, "peer", *peer_at_its_best(reference))


if __name__ == "__main__":
    main()
