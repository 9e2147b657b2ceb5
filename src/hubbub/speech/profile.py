"""The few numbers about a recording that a decision takes into account."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hubbub.base.units import Array
from hubbub.features import kaldi
from hubbub.speech.quality import Quality

IN_TELEPHONE = (kaldi.CENTRES > 300) & (kaldi.CENTRES < 3400)
ABOVE_TELEPHONE = (kaldi.CENTRES > 4500) & (kaldi.CENTRES < 5500)
NARROW_DB = -28.5  # the mean level above the telephone's band, less that in it; low enough for muffled rooms


@dataclass(frozen=True, eq=False)
class Profile:
    """Each field is a float32 for one recording, or an array of them for a stack of recordings."""

    seconds: Any
    """Of speech."""
    clarity: Any
    snr_db: Any
    narrowness: Any
    """From 0 to 1, how surely the top of the spectrum is missing."""

    @staticmethod
    def of(quality: Quality) -> "Profile":
        level = 10 * np.log10(quality.speech_power + quality.noise_power + 1e-30)
        top_db = level[ABOVE_TELEPHONE].mean() - level[IN_TELEPHONE].mean()
        narrowness = 0.5 + 0.5 * np.tanh((NARROW_DB - top_db) / 2)
        return Profile(
            *np.array([quality.speech_seconds, quality.clarity, quality.snr_db or 0, narrowness], np.float32)
        )

    @property
    def is_narrow(self) -> Any:
        return self.narrowness > 0.5

    @staticmethod
    def from_array(values: Array) -> "Profile":
        """From [fields] or [recordings, fields]."""
        return Profile(*values.T)

    def to_array(self) -> Array:
        return np.array([getattr(self, field.name) for field in fields(self)], np.float32).T

    @staticmethod
    def stack(profiles: Iterable["Profile"]) -> "Profile":
        return Profile.from_array(np.array([profile.to_array() for profile in profiles]).reshape(-1, PROFILE_SIZE))

    def __getitem__(self, rows: Any) -> "Profile":
        """Some of a stack's recordings. `profile[None]` is a stack of one."""
        return Profile(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def merged(profiles: Sequence["Profile"]) -> "Profile":
        """Of several recordings together: seconds add up, and the rest is averaged by them."""
        stacked = Profile.stack(profiles)
        _, *averages = np.average(stacked.to_array(), axis=0, weights=stacked.seconds)
        return Profile(stacked.seconds.sum(), *averages)


PROFILE_SIZE = len(fields(Profile))
