"""Running ONNX networks. No other module imports onnxruntime, so its telemetry is off on every path."""

import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from hubbub.base.checksums import checksum
from hubbub.base.folders import cache_folder
from hubbub.base.outputs import replacing

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read once, as onnxruntime loads

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows' event tracing does not read the variable

Network: TypeAlias = onnxruntime.InferenceSession


def open_network(model: Path | bytes) -> Network:
    """A session that runs on the calling thread alone; several threads may call it at once."""
    return _session(model, _options())


def open_prepared(model: Path) -> Network:
    """The same, for a model that every command loads.

    Optimising its graph takes most of that time, so the optimised graph is kept in the cache folder.
    """
    prepared = cache_folder() / "prepared" / f"{checksum(model)[:32]}-{_machine()}.onnx"
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with suppress(Exception):  # it is missing or damaged; onnxruntime's errors have no common root
        return _session(prepared, options)
    options = _options()
    with suppress(Exception), replacing(prepared) as draft:  # the cache folder may not be writable
        options.optimized_model_filepath = str(draft)
        return _session(model, options)
    return open_network(model)


@cache
def _machine() -> str:
    """An optimised graph suits one release of onnxruntime, and one set of vector instructions."""
    instructions = np.show_config(mode="dicts")["SIMD Extensions"]
    return f"{onnxruntime.__version__}-{zlib.crc32(ascii(instructions).encode()):08x}"


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Memory patterns are cached per input shape, and clips come in every length.
    options.enable_mem_pattern = False
    return options


def _session(model: Path | bytes, options: onnxruntime.SessionOptions) -> Network:
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
