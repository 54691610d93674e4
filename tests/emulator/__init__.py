"""A stand-in for CuPy and cuBLAS, which runs the kernels' own source on the host.

It keeps CUDA's rules for graphs: captured work does not run, replays with the arguments that it had, and allows
no allocation or copy meanwhile. It shows that the logic is right, and says nothing about a real GPU's speed.
"""

import ctypes
import re
import subprocess
import threading
from ctypes import c_float, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from types import SimpleNamespace as Space

import numpy as np

KERNELS = Path(__file__).parents[2] / "emotk/dbn/cuda/kernels.cu"
NAMES = re.findall(r"__global__ void (\w+)", KERNELS.read_text())


class Array(np.ndarray):
    @property
    def data(self):
        return Space(ptr=self.ctypes.data)


class Pinned(bytearray):
    def __init__(self, size, flags):
        super().__init__(size)
        self.ptr = np.frombuffer(self, "u1").ctypes.data


class Emulator:
    def __init__(self, folder):
        source = f'#include "{Path(__file__).with_name("host.h")}"\n#include "{KERNELS}"\n'
        source += "".join(f"LAUNCHER({name})\n" for name in NAMES)
        command = (
            "g++ -std=c++17 -O3 -shared -fPIC -Wl,-Bsymbolic -xc++ - -o host.so"  # libc has a splice too
        )
        subprocess.run(command.split(), cwd=folder, input=source, text=True, check=True)
        self.library, self.local = ctypes.CDLL(folder / "host.so"), threading.local()
        self.free, self.events = 1 << 40, []
        self.blas_stream = self.workspace = None

    def round_to_tf32(self, rounding):
        ctypes.c_int.in_dll(self.library, "dropped_bits").value = 13 * rounding

    @property
    def stream(self):
        return getattr(self.local, "stream", Space(ptr=0, captured=None))

    def queue(self, work):
        work() if self.stream.captured is None else self.stream.captured.append(work)

    def outside_capture(self, event, function):
        def checked(*arguments):
            assert self.stream.captured is None, f"{event} during capture"
            self.events.append(event)
            return function(*arguments)

        return checked

    def kernel(self, name, grid, block, arguments):
        values = [np.array(np.uint64(x.data.ptr) if isinstance(x, Array) else x) for x in arguments]
        sizes = (c_size_t * len(values))(*(value.nbytes for value in values))

        def work():
            pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
            assert getattr(self.library, f"launch_{name}")(*grid, *block, pointers, sizes, len(values)), name

        self.queue(work)

    def modules(self):
        emulator = self

        class Stream:
            def __init__(self, non_blocking):
                self.ptr, self.captured = id(self), None

            def __enter__(self):
                emulator.local.stream = self
                return self

            def __exit__(self, *_):
                del emulator.local.stream

            def begin_capture(self):
                self.captured = []

            def end_capture(self):
                works, self.captured = self.captured, None
                return Space(launch=emulator.outside_capture("replay", lambda: [work() for work in works]))

        cupy = Space(
            zeros=self.outside_capture("allocation", lambda *shape: np.zeros(*shape).view(Array)),
            asarray=self.outside_capture("upload", lambda values: values.copy().view(Array)),
            asnumpy=self.outside_capture("download", np.array),
            ndarray=self.outside_capture("pinning", Array),
            get_default_memory_pool=lambda: Space(free_bytes=lambda: 0),
            RawModule=lambda code, options: Space(get_function=lambda name: partial(self.kernel, name)),
            cuda=Space(
                Device=lambda: Space(id=0, compute_capability="90", mem_info=(self.free, 1 << 40)),
                runtime=Space(getDeviceProperties=lambda _: {"name": b"the emulator"}),
                get_current_stream=lambda: self.stream,
                Stream=Stream,
                PinnedMemory=Pinned,
                PinnedMemoryPointer=lambda memory, offset: memory,
                UnownedMemory=lambda pointer, size, owner, device: owner,
                MemoryPointer=lambda memory, offset: memory,
            ),
        )
        finder = Space(load_nvidia_dynamic_lib=lambda name: Space(abs_path=name))
        return {"cupy": cupy, "cuda": Space(pathfinder=finder), "cuda.pathfinder": finder}

    def cublas(self, _):
        def set_stream(handle, stream):
            self.blas_stream, self.workspace = stream.value or 0, None

        def gemm(
            handle, transa, transb, m, n, k, alpha, a, ta, lda, b, tb, ldb, beta, c, tc, ldc, mode, algorithm
        ):
            assert self.blas_stream == self.stream.ptr and self.workspace
            assert (ta, tb, tc, mode, algorithm) == (0, 0, 0, 77, -1)
            alpha, beta = (c_float(number._obj.value) for number in (alpha, beta))

            def work():
                assert not self.library.gemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)

            self.queue(work)

        return Space(
            cublasCreate_v2=lambda handle: 0,
            cublasGetStatusString=Space(),
            cublasSetStream_v2=set_stream,
            cublasSetWorkspace_v2=lambda handle, pointer, size: setattr(self, "workspace", pointer.value),
            cublasGemmEx=gemm,
        )
