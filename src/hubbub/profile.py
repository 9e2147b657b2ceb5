"""The few numbers about a recording that a decision takes into account, as one vector."""

from collections.abc import Sequence

import numpy as np

from hubbub.features import kaldi
from hubbub.speech import Quality
from hubbub.units import Array

SECONDS, CLARITY, SNR, NARROWNESS = range(4)
ABOVE_TELEPHONE = kaldi.CENTRES > 4500
NARROW_DB = -54  # of all power, in the bands above the telephone's


def of(quality: Quality) -> Array:
    """Seconds of speech; clarity; SNR; and from 0 to 1, how surely the top of the spectrum is missing."""
    power = quality.speech_power + quality.noise_power
    top_db = 10 * np.log10(power[ABOVE_TELEPHONE].sum() / max(quality.speech_power.sum(), 1e-30) + 1e-12)
    narrowness = 0.5 + 0.5 * np.tanh((NARROW_DB - top_db) / 4)
    return np.array([quality.speech_seconds, quality.clarity, quality.snr_db or 0, narrowness], np.float32)


def merged(profiles: Sequence[Array]) -> Array:
    """Of several recordings together: seconds add up, and the rest is averaged by them."""
    stacked = np.array(profiles)
    result = np.average(stacked, axis=0, weights=stacked[:, SECONDS])
    result[SECONDS] = stacked[:, SECONDS].sum()
    return result
