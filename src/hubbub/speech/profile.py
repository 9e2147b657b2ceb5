"""The few numbers about a recording that a decision takes into account."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hubbub.base.units import Array
from hubbub.features import kaldi
from hubbub.speech.quality import Quality

IN_TELEPHONE = (kaldi.CENTRES > 300) & (kaldi.CENTRES < 3400)
ABOVE_TELEPHONE = (kaldi.CENTRES > 4500) & (kaldi.CENTRES < 5500)
NARROW_DB = -28.5  # the mean level above the telephone's band, less that in it; low enough for muffled rooms
NOISE_GROUPS = 10
TELEPHONE_GROUPS = IN_TELEPHONE.reshape(NOISE_GROUPS, -1).all(1)
PROFILE_SIZE = 5 + NOISE_GROUPS


@dataclass(frozen=True, eq=False)
class Profile:
    """Each field holds float32 values for one recording, or has a first axis more for a stack of recordings."""

    seconds: Any
    """Of speech."""
    clarity: Any
    snr_db: Any
    narrowness: Any
    """From 0 to 1, how surely the top of the spectrum is missing."""
    reverberation_db: Any
    noise_spectrum: Array
    """The noise's level in each group of eight bands, in dB about their mean."""

    @staticmethod
    def of(quality: Quality) -> "Profile":
        level = _decibels(quality.speech_power + quality.noise_power)
        top_db = level[ABOVE_TELEPHONE].mean() - level[IN_TELEPHONE].mean()
        narrowness = 0.5 + 0.5 * np.tanh((NARROW_DB - top_db) / 2)
        noise = _decibels(quality.noise_power.reshape(NOISE_GROUPS, -1).sum(1))
        measures = quality.speech_seconds, quality.clarity, quality.snr_db or 0, narrowness, quality.reverberation_db
        return Profile.from_array(np.concatenate([measures, noise - noise.mean()], dtype=np.float32))

    @property
    def is_narrow(self) -> Any:
        return self.narrowness > 0.5

    def noise_distance(self, other: "Profile") -> Array:
        """How far the shapes of two noise spectra differ, in dB, within the band that both recordings have."""
        counted = TELEPHONE_GROUPS | ~(self.is_narrow | other.is_narrow)[..., None]
        weights = counted / counted.sum(-1, keepdims=True)
        difference = self.noise_spectrum - other.noise_spectrum
        difference = difference - (weights * difference).sum(-1, keepdims=True)
        return np.sqrt((weights * difference**2).sum(-1))

    @staticmethod
    def from_array(values: Array) -> "Profile":
        """From [PROFILE_SIZE] or [recordings, PROFILE_SIZE]."""
        seconds, clarity, snr_db, narrowness, reverberation_db = values.T[:-NOISE_GROUPS]
        return Profile(seconds, clarity, snr_db, narrowness, reverberation_db, values[..., -NOISE_GROUPS:])

    def to_array(self) -> Array:
        *measures, spectrum = vars(self).values()
        return np.concatenate([np.transpose(measures), spectrum], -1, dtype=np.float32)

    @staticmethod
    def stack(profiles: Iterable["Profile"]) -> "Profile":
        return Profile.from_array(np.array([profile.to_array() for profile in profiles]).reshape(-1, PROFILE_SIZE))

    def __getitem__(self, rows: Any) -> "Profile":
        """Some of a stack's recordings. `profile[None]` is a stack of one."""
        return Profile(*(values[rows] for values in vars(self).values()))

    def where(self, condition: Array, other: "Profile") -> "Profile":
        """A stack with these rows where the condition holds, and the other's elsewhere."""
        return Profile.from_array(np.where(np.reshape(condition, (-1, 1)), self.to_array(), other.to_array()))

    @staticmethod
    def merged(profiles: Sequence["Profile"]) -> "Profile":
        """Of several recordings together: seconds add up, and the rest is averaged by them."""
        stacked = Profile.stack(profiles)
        values = np.average(stacked.to_array(), axis=0, weights=stacked.seconds)
        values[0] = stacked.seconds.sum()
        return Profile.from_array(values)


def _decibels(power: Array) -> Array:
    return 10 * np.log10(power + 1e-30)
