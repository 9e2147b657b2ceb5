"""The character of a noise: its spectrum, its steadiness, and how much of a voice it covers."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hubbub.audio import Recording
from hubbub.audio.channel import TELEPHONE_BAND
from hubbub.base.folders import DATA
from hubbub.base.units import RATE, Array, Decibels
from hubbub.features import kaldi
from hubbub.features.spectra import FilterBank

FFT_SIZE = 1024
HERTZ = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)[1:]
LEAST_SAMPLES = 2 * FFT_SIZE
BANDS = 20
CELLS = 600  # frames of speech and of noise that `masking` lays over each other


@dataclass(frozen=True, eq=False)
class Measures:
    level_db: Decibels
    """RMS, against full scale."""
    flatness: float
    """The spectrum's geometric over its arithmetic mean: 1 for white noise, near 0 for a hum."""
    fluctuation_db: Decibels
    """The deviation of the level over tenths of a second: under 1 dB is steady."""
    speech_band_share: float
    """Of the power, from 300 to 3,400 Hz."""
    spectrum_db: Array
    """Power per Hz at `HERTZ`, against the total."""
    cells: Array

    @staticmethod
    def of(samples: Array) -> "Measures":
        """From at least `LEAST_SAMPLES` at 16 kHz, not all equal."""
        samples = samples - samples.mean()
        level = float(samples.std(dtype=float))
        samples = samples / np.float32(level)
        spectrum = _spectrum_bank()(samples).mean(0, dtype=float) + 1e-12
        spectrum /= spectrum.sum()
        tenths = np.square(samples[: len(samples) // 1600 * 1600]).reshape(-1, 1600).mean(1)
        return Measures(
            level_db=20 * float(np.log10(level)),
            flatness=float(np.exp(np.log(spectrum).mean()) / spectrum.mean()),
            fluctuation_db=float(np.std(10 * np.log10(tenths + 1e-6))),
            speech_band_share=float(spectrum[np.clip(HERTZ, *TELEPHONE_BAND) == HERTZ].sum()),
            spectrum_db=10 * np.log10(spectrum / HERTZ[0]),
            cells=_cells(samples),
        )

    def masking(self, snr_db: Decibels = 0) -> float:
        """The share of a typical voice that the noise covers, over frames and mel bands, at this SNR."""
        noise = self.cells * 10 ** (-snr_db / 10)
        return float(np.mean(noise / (noise + _speech_cells())))


@cache
def _spectrum_bank() -> FilterBank:
    return FilterBank(np.hanning(FFT_SIZE), FFT_SIZE // 2, np.eye(FFT_SIZE // 2 + 1, dtype=np.float32)[:, 1:])


def _cells(samples: Array) -> Array:
    """[CELLS, BANDS] powers, from frames spread evenly over a waveform of power 1."""
    power = kaldi.BANKS["povey"](samples)
    return power[np.linspace(0, len(power) - 1, CELLS).astype(int)].reshape(CELLS, BANDS, -1).sum(2) + 1e-12


@cache
def _speech_cells() -> Array:
    """Of the demo's voices, shuffled."""
    clips = [Recording(path, end=3).read() for path in sorted(DATA.glob("demo/*/new1.ogg"))]
    return np.random.default_rng(0).permutation(_cells(np.concatenate([clip / clip.std() for clip in clips])))
