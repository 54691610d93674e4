"""The GMM-HMM commands beside HTK, with kernels for this processor and with kernels for AVX2 alone."""

import os
from unittest import mock

from emotk.compute.lanes import FEATURES
from tests.benchmarks import gmm_hmm, htk_peer
from tests.benchmarks.timing import show, verdict

HASWELL = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def main(manifest, peak, repeats):
    if "+avx512f" not in FEATURES:
        print("\nThis processor lacks AVX-512, so the suite gmm_hmm already times its only kernels.")
        return
    model = gmm_hmm.trained_model(manifest)
    wide = gmm_hmm.emotk_costs("all", repeats)
    with mock.patch.dict(os.environ, HASWELL):
        narrow = gmm_hmm.emotk_costs("all", repeats)
    header = ["command", "AVX-512 s", "MB", "AVX2 s"]
    rows = {
        name: [name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}", f"{narrow[name].seconds:.2f}"]
        for name, cost in wide.items()
    }
    if htk_peer.available():
        header += ["HTK s", "ratio, AVX-512", "ratio, AVX2"]
        for name, cost in gmm_hmm.htk_costs(htk_peer.Htk("htk", manifest, model), 1).items():
            target, _ = gmm_hmm.TARGETS[name]
            rows[name] += [
                f"{cost.seconds:.2f}",
                verdict(cost.seconds / wide[name].seconds, target),
                f"{cost.seconds / narrow[name].seconds:.1f}x",
            ]
    else:
        print("\nHTK is not on the PATH, so it is not timed.")
    show("Whole commands; HTK runs once", [header, *rows.values()])
