"""Running ONNX networks."""

import os
from pathlib import Path

import onnxruntime

DATA = Path(__file__).parent / "data"

onnxruntime.disable_telemetry_events()


def open_network(model: Path | bytes) -> onnxruntime.InferenceSession:
    """A session that runs on the calling thread alone; several threads may call it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Memory patterns are cached per input shape, and clips come in every length.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cache_folder() -> Path:
    """Where downloaded and rewritten models are kept."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("HUBBUB_CACHE") or user_cache_path("hubbub", appauthor=False))
