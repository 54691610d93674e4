"""The peer for speakers: Resemblyzer's pretrained encoder, under a linear discriminant of the training clips.

python resemblyzer_peer.py train train.csv peer.npz
python resemblyzer_peer.py identify peer.npz test.csv predictions.csv
"""

import argparse
from pathlib import Path

import numpy as np
from conditions import read_clip
from resemblyzer import VoiceEncoder, preprocess_wav
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import emotk


def embed(manifest: emotk.Utterances) -> np.ndarray:
    encoder = VoiceEncoder("cpu", verbose=False)
    return np.array([encoder.embed_utterance(preprocess_wav(read_clip(path))) for path in manifest["path"]])


def train(manifest: Path, model: Path) -> None:
    clips = emotk.load(manifest)
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    lda.fit(embed(clips), clips["speaker"].astype(str))
    np.savez(model, speakers=lda.classes_, weights=lda.coef_, biases=lda.intercept_)


def identify(model: Path, manifest: Path, predictions: Path, clips: int) -> None:
    everything, lda = emotk.load(manifest), np.load(model)
    chosen = everything.take(np.sort(np.random.default_rng(0).permutation(len(everything))[:clips]))
    probabilities = softmax(embed(chosen) @ lda["weights"].T + lda["biases"], axis=1)
    columns = {
        "id": chosen.ids,
        "status": ["ok"] * len(chosen),
        "predicted": lda["speakers"][probabilities.argmax(axis=1)],
        "confidence": probabilities.max(axis=1).round(6),
        "reference": chosen["speaker"],
    }
    emotk.save(emotk.Utterances.of(columns), predictions)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=("train", "identify"))
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument(
        "--clips", type=int, help="identify only so many, which are the same in every condition"
    )
    arguments = parser.parse_args()
    if arguments.job == "train":
        train(*arguments.files)
    else:
        identify(*arguments.files, arguments.clips)


if __name__ == "__main__":
    main()
