"""The GPU's path against the CPU's: on the emulator, or with --gpu on a real one. It needs no audio."""

import ctypes
import logging
import shutil
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import emotk
from emotk.dbn import device as devices
from emotk.dbn.backprop import Backpropagation
from emotk.dbn.device import SAMPLED, SgdSettings, open_device
from emotk.dbn.network import sweep
from emotk.dbn.rbm import ContrastiveDivergence, Rbm
from emotk.dbn.windows import spans
from tests.emulator import KERNELS, NAMES, Emulator
from tests.test_dbn import random_layers, random_windows

PACE = SgdSettings(0.01, 0.9, 0.01)
# Frames, minibatch, dims, context and layers.
SHAPES = [
    (5, 7, 1, 1, [1, 2]),
    (100, 9, 3, 5, [37, 5]),
    (128, 128, 39, 3, [70, 16]),
    (700, 128, 17, 7, [257, 33, 19]),
]


@pytest.fixture(scope="module")
def emulator(request, tmp_path_factory):
    if request.config.getoption("gpu"):
        yield None
        return
    if not shutil.which("g++") or sys.platform != "linux":
        pytest.skip("needs g++ on Linux")
    made = Emulator(tmp_path_factory.mktemp("emulator"))
    with pytest.MonkeyPatch.context() as patch:
        for name, module in made.modules().items():
            patch.setitem(sys.modules, name, module)
        blas = import_module("emotk.dbn.cuda.blas")
        patch.setattr(blas, "ctypes", SimpleNamespace(CDLL=made.cublas, c_char_p=None))
        yield made
    devices._gpu.cache_clear()


@pytest.fixture(params=["float32", "tensor cores"])
def tolerance(request, emulator):
    """Of a difference's norm, relative to the whole."""
    rounding = request.param != "float32"
    if emulator:
        emulator.round_to_tf32(rounding)
    elif not rounding:
        pytest.skip("a real GPU always rounds")
    return 1e-2 if rounding else 1e-5


def assert_close(found, expected, tolerance):
    assert np.linalg.norm(np.subtract(found, expected)) <= tolerance * np.linalg.norm(expected)


def on_both(work):
    return (work(open_device(name, 1)) for name in ("cuda", "cpu"))


def placed(windows, device):
    return windows._replace(frames=device.put(windows.frames))


@pytest.mark.skipif(sys.platform != "linux", reason="NVRTC is installed on Linux")
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_kernel_compiles_with_nvrtc(architecture):
    folder = Path(import_module("nvidia.cuda_nvrtc").__path__[0], "lib")
    ctypes.CDLL(next(folder.glob("libnvrtc-builtins.so.*")))
    nvrtc, program, size = ctypes.CDLL(folder / "libnvrtc.so.12"), ctypes.c_void_p(), ctypes.c_size_t()
    assert not nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), KERNELS.read_bytes(), b"kernels.cu", 0, None, None
    )
    options = (ctypes.c_char_p * 2)(b"--std=c++17", f"--gpu-architecture={architecture}".encode())
    status, log = nvrtc.nvrtcCompileProgram(program, 2, options), ctypes.create_string_buffer(1 << 20)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.value.decode()) == (0, "")
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetCUBIN(program, binary := ctypes.create_string_buffer(size.value))
    assert len(NAMES) == 9 and all(f".text.{name}\0".encode() in binary.raw for name in NAMES)


def test_both_devices_draw_the_same_samples(emulator):
    def draw(device):
        out, sample = device.matrix(201, 128), device.matrix(201, 128)
        bias, places = device.put(np.zeros(201, np.float32)), device.put(np.array([[0, 0, 0, 3**39]]))
        device.multiply(device.matrix(201, 3), device.matrix(3, 128), out, SAMPLED, bias, sample, places)
        return device.get(sample)

    found, expected = on_both(draw)
    assert_array_equal(found, expected)
    assert 0.48 < found.mean() < 0.52


@pytest.mark.parametrize(("count", "batch", "dims", "context", "sizes"), SHAPES)
def test_scoring_and_fine_tuning_match_the_cpu(tolerance, count, batch, dims, context, sizes):
    rng = np.random.default_rng(0)
    windows = random_windows(rng, [2, 0, count - 2], dims, context)
    layers, centres = random_layers(rng, [windows.width, *sizes]), rng.permutation(count)

    def work(device):
        scores = sweep(device, placed(windows, device), [own.put(device) for own in layers], softmax=True)
        trainer = Backpropagation(
            device, placed(windows, device), layers, [own.zeros() for own in layers], batch
        )
        losses = [trainer.epoch(centres, centres % sizes[-1], spans(count, batch), PACE) for _ in range(2)]
        return (
            scores,
            losses,
            *(part for own in trainer.layers + trainer.velocities for part in own.get(device)),
        )

    for found, expected in zip(*on_both(work), strict=True):
        assert_close(found, expected, tolerance)


