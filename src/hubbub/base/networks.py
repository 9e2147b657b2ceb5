"""Running ONNX networks."""

from pathlib import Path

import onnxruntime

onnxruntime.disable_telemetry_events()


def open_network(model: Path | bytes) -> onnxruntime.InferenceSession:
    """A session that runs on the calling thread alone; several threads may call it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Memory patterns are cached per input shape, and clips come in every length.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
