"""Santana et al.'s measure of a noise, and their three classes."""

import numpy as np

from hubbub.base.units import Array
from hubbub.errors import AudioError

GAUSSIAN_WIDTH = 0.11
"""The paper counts 3.097 as about 3, and 2.870 as less."""


class Moments:
    """Of a waveform that comes in blocks."""

    def __init__(self) -> None:
        self._sums = np.zeros(5)
        self._origin: float | None = None  # near the mean, so that an offset costs no precision

    def add(self, samples: Array) -> None:
        if self._origin is None:
            self._origin = float(np.mean(samples, dtype=float))
        x = np.asarray(samples, float).ravel() - self._origin
        squares = x * x
        self._sums += len(x), x.sum(), squares.sum(), squares @ x, squares @ squares

    @property
    def count(self) -> int:
        return int(self._sums[0])

    @property
    def variance(self) -> float:
        _, mean, second, *_ = self._sums / self._sums[0]
        return float(second - mean**2)

    @property
    def kurtosis(self) -> float:
        if not (self.count and self.variance > 0):
            raise AudioError("It is silent, so it has no kurtosis")
        _, mean, second, third, fourth = self._sums / self._sums[0]
        return float((fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / self.variance**2)


def kurtosis(samples: Array) -> float:
    """E[(x - mean)^4] / variance^2: 3 for a Gaussian, more for clicks and bursts, less for a hum."""
    moments = Moments()
    moments.add(samples)
    return moments.kurtosis


def kurtosis_class(value: float) -> str:
    return "gaussian" if abs(value - 3) <= GAUSSIAN_WIDTH else "super-gaussian" if value > 3 else "sub-gaussian"
