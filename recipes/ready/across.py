"""Models on corpora that they never heard, deciding among the classes that both have.

    python across.py --models ready ready-lite --corpora emovo.csv ased.csv

A cell has the UAR in %, and in brackets the expected calibration error.
"""

import argparse
from pathlib import Path

import emotk


def measure(name: str, manifest: Path, norm: str | None) -> emotk.Results:
    model, corpus = emotk.load(name), emotk.load(manifest)
    shared = sorted(set(model.labels) & set(corpus["emotion"]))
    corpus = emotk.select(corpus, f"emotion={','.join(shared)}")
    return emotk.evaluate(emotk.decode(model, corpus, classes=shared, norm=norm))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", nargs="+", required=True)
    parser.add_argument("--corpora", nargs="+", type=Path, required=True)
    arguments = parser.parse_args()
    print("| Model |", " | ".join(path.stem for path in arguments.corpora), "| Mean |")
    print("|---" * (len(arguments.corpora) + 2) + "|")
    for name in arguments.models:
        for norm in None, "speaker":
            results = [measure(name, manifest, norm) for manifest in arguments.corpora]
            cells = " | ".join(f"{100 * each.uar:.1f} ({each.ece:.2f})" for each in results)
            mean = 100 * sum(each.uar for each in results) / len(results)
            print(f"| {name}{' --norm speaker' if norm else ''} | {cells} | {mean:.1f} |", flush=True)


if __name__ == "__main__":
    main()
