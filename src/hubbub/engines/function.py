"""A user's own function, from samples to an embedding, as an engine."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from hubbub.base.units import Array, Seconds
from hubbub.engines.neural.backend import unit
from hubbub.engines.neural.loading import reference_clip
from hubbub.errors import EngineError
from hubbub.speech.mask import Frames

Function: TypeAlias = Callable[[Array], Any]
"""Takes mono float32 samples at 16 kHz, and returns one row of numbers."""

_calling = threading.RLock()  # hubbub works on several threads, and a user's function may keep state


def name_of(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


def call(function: Function, samples: Array) -> Array:
    """The function's result as a vector. Both are copies, as the function may change or reuse its arrays."""
    with _calling:
        result = function(samples.copy())
        try:
            values = np.asarray(result).astype(np.float32).squeeze()
        except (TypeError, ValueError, RuntimeError) as error:
            cause = f"{name_of(function)} returned a {type(result).__name__} that is no array of numbers ({error})"
            raise EngineError(cause, "Return a numpy array") from error
    if values.ndim != 1 or not values.size:
        cause = f"{name_of(function)} returned {type(result).__name__} of shape {values.shape}"
        raise EngineError(cause, "Return one row of numbers")
    if not np.isfinite(values).all():
        raise EngineError(f"{name_of(function)} returned values that are NaN or infinite")
    return values


def fingerprint_of(function: Function) -> str:
    """A digest of its result on a fixed clip, which changes when its code or its weights do."""
    return hashlib.sha256(call(function, reference_clip().samples.ravel()).tobytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class FunctionEngine:
    """The function gets a few seconds of speech at a time. Its scores are cosines, and have no calibration."""

    embeds: ClassVar[bool] = True
    by_word: ClassVar[bool] = False
    least_seconds: ClassVar[Seconds] = 0.3
    family: ClassVar[None] = None

    function: Function
    spec: str
    fingerprint: str
    width: int

    @staticmethod
    def of(function: Function) -> "FunctionEngine":
        width = len(call(function, reference_clip().samples.ravel()))
        return FunctionEngine(function, name_of(function), fingerprint_of(function), width)

    @property
    def identity(self) -> str:
        return self.fingerprint

    def describe(self, piece: Frames) -> Array:
        """The embedding, as long as the seconds of speech behind it."""
        embedding = call(self.function, piece.samples.ravel())
        if len(embedding) != self.width:
            cause = f"{self.spec} returned {len(embedding)} numbers for one clip and {self.width} for another"
            raise EngineError(cause, "Return an embedding of one size, whatever the length of the clip")
        return unit(embedding)[None] * np.float32(piece.speech_seconds)

    def train(self, description: Array) -> Array:
        return unit(description.sum(0))

    def score(self, voiceprints: Array, description: Array) -> Array:
        return voiceprints @ self.train(description)
