"""What lies between a talker and a recording: a room, a telephone line."""

from functools import cache

import numpy as np
import soxr

from hubbub.base.units import RATE, Array
from hubbub.errors import AudioError

TELEPHONE_RATE = 8_000
TELEPHONE_BAND = (300, 3400)


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def telephone(samples: Array, rate: int = RATE) -> Array:
    """The band from 300 to 3,400 Hz, sampled at 8 kHz, without delay."""
    taps = _telephone_taps()
    narrow = resample(np.asarray(samples, np.float32), rate, TELEPHONE_RATE)
    return np.convolve(narrow, taps)[len(taps) // 2 :][: len(narrow)] if len(narrow) else narrow


def reverberate(samples: Array, response: Array) -> Array:
    """As heard in the room with this impulse response: as long and as loud as before, and without delay."""
    from scipy.signal import oaconvolve

    if not response.any():
        raise AudioError("The room's impulse response is silent")
    wet = oaconvolve(samples, response)[np.abs(response).argmax() :][: len(samples)]
    return (wet * (samples.std() / max(wet.std(), 1e-20))).astype(np.float32)


@cache
def _telephone_taps() -> Array:
    """A windowed sinc: the difference of two low-passes."""
    time = np.arange(-128, 129)
    low, high = (2 * edge / TELEPHONE_RATE for edge in TELEPHONE_BAND)
    return ((high * np.sinc(high * time) - low * np.sinc(low * time)) * np.kaiser(len(time), 7)).astype(np.float32)
