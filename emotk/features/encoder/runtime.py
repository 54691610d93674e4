"""How emotk runs an ONNX graph."""

import os
from pathlib import Path
from typing import TypeAlias

# Official builds report their use to Microsoft, from the moment of their import, unless this is set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession
INPUT = "x"  # of each of an encoder's graphs


def open_session(graph: Path | bytes) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # emotk runs threads of its own
    # The graphs are built of fused operators, so optimising them would only take time.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Otherwise each session would keep the working memory of its longest recording.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return Session(graph, options, ["CPUExecutionProvider"])
