"""Running ONNX networks. No other module imports onnxruntime, so its telemetry is off on every path."""

import os
from pathlib import Path
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read once, as onnxruntime loads

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows' event tracing does not read the variable

Network: TypeAlias = onnxruntime.InferenceSession


def open_network(model: Path | bytes) -> Network:
    """A session that runs on the calling thread alone; several threads may call it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Memory patterns are cached per input shape, and clips come in every length.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
