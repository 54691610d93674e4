"""HTK doing emotk's work: the same audio, model and labels, as one process on each core."""

import shutil
from dataclasses import replace
from pathlib import Path

from emotk.formats.htk.parameters import htk_kind, parameter_bytes
from emotk.systems.gmm_hmm.mmf import mmf_text
from tests.benchmarks.timing import CORES, Cost, run

CONFIG = """SOURCEFORMAT = WAV
TARGETKIND = MFCC_E_D_A
TARGETRATE = 100000
WINDOWSIZE = 250000
NUMCHANS = 26
SAVEWITHCRC = F
"""


def available():
    return all(map(shutil.which, ["HCopy", "HERest", "HVite", "HParse"]))


class Htk:
    def __init__(self, folder, manifest, model, config=CONFIG, kind="MFCC_E_D_A"):
        self.folder = Path(folder).absolute()
        for name in "mfc", "new":
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.parts = range(min(CORES, len(manifest)))
        targets = [f"{self.folder}/mfc/{name}.mfc" for name in manifest.ids]
        pairs = [f'"{path}" "{target}"' for path, target in zip(manifest["path"], targets, strict=True)]
        bg = ["bg"] * bool(model.hmms.background)
        names = [*model.labels, *bg]
        entries = zip(manifest.ids, manifest.keys(model.by), strict=True)
        hmms, scale = model.gaussian_hmms, model.branch.standardiser
        texts = {
            "config": [config],
            "models": names,
            "dictionary": sorted(f"{name} {name}" for name in names),
            "grammar": ["(", *bg, "(", " | ".join(model.labels), ")", *bg, ")"],
            "labels.mlf": [
                "#!MLF!#",
                *(x for n, own in entries for x in (f'"*/{n}.lab"', *bg, own, *bg, ".")),
            ],
            "model.mmf": [
                mmf_text(
                    replace(hmms, emission=hmms.emission.rescaled(scale.mean, scale.deviation)), names, kind
                )
            ],
            **{f"copy{part}.scp": pairs[part :: len(self.parts)] for part in self.parts},
            **{f"data{part}.scp": targets[part :: len(self.parts)] for part in self.parts},
        }
        for name, lines in texts.items():
            (self.folder / name).write_text("\n".join(lines) + "\n")
        self._once("HParse grammar network")

    def _once(self, command):
        return run(f"cd '{self.folder}' && exec {command}")

    def _each(self, command):
        return run(
            *(f"cd '{self.folder}' && exec {command.format(p=part, q=part + 1)}" for part in self.parts)
        )

    def copy(self):
        return self._each("HCopy -C config -S copy{p}.scp")

    def take_features(self, features):
        for name, frames in zip(features.utterances.ids, features.stream(), strict=True):
            data = parameter_bytes(frames, htk_kind(features.stream().front_end), 10)
            (self.folder / f"mfc/{name}.mfc").write_bytes(data)

    def train(self, passes):
        seconds, model = 0, "model.mmf"
        for _ in range(passes):
            seconds += self._each(
                f"HERest -p {{q}} -I labels.mlf -S data{{p}}.scp -H {model} -M new models"
            ).seconds
            seconds += self._once(f"HERest -m 1 -p 0 -H {model} -M new models new/HER*.acc").seconds
            model = "new/model.mmf"
        return Cost(seconds)

    def align(self):
        return self._each(
            "HVite -a -f -I labels.mlf -S data{p}.scp -H model.mmf -i align{p}.mlf dictionary models"
        )

    def decode(self):
        return self._each("HVite -w network -S data{p}.scp -H model.mmf -i found{p}.mlf dictionary models")

    def decisions(self):
        import emotk

        found = {
            n: own
            for part in self.parts
            for n, own in emotk.read_mlf(self.folder / f"found{part}.mlf").items()
        }
        return {name: labels[len(labels) // 2].name for name, labels in found.items()}
