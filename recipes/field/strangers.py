"""How --false-accept holds with few speakers: a Markdown table over random sets of them. The rest are strangers.

python strangers.py train.csv test.csv --enrolled 4 --sets 20
"""

import argparse

import numpy as np

import emotk
from emotk import defaults

STATED_RATE = 0.05


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--enrolled", type=int, default=4, help="speakers in each set")
    parser.add_argument("--sets", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    train = emotk.extract(arguments.train, defaults.SPEAKER_KIND, augment=defaults.SPEAKER_COPIES)
    test = emotk.extract(arguments.test, defaults.SPEAKER_KIND)
    speakers, rng = sorted(set(train.utterances["speaker"])), np.random.default_rng(arguments.seed)
    print("| Enrolled | False accepts % | False rejects % |\n|---|---|---|")
    rates = []
    for _ in range(arguments.sets):
        enrolled = ",".join(sorted(rng.choice(speakers, arguments.enrolled, replace=False)))
        cascade = emotk.train_cascade(emotk.select(train, f"speaker={enrolled}"))
        found = emotk.evaluate(emotk.identify(cascade, test, false_accept=STATED_RATE)).detection
        rates.append([found.false_accept, found.false_reject])
        women = len(set(cascade.options["speaker"][cascade.options.get("gender") == "female"]))
        print_row(f"{enrolled} ({women} female)", rates[-1])
    print_row("Mean", np.mean(rates, axis=0))
    print_row("Worst", np.max(rates, axis=0))


def print_row(name: str, rates: list[float]) -> None:
    print(f"| {name} | {100 * rates[0]:.1f} | {100 * rates[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
