"""Where and how people will be heard, apart from the noise."""

from dataclasses import dataclass

import numpy as np

from hubbub.audio.channel import TELEPHONE_BAND, TELEPHONE_RATE, resample, reverberate
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.units import RATE, Array, Decibels, Seconds
from hubbub.errors import InputError
from hubbub.noise.room import Room

CLIP_SECONDS = 3.0
SHORTEST_CLIP, LONGEST_CLIP = 0.5, 10.0  # a longer clip is taken to do no better


@dataclass(frozen=True, eq=False)
class Place:
    room: Room | None = None
    telephone: bool = False
    clip_seconds: Seconds = CLIP_SECONDS

    def __post_init__(self) -> None:
        if not SHORTEST_CLIP <= self.clip_seconds < np.inf:
            raise InputError(f"A clip must last {SHORTEST_CLIP} s or more, not {self.clip_seconds:g} s")

    @property
    def clip_length(self) -> int:
        """In samples."""
        return round(min(self.clip_seconds, LONGEST_CLIP) * RATE)

    def through_line(self, samples: Array) -> Array:
        """A handset has gentle slopes, and keeps the pitch that the sharp edges of `channel.telephone` lose."""
        if not self.telephone:
            return samples
        from scipy.signal import butter, sosfilt

        handset = butter(4, TELEPHONE_BAND, "bandpass", fs=TELEPHONE_RATE, output="sos")
        narrow = sosfilt(handset, resample(samples, RATE, TELEPHONE_RATE))
        return resample(narrow.astype(np.float32), TELEPHONE_RATE, RATE)

    def record(self, speech: Array, noise: Noise | None, snr_db: Decibels, seed: int) -> Array:
        """A clip from this place. The noise must have come `through_line` already."""
        distant = reverberate(speech, self.room.response) if self.room else speech
        added = noise if snr_db < np.inf else None
        return mix_samples(self.through_line(distant), added, snr_db, rule=SnrRule.LONG_TERM, seed=seed).samples
