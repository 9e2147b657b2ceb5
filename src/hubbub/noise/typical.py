"""The error that is typical of an engine, from the curves that benchmarks/noise_study.py fits."""

import json
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from hubbub.audio.mixing import Noise
from hubbub.base.folders import DATA
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import RATE, Array, Decibels, Seconds
from hubbub.gallery import Gallery
from hubbub.noise.measures import Measures
from hubbub.noise.place import Place
from hubbub.speech.pieces import find_speech
from hubbub.speech.quality import DRIEST_DB

CURVES = DATA / "expected_error.json"
MOST_COLOURATION_DB, MOST_RIPPLE_DB, MOST_FLUCTUATION_DB = 7, 5, 10  # about the most that the fit has met
MOST_SECONDS = 60  # of a noise, that are searched for speech


class NoiseTraits(NamedTuple):
    """What the curves know of a noise."""

    measures: Measures
    speech_share: float
    """How much of it passes for clear speech, from 0 to 1. Such a noise is mistaken for the speaker."""

    @staticmethod
    def of(noise: Noise) -> "NoiseTraits":
        speech = find_speech([noise.samples[: MOST_SECONDS * RATE]])
        return NoiseTraits(Measures.of(noise.samples), speech.quality.clear_seconds / speech.seconds)


class GalleryTraits(NamedTuple):
    """What the curves know of a gallery. The defaults are a household's."""

    speakers: int = 3
    speech_seconds: Seconds = 20
    """Enrolled by each."""
    false_accept: float = DEFAULT_FALSE_ACCEPT

    @staticmethod
    def of(gallery: Gallery) -> "GalleryTraits":
        recogniser = gallery.recogniser()
        if not recogniser.names:
            return GalleryTraits(false_accept=gallery.false_accept)
        return GalleryTraits(len(recogniser), float(np.median(recogniser.profiles.seconds)), gallery.false_accept)


def curve_terms(noise: NoiseTraits, snr_db: Decibels, place: Place, gallery: GalleryTraits) -> dict[str, float]:
    """The log odds of a miss are a weighted sum of these."""
    masking = noise.measures.masking(snr_db)
    loudness = (1 + 10 ** (snr_db / 10)) ** -0.5  # the noise's amplitude over the mix's
    reverberation = 1 - place.room.reverberation_db / DRIEST_DB if place.room else 0
    brevity = np.sqrt(RATE / place.clip_length)
    return {
        "one": 1,
        "masking^4": masking**4,
        "masking*loudness": masking * loudness,
        "masking*fluctuation": masking * min(noise.measures.fluctuation_db, MOST_FLUCTUATION_DB),
        "loudness^8": loudness**8,
        "loudness*speech": loudness * noise.speech_share,
        "colouration^2": min(place.room.colouration_db, MOST_COLOURATION_DB) ** 2 if place.room else 0,
        "ripple^2": min(place.room.ripple_db, MOST_RIPPLE_DB) ** 2 if place.room else 0,
        "reverberation": reverberation,
        "reverberation^8": reverberation**8,
        "reverberation*masking": reverberation * masking,
        "telephone": place.telephone,
        "telephone*masking": place.telephone * masking,
        "telephone*reverberation": place.telephone * reverberation,
        "brevity": brevity,
        "brevity^2": brevity**2,
        "enrolled_brevity": np.clip(gallery.speech_seconds, 2, 30) ** -0.5,
        "log_enrolled": np.log(min(gallery.speakers, 50)),
        "log_false_accept": np.log(gallery.false_accept / DEFAULT_FALSE_ACCEPT),
    }


def probability(log_odds: Array | float) -> Array:
    return 0.5 + 0.5 * np.tanh(np.asarray(log_odds) / 2)


@dataclass(frozen=True)
class Curve:
    """All that was fitted for one engine."""

    weights: dict[str, float]
    """Of the `curve_terms`."""
    another_day: tuple[float, float]
    """The log odds of a miss on another day: an offset, and a slope on the lead of a clip from the enrolment."""

    def error(self, noise: NoiseTraits, snr_db: Decibels, place: Place, gallery: GalleryTraits) -> float:
        """The share of clips from another day that miss their name."""
        terms = curve_terms(noise, snr_db, place, gallery)
        return float(probability(sum(weight * terms[name] for name, weight in self.weights.items())))

    def error_on_another_day(self, leads: Array) -> float:
        """From how far above the threshold some clips of the enrolment's own day have scored."""
        offset, slope = self.another_day
        return float(probability(offset + slope * leads).mean())


@cache
def shipped_curves() -> dict[str, Curve]:
    """By the engine's family."""
    return {family: Curve(**curve) for family, curve in json.loads(CURVES.read_bytes()).items()}
