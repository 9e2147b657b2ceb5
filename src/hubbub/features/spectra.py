"""Framing, power spectra and triangular filters: what the filter banks and the cepstra share."""

from dataclasses import dataclass

import numpy as np

from hubbub.base.units import Array

FRAMES_AT_ONCE = 256  # small enough to stay in the processor's cache


def mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def mel_centres(bands: int, low: float, high: float) -> Array:
    """The peaks of `mel_filters`, in Hz."""
    return 700 * np.expm1(np.linspace(mel(low), mel(high), bands + 2)[1:-1] / 1127)


def mel_filters(bands: int, fft_size: int, rate: int, low: float, high: float) -> Array:
    """[fft_size // 2 + 1, bands] triangles of height 1, evenly spaced in mel from `low` to `high` Hz."""
    edges = np.linspace(mel(low), mel(high), bands + 2)
    bins = mel(np.fft.rfftfreq(fft_size, 1 / rate))
    return np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])).astype(np.float32)


def fft_size_for(length: int) -> int:
    return 1 << (length - 1).bit_length()


def frames(samples: Array, length: int, hop: int) -> Array:
    """A [frames, length] view of the frames that lie wholly within the samples."""
    if len(samples) < length:
        return np.zeros((0, length), samples.dtype)
    samples = np.ascontiguousarray(samples)  # by hand, as sliding_window_view's checks are slow
    shape = 1 + (len(samples) - length) // hop, length
    return np.ndarray(shape, samples.dtype, samples, strides=(hop * samples.itemsize, samples.itemsize))


@dataclass(frozen=True, eq=False)
class FilterBank:
    """Samples to the power in each filter, frame by frame.

    `window` sets the frame's length; `filters` is [fft_size // 2 + 1, bands].
    """

    window: Array
    hop: int
    filters: Array
    preemphasis: float = 0
    remove_dc: bool = False

    def __call__(self, samples: Array) -> Array:
        samples = np.asarray(samples, np.float32)
        length, fft_size = len(self.window), 2 * (len(self.filters) - 1)
        window = self.window.astype(np.float32)
        count = max(0, (len(samples) - length) // self.hop + 1)
        power = np.empty((count, self.filters.shape[1]), np.float32)
        padded = np.zeros((min(count, FRAMES_AT_ONCE), fft_size), np.float32)
        for first in range(0, count, FRAMES_AT_ONCE):
            rows = min(FRAMES_AT_ONCE, count - first)
            stretch = samples[first * self.hop : (first + rows - 1) * self.hop + length]
            np.multiply(self._frames(stretch), window, out=padded[:rows, :length])
            # With any other `norm`, numpy computes a single-precision transform in double precision.
            parts = np.fft.rfft(padded[:rows], norm="ortho").view(np.float32)
            parts *= parts
            np.matmul(parts[:, ::2] + parts[:, 1::2], self.filters, out=power[first : first + rows])
        power *= fft_size
        return power

    def _frames(self, samples: Array) -> Array:
        """As in Kaldi, each frame loses its own mean and is then pre-emphasised against its own first sample."""
        plain = frames(samples, len(self.window), self.hop)
        if not (self.preemphasis or self.remove_dc):
            return plain
        emphasised = samples.copy()
        emphasised[1:] -= self.preemphasis * samples[:-1]
        mean = plain.mean(1, keepdims=True) if self.remove_dc else np.float32(0)
        result = frames(emphasised, len(self.window), self.hop) - (1 - self.preemphasis) * mean
        result[:, :1] = (1 - self.preemphasis) * (plain[:, :1] - mean)
        return result
