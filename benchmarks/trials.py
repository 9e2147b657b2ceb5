"""Errors and time on the shared yardstick, beside other tools."""

import importlib
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from hubbub.base.units import RATE, Array
from hubbub.corpus import audio_files


def _yardstick_tool(shared: Path) -> Any:
    sys.path.insert(0, str(shared / "tools"))
    return importlib.reload(importlib.import_module("yardstick"))


def _measure(tool: Any, *arguments: object) -> None:
    sys.argv = ["yardstick", *map(str, arguments)]
    tool.main()


def _contenders(shared: Path) -> list[str]:
    systems = [f"{name}:{shared}/models/campplus.onnx" for name in ("hubbub", "sherpa", "plain")]
    return [*systems, "hubbub:builtin", *["resemblyzer"] * bool(find_spec("resemblyzer"))]


def yardstick(shared: Path, work: Path) -> None:
    """The shared yardstick, with one more peer: sherpa-onnx as two workers of one thread each."""
    tool = _yardstick_tool(shared)

    def two_workers(model: str, folder: Path, probes: list) -> list:
        import sherpa_onnx

        extractor = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(model, 1))

        def embed(path: Path) -> Array:
            stream = extractor.create_stream()
            stream.accept_waveform(RATE, tool.read(path))
            stream.input_finished()
            return (vector := np.array(extractor.compute(stream))) / np.linalg.norm(vector)

        speakers = sorted((folder / "enrol").iterdir())
        with ThreadPoolExecutor(2) as pool:
            voices = np.array(list(pool.map(embed, [speaker / "voice.wav" for speaker in speakers])))
            scores = np.array(list(pool.map(embed, [probe.path for probe in probes]))) @ voices.T
        return [tool.Answer(speakers[row.argmax()].name, row.max(), row.max() >= 0.6) for row in scores]

    tool.SYSTEMS["sherpa-workers"] = two_workers
    systems = _contenders(shared)
    _measure(tool, *systems, f"sherpa-workers:{shared}/models/campplus.onnx", "hubbub:gmm", "paper-gmm")
    _measure(tool, *systems[:2], "hubbub:builtin", "--corpus", shared / "speech/studio")


def noises(shared: Path, work: Path) -> None:
    """Each probe in four noises, for steadier figures."""
    _measure(_yardstick_tool(shared), *_contenders(shared), "--noises", 4, "--by-noise")


def harder(shared: Path, work: Path) -> None:
    """One of eight actors talks over the speaker; then, clips of 2 s."""
    tool = _yardstick_tool(shared)
    for actor in sorted((shared / "speech/studio").iterdir())[:8]:
        tool.write(work / f"{actor.name}.flac", np.concatenate([tool.read(path) for path in audio_files(actor)]))
    _measure(tool, *_contenders(shared), "--noise", work, "--snr", 10, 5)
    tool.PROBE = 2 * RATE
    _measure(tool, *_contenders(shared))