@pytest.mark.parametrize("gaussian", [True, False])
@pytest.mark.parametrize(("count", "batch", "dims", "context", "sizes"), SHAPES)
def test_contrastive_divergence_matches_the_cpu(tolerance, gaussian, count, batch, dims, context, sizes):
    rng = np.random.default_rng(0)
    windows = random_windows(rng, [2, count - 2], dims, context)
    *below, top = random_layers(rng, [windows.width, *sizes])
    rbm, centres = Rbm(*top, rng.normal(size=top.weights.shape[1])), rng.permutation(count)

    def work(device):
        trainer = ContrastiveDivergence(
            device, placed(windows, device), below, rbm, rbm.zeros(), gaussian, batch
        )
        error = trainer.epoch(centres, spans(count, batch), PACE, np.random.default_rng(1))
        return error, *trainer.rbm.get(device), *trainer.velocity.get(device)

    for found, expected in zip(*on_both(work), strict=True):
        assert_close(found, expected, 5 * tolerance)  # rounding flips a few samples


@pytest.fixture(scope="module")
def data():
    rng, classes = np.random.default_rng(0), np.arange(120) % 3
    centres = rng.normal(0, 1, (3, 13))
    arrays = {
        f"u{n}": rng.normal(centres[own], 1, (rng.integers(20, 40), 13)) for n, own in enumerate(classes)
    }
    features = emotk.Features.of(arrays, emotion=classes, speaker=np.arange(120) % 4)
    return [emotk.select(features, "speaker=0", invert=invert) for invert in (True, False)]


def test_training_ends_alike_and_models_move_between_devices(tolerance, data, tmp_path, caplog):
    (train, valid), made = data, {}
    hmms = emotk.initialise(train, states=2)
    for name in "cpu", "cuda":
        dbn = emotk.pretrain(train, context=5, layers=[40, 24], gaussian_epochs=8, epochs=8, device=name)
        hybrid = emotk.finetune(hmms, train, valid=valid, dbn=dbn, rate=0.1, max_epochs=4, device=name)
        made[name] = [errors[-1] for errors in dbn.facts.values()], hybrid.facts["valid_uar"]
    assert_close(made["cuda"][0], made["cpu"][0], 0.02)
    assert made["cuda"][1] == pytest.approx(made["cpu"][1], abs=0.04) and made["cuda"][1] > 0.9

    emotk.save(hybrid, tmp_path / "hybrid.h5")
    hybrid = emotk.load(tmp_path / "hybrid.h5")
    with caplog.at_level(logging.INFO, "emotk"):
        assert_close(*(emotk.decode(hybrid, valid, device=name).fused for name in ("cuda", "cpu")), tolerance)
    assert f"scoring on {open_device('cuda', 1).name}" in caplog.text and "scoring on the CPU" in caplog.text
    assert (
        np.mean(np.equal(*(emotk.align(hybrid, valid, device=name).states for name in ("cuda", "cpu"))))
        > 0.98
    )


def test_frames_that_do_not_fit_stay_pinned_on_the_host(emulator, data, monkeypatch):
    def train():
        return emotk.pretrain(data[0], context=5, layers=[40, 24], device="cuda").rbms[-1].weights

    roomy, cuda = train(), sys.modules["cupy"].cuda
    pinned, pin = [], cuda.PinnedMemory
    monkeypatch.setattr(cuda, "PinnedMemory", lambda size, flags: pinned.append(size) or pin(size, flags))
    monkeypatch.setattr(cuda, "Device", lambda: SimpleNamespace(id=0, mem_info=(200_000, 200_000)))
    monkeypatch.setattr(
        sys.modules["cupy"], "get_default_memory_pool", lambda: SimpleNamespace(free_bytes=int)
    )
    assert_array_equal(train(), roomy)
    assert 4 * 13 * data[0].stream().lengths.sum() in pinned


def test_an_epoch_is_replays_with_no_copy_between_them(emulator, data):
    if not emulator:
        pytest.skip("the emulator keeps the record")
    train, valid = data
    emulator.events.clear()
    emotk.finetune(emotk.initialise(train), train, valid=valid, layers=[8], max_epochs=1, device="cuda")
    replays = [n for n, event in enumerate(emulator.events) if event == "replay"]
    assert len(replays) == train.stream().lengths.sum() // 128 - 1 == replays[-1] - replays[0] + 1


def test_without_cupy_the_error_says_what_to_install(sh):
    done = sh(
        "echo 'raise ImportError(\"no CuPy\")' > cupy.py; PYTHONPATH=. emo-rbmtrain $TOY/all.h5 --device cuda -o x",
        2,
    )
    assert "no CuPy" in done.stderr and "[cuda12]" in done.stderr
