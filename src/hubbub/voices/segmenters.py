"""A segmenter tells who is active at each moment, but only by comparison with the next few seconds."""

import logging
import tempfile
import threading
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from hubbub.base import hub
from hubbub.base.networks import Network, open_network
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array
from hubbub.features import kaldi
from hubbub.speech.mask import Frames
from hubbub.voices.steps import STEP, STEP_RATE, per_step, smoothed

PYANNOTE = hub.Pin(
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "733a93b6473d019a773298e08cefa686894b1854",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
WINDOW = 10 * STEP_RATE
HOP = 3 * WINDOW // 4  # more overlap gains next to nothing
OUTPUT_LENGTH, OUTPUT_HOP = 991, 270  # of the model's frames, in samples
SPEAKERS_OF_CLASS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
MASK_WEIGHT = 0.3  # the model and the mask fail in different noises

log = logging.getLogger(__name__)
_loading = threading.Lock()


class Window(NamedTuple):
    """Up to three people, numbered afresh in each window."""

    first: int
    classes: Array  # [steps, 7]: the probability of each row of SPEAKERS_OF_CLASS

    @property
    def steps(self) -> slice:
        return slice(self.first, self.first + len(self.classes))

    @property
    def activity(self) -> Array:
        """[steps, 3]"""
        return self.classes @ SPEAKERS_OF_CLASS

    @property
    def weights(self) -> Array:
        """The model is surest in the middle."""
        return np.hamming(len(self.classes)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Segmentation:
    masked: Array
    """The share of each step's frames that the mask takes for speech."""
    windows: list[Window]

    @cached_property
    def speech(self) -> Array:
        """The model's probability that someone speaks."""
        return self.averaged([1 - window.classes[:, 0] for window in self.windows])

    @cached_property
    def overlap(self) -> Array:
        return self.averaged([window.classes[:, 4:].sum(1) for window in self.windows])

    @cached_property
    def talkers(self) -> Array:
        """How many may be speaking: 0, 1 or 2. It errs towards speech, as `activity.py` has the last word."""
        if not self.windows:
            return (smoothed(self.masked, 3) > 0.3).astype(int)
        speech = smoothed((1 - MASK_WEIGHT) * self.speech + MASK_WEIGHT * self.masked, 1) > 0.4
        return speech * (1 + (smoothed(self.overlap, 1) > 0.5))

    @cached_property
    def changes(self) -> Array:
        """The share of the windows in which a step has another lone speaker than the last such step."""
        changes = []
        for window in self.windows:
            alone = np.flatnonzero(self.talkers[window.steps] == 1)
            changes.append(np.zeros(len(window.classes)))
            if len(alone):
                speaker = np.argmax([smoothed(column, 2) for column in window.classes[alone, 1:4].T], 0)
                changes[-1][alone[1:]] = speaker[1:] != speaker[:-1]
        return self.averaged(changes)

    def averaged(self, values: list[Array]) -> Array:
        """From one array for each window, the mean at each step. Without windows it is 0."""
        total, weights = np.zeros((2, len(self.masked)), np.float32)
        for window, own in zip(self.windows, values, strict=True):
            total[window.steps] += window.weights * own
            weights[window.steps] += window.weights
        return total / np.maximum(weights, 1e-6)


class Segmenter(Protocol):
    def __call__(self, frames: Frames) -> Segmentation: ...


class MaskSegmenter:
    """Knows only whether someone speaks."""

    def __call__(self, frames: Frames) -> Segmentation:
        return Segmentation(per_step(frames.speaking), [])


@dataclass(frozen=True)
class PyannoteSegmenter:
    network: Network

    def __call__(self, frames: Frames) -> Segmentation:
        masked = per_step(frames.speaking)
        last = max(0, len(masked) - WINDOW)
        firsts = np.linspace(0, last, -(-last // HOP) + 1).astype(int).tolist() if masked.any() else []
        windows = in_parallel(
            lambda first: Window(first, self._classes(frames[STEP * first :][: STEP * WINDOW])), firsts
        )
        return Segmentation(masked, list(windows))

    def _classes(self, frames: Frames) -> Array:
        samples = frames.samples.ravel()
        samples = np.pad(samples, (0, max(0, RATE // 4 - len(samples))))
        samples = samples / (samples.std() + np.float32(1e-20))  # the model's own levelling fails on faint audio
        classes = np.exp(self.network.run(None, {"input_values": samples[None, None]})[0][0])
        centres = (np.arange(len(frames)) + 0.5) * kaldi.HOP
        nearest = np.rint((centres - OUTPUT_LENGTH / 2) / OUTPUT_HOP).astype(int)
        return per_step(classes[nearest.clip(0, len(classes) - 1)])


def best_segmenter() -> Segmenter:
    """pyannote's model if the hub has given it, and otherwise the mask."""
    path = hub.fetch_if_available(PYANNOTE, "voices are told apart less well, and overlap is not heard")
    if path is None:
        return MaskSegmenter()
    with _loading:
        return _load(path)


@cache
def _load(path: Path) -> PyannoteSegmenter:
    """With its recurrent layers in eight bits, the model takes two thirds of the time, and hardly differs."""
    fast = PYANNOTE.path(".fast1.onnx")
    try:
        if not fast.exists():
            _write_quantised(path, fast)
        return PyannoteSegmenter(open_network(fast))
    except Exception as error:  # speed is not worth failing for, whatever the tools raise
        log.info("The segmentation model runs as it is, without tuning (%s)", error)
        return PyannoteSegmenter(open_network(path))


def _write_quantised(source: Path, target: Path) -> None:
    import onnx
    from onnxruntime.quantization import quant_utils, quantize_dynamic

    model = onnx.load(source)
    quant_utils.add_pre_process_metadata(model)  # it needs none, and the quantiser would warn of that
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        copy = Path(folder, target.name)
        quantize_dynamic(model, copy, op_types_to_quantize=["LSTM"], per_channel=True, reduce_range=True)
        copy.replace(target)
