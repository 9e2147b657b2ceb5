"""A room, from its impulse response or from a recording of speech that was made in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.audio import Recording
from hubbub.audio.channel import TELEPHONE_RATE, telephone
from hubbub.audio.mixing import power
from hubbub.base.units import RATE, Array, Decibels
from hubbub.errors import AudioError
from hubbub.speech.pieces import find_speech
from hubbub.speech.quality import DRIEST_DB, MOST_REVERBERANT_DB, Quality

EARLY_SECONDS = 0.05
EARLY = round(EARLY_SECONDS * RATE)
LONGEST_RESPONSE = 2 * RATE
LEAST_SPEECH_SECONDS = 2
BAND_EDGES = np.geomspace(100, 7000, 13).astype(int)  # in Hz, about half an octave apart
HOME_GAINS_DB = {100: -3, 200: -3, 400: 2, 800: 4, 1400: 0, 4000: 1, 6000: -5}  # typical of the MIT survey's homes
REMEDY = "Give an impulse response, or 10 s of someone speaking where they will be"


@dataclass(frozen=True, eq=False)
class Room:
    response: Array
    """At 16 kHz."""
    reverberation_db: Decibels
    """The energy that arrives more than 50 ms after the direct sound, over the rest: minus the C50."""

    @staticmethod
    def read(recording: Recording) -> "Room":
        """From an impulse response or from speech, whichever the recording holds."""
        quality = find_speech(recording.blocks()).quality
        if quality.speech_seconds >= LEAST_SPEECH_SECONDS and not quality.drowned:
            return Room.of_speech(quality)
        samples = recording.read()
        before, rest = np.split(samples, [max(0, int(np.abs(samples).argmax()) - EARLY)])
        response = rest[:LONGEST_RESPONSE]
        starts_at_once = power(before[-2 * EARLY :]) <= power(response[: 2 * EARLY]) / 100
        in_band = telephone(response)  # a room may ring for long at a rumble's pitch, which no voice excites
        if quality.speech_seconds > 1 or not (starts_at_once and _dies_away(in_band)):
            cause = f"{recording.label}: it is no impulse response, and has too little clear speech to measure a room"
            raise AudioError(cause, REMEDY)
        return Room(response, _late_over_early_db(in_band))

    @staticmethod
    def of_speech(quality: Quality) -> "Room":
        """The blind measure errs towards -15 dB. This line undoes that for read speech in simulated rooms."""
        return Room.simulated(float(np.clip(1.2 * quality.reverberation_db + 3, DRIEST_DB, MOST_REVERBERANT_DB)))

    @staticmethod
    def simulated(reverberation_db: Decibels, seed: int = 0) -> "Room":
        """A direct sound and then decaying noise, coloured as in a typical home with this much reverberation."""
        decay_seconds = np.interp(reverberation_db, (-25, -10, 0, 5), (0.2, 0.45, 1.1, 2))  # to fall by 60 dB
        time = np.arange(round(decay_seconds * RATE)) / RATE
        response = np.random.default_rng(seed).standard_normal(len(time)) * 10 ** (-3 * time / decay_seconds)
        early, late = np.square(response[:EARLY]).sum(), np.square(response[EARLY:]).sum()
        response[0] = np.sqrt(max(late / 10 ** (reverberation_db / 10) - early, 25))
        return Room(response, reverberation_db).coloured(HOME_GAINS_DB)

    def coloured(self, gains_db: Mapping[int, float]) -> "Room":
        """With these gains, given at some frequencies in Hz."""
        padded = np.pad(self.response, (EARLY, 0))  # the filter also rings before the direct sound
        curve_db = np.interp(np.fft.rfftfreq(len(padded), 1 / RATE), list(gains_db), list(gains_db.values()))
        response = np.fft.irfft(np.fft.rfft(padded) * 10 ** (curve_db / 20), len(padded))
        return Room(response.astype(np.float32), self.reverberation_db)

    @property
    def colouration_db(self) -> Decibels:
        """How unevenly it passes the pitches of speech: the deviation of its gain over bands."""
        return float(self._gains_db.std())

    @property
    def ripple_db(self) -> Decibels:
        """The deviation of the steps from one band's gain to the next. Resonances raise it, and a tilt does not."""
        return float(np.diff(self._gains_db).std())

    @cached_property
    def _gains_db(self) -> Array:
        by_hertz = np.square(np.abs(np.fft.rfft(self.response, RATE)))
        bands = np.add.reduceat(by_hertz, BAND_EDGES)[:-1] / np.diff(BAND_EDGES)
        return 10 * np.log10(bands + 1e-6 * bands.max())


def _late_over_early_db(response: Array) -> Decibels:
    energy = np.square(response, dtype=float)
    early, late = np.split(energy, [energy.argmax() + round(EARLY_SECONDS * TELEPHONE_RATE)])
    return float(np.clip(10 * np.log10(late.sum() / early.sum() + 1e-9), DRIEST_DB, MOST_REVERBERANT_DB))


def _dies_away(response: Array) -> bool:
    """Whether its last quarter has under a tenth of its mean power."""
    return bool(response.any()) and power(response[len(response) - len(response) // 4 :]) < power(response) / 10
