"""How much speech a recording holds, and how noisy and reverberant it is."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hubbub.base.units import FRAME_RATE, RATE, Array, Decibels, Seconds
from hubbub.features import kaldi
from hubbub.speech.mask import Frames

HIGHEST_SNR = 50.0
# Turns the pre-emphasised band powers back into the waveform's.
DEEMPHASIS = (1 / np.abs(1 - kaldi.PREEMPHASIS * np.exp(-2j * np.pi * kaldi.CENTRES / RATE)) ** 2).astype(np.float32)
BAND_GAIN = 256 * float(np.square(kaldi.BANKS["povey"].window).sum())
"""What the de-emphasised bands of one frame add up to, for a waveform of power 1."""
DECAY_FRAMES = 6
DECAY_GROUPS = ((np.arange(kaldi.BANDS)[:, None] - 10) // 8 == np.arange(6)).astype(np.float32)
"""[80, 6]: the bands from 300 Hz to 3.5 kHz in groups of eight, so that a telephone line changes nothing."""
DRIEST_DB, MOST_REVERBERANT_DB = -30, 5


@dataclass(frozen=True, eq=False)
class Quality:
    """Sums over frames, from which the measures of a recording follow. Those of two parts add up."""

    speech_seconds: Seconds
    clear_seconds: Seconds  # each frame of speech counted by the share of its bands that is speech
    speech_power: Array  # [80]
    noise_power: Array  # [80]
    decay: float  # the squares of the dB by which the speech falls within 60 ms, each times its weight
    decay_weight: float

    @staticmethod
    def none() -> "Quality":
        return Quality(0, 0, np.zeros(kaldi.BANDS), np.zeros(kaldi.BANDS), 0, 0)

    @staticmethod
    def of(frames: Frames) -> "Quality":
        speech = np.einsum("tb,tb->b", frames.power, frames.share).astype(float)
        noise = np.einsum("tb,tb->b", frames.power, 1 - frames.share).astype(float)
        clear = float(frames.share.mean(1) @ frames.speaking) / FRAME_RATE
        speech, noise = speech * DEEMPHASIS, noise * DEEMPHASIS
        noise[0] = max(noise[0], _rumble(frames.samples))
        return Quality(frames.speech_seconds, clear, speech, noise, *_decay(frames))

    def __add__(self, other: "Quality") -> "Quality":
        return Quality(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @property
    def snr_db(self) -> Decibels | None:
        if not self.speech_seconds:
            return None
        ratio = self.speech_power.sum() / max(self.noise_power.sum(), 1e-30)
        return min(HIGHEST_SNR, float(10 * np.log10(max(ratio, 1e-5))))

    @property
    def clarity(self) -> float:
        """From 0 to 1. Unlike the SNR, it tells rumble below the voice from hiss all over it."""
        return self.clear_seconds / self.speech_seconds if self.speech_seconds else 0

    @property
    def reverberation_db(self) -> Decibels:
        """The sound that arrives more than 50 ms late, over the rest: minus the room's C50.

        A room keeps speech from falling quickly. The line was fitted to read speech in 18 real rooms and many
        simulated ones; on 3 s it errs by about 4 dB.
        """
        mean_square = self.decay / self.decay_weight if self.decay else 1e-9
        return min(max(24.1 - 10.5 * math.log(mean_square), DRIEST_DB), MOST_REVERBERANT_DB)

    @property
    def drowned(self) -> bool:
        return is_drowned(self.snr_db or 0, self.clarity)


def is_drowned(snr_db: Any, clarity: Any) -> Any:
    """Babble alone reads as unclear speech at about -6 dB, so audio this bad may hold no one speaker at all."""
    return (snr_db < -4.5) & (clarity < 0.5)


def _decay(frames: Frames) -> tuple[float, float]:
    """Each fall counts by the share of speech at either end of it, so that the noise's own falls do not."""
    if len(frames) <= DECAY_FRAMES:
        return 0, 0
    speech, share = (frames.power * frames.share) @ DECAY_GROUPS, frames.share @ DECAY_GROUPS
    level = 10 * np.log10(speech + 1e-4 * speech.mean(0) + 1e-30)
    falls = np.maximum(level[:-DECAY_FRAMES] - level[DECAY_FRAMES:], 0)
    weights = np.maximum(share[:-DECAY_FRAMES], share[DECAY_FRAMES:])
    return float(np.vdot(weights, falls * falls)), float(weights.sum())


def _rumble(samples: Array) -> float:
    """The power from 2 to 55 Hz, on the scale of the band powers, which miss most of it. A car's noise lies there."""
    if not len(samples):
        return 0
    slow = samples.reshape(-1, 8) @ np.full(8, 1 / 8, np.float32)
    hertz = np.fft.rfftfreq(len(slow), 8 / RATE)
    spectrum = np.fft.rfft((slow - slow.mean()) / len(slow))[(hertz >= 2) & (hertz < 55)]
    return 2 * float(np.square(np.abs(spectrum)).sum()) * len(samples) * BAND_GAIN
