"""Kaldi's log-mel filter banks, with the options that 3D-Speaker and WeSpeaker train on."""

from typing import Literal

import numpy as np

from hubbub.base.units import FRAME_RATE, RATE, Array
from hubbub.features.spectra import FilterBank, mel_centres, mel_filters

WindowName = Literal["povey", "hamming"]

BANDS = 80
LENGTH = 400
HOP = RATE // FRAME_RATE
PREEMPHASIS = 0.97
FLOOR = np.finfo(np.float32).eps
CENTRES = mel_centres(BANDS, 20, RATE / 2)
FILTERS = mel_filters(BANDS, 512, RATE, 20, RATE / 2)
BANKS: dict[WindowName, FilterBank] = {
    "povey": FilterBank(np.hanning(LENGTH) ** 0.85, HOP, FILTERS, PREEMPHASIS, remove_dc=True),
    "hamming": FilterBank(np.hamming(LENGTH), HOP, FILTERS, PREEMPHASIS, remove_dc=True),
}
USUAL_POWER = 0.25
"""The mean band power of speech recorded at an ordinary level, with samples within ±1."""


def fbank(samples: Array, *, window: WindowName = "povey") -> Array:
    """[frames, 80] log energies of 16 kHz samples: 25 ms frames every 10 ms, 20 Hz to 8 kHz, no dither."""
    return np.log(np.maximum(BANKS[window](samples), FLOOR))


def levelled_log(power: Array, full_scale: float = 1) -> Array:
    """The logarithm of band powers brought to an ordinary level, so that gain cannot move them against the floor."""
    mean = float(power.mean())
    gain = USUAL_POWER * full_scale**2 / mean if mean > 1e-28 else 0
    return np.log(np.maximum(power * np.float32(gain), FLOOR))
