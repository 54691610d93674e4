"""One band of a default cascade inside its HDF5 file."""

import h5py
import numpy as np

from emotk.formats import container
from emotk.systems.cascade.band import Band, Calibration, Typical, Voices
from emotk.systems.cascade.embedding import Aligner, Embedder
from emotk.systems.gmm_hmm.parts import read_ubm, write_mixtures

_LEAST = 1e-12


def write_band(group: h5py.Group, band: Band) -> None:
    embedder = band.embedder
    group.attrs.update(
        typical_strength=band.typical.strength,
        typical_segments=band.typical.segments,
        **band.calibration._asdict(),
    )
    group.update(
        basis=embedder.basis,
        centre=embedder.centre,
        nuisance=embedder.nuisance,
        damping=embedder.damping,
        emotion_shifts=band.emotion_shifts,
        **band.voices._asdict(),
    )
    for number, aligner in enumerate(embedder.aligners):
        place = group.create_group(f"aligners/{number}")
        place.attrs["mean_subtracted"] = aligner.mean_subtracted
        place.update(means=aligner.means, deviations=aligner.deviations)
        write_mixtures(place.create_group("ubm"), aligner.ubm)


def read_band(group: h5py.Group, options: int) -> Band:
    embedder = _read_embedder(group)
    shifts = _floats(group, "emotion_shifts", None, len(embedder.centre))
    voices = Voices(
        _floats(group, "directions", options, len(embedder.centre)),
        _floats(group, "strengths", options),
        _floats(group, "isolation", options),
        _floats(group, "emotion_biases", options),
        container.numbers(group, "emotion_rows", options, dtype=np.int64),
    )
    if voices.emotion_rows.min() < 0 or voices.emotion_rows.max() >= len(shifts):
        raise ValueError("its options do not fit its emotions")
    calibration = Calibration(*(container.number_attribute(group, name) for name in Calibration._fields))
    spread = calibration.stranger_tail - calibration.stranger_median
    if min(calibration.speaker_scale, calibration.most_colouring, spread) < _LEAST:
        raise ValueError("its calibration is impossible")
    return Band(
        embedder,
        shifts,
        Typical(*(container.number_attribute(group, f"typical_{name}", _LEAST) for name in Typical._fields)),
        voices,
        calibration,
    )


def _read_embedder(group: h5py.Group) -> Embedder:
    basis = _floats(group, "basis", None, None)
    aligners = tuple(_read_aligner(place, basis.shape[1]) for place in container.numbered(group, "aligners"))
    size = sum(aligner.size for aligner in aligners)
    nuisance = _floats(group, "nuisance", None, size)
    return Embedder(
        basis, aligners, _floats(group, "centre", size), nuisance, _floats(group, "damping", len(nuisance))
    )


def _read_aligner(group: h5py.Group, cepstra: int) -> Aligner:
    ubm = read_ubm(group["ubm"], min(cepstra, len(container.dataset(group, "ubm/centre", None))))
    shape = ubm.weights.size, cepstra
    return Aligner(
        ubm,
        container.flag_attribute(group, "mean_subtracted"),
        _floats(group, "means", *shape),
        container.positive(group, "deviations", *shape).astype(np.float32),
    )


def _floats(group: h5py.Group, name: str, *shape: int | None) -> np.ndarray:
    return container.numbers(group, name, *shape, dtype=np.float32)
