"""The error to expect in a noise: from a fitted curve, or measured on a gallery's own voices."""

import json
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from hubbub.audio import first_seconds
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.folders import DATA
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array, Decibels
from hubbub.engines.utterance import Utterance
from hubbub.gallery import Gallery
from hubbub.noise.measures import Measures
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Voiceprint, voiceprints_of
from hubbub.speech.pieces import find_speech
from hubbub.speech.profile import Profile

MOST_SPEAKERS = 30
MOST_SECONDS = 60  # of each speaker
PROBE_SECONDS, MOST_PROBES = 3, 3
LEAST_PROBES = 60  # with fewer, each is heard in several stretches of the noise


def curve_terms(measures: Measures, snr_db: Decibels) -> list[float]:
    """What the fitted curve reads."""
    masking = measures.masking(snr_db)
    return [1, masking, masking**2]


@cache
def _curves() -> dict[str, list[float]]:
    return json.loads((DATA / "expected_error.json").read_bytes())


def typical_family(family: str | None) -> str:
    """The engine whose curve stands for this one."""
    return family if family and family in _curves() else "campplus"


def typical_error(measures: Measures, snr_db: Decibels, family: str) -> float:
    """The share of 3 s clips that miss their name, among 49 enrolled speakers heard on another day."""
    return float(1 / (1 + np.exp(-np.dot(_curves()[family], curve_terms(measures, snr_db)))))


def snr_needed(snrs: Sequence[Decibels], errors: Sequence[float], wanted: float) -> Decibels | None:
    """The lowest SNR from which the error stays at `wanted` or under. `snrs` fall; None if even the first fails."""
    worst = np.maximum.accumulate(errors)
    if not (good := int((worst <= wanted).sum())):
        return None
    if good == len(snrs):
        return snrs[-1]
    return round(float(np.interp(wanted, worst[good - 1 : good + 1], snrs[good - 1 : good + 1])), 1)


@dataclass(frozen=True, eq=False)
class OwnVoices:
    """A gallery's speakers, enrolled anew without the end of their audio, which serves as probes."""

    recogniser: Recogniser
    probes: list[tuple[str, Array]]

    @staticmethod
    def of(gallery: Gallery) -> "OwnVoices | None":
        """None if no speaker has audio to spare."""
        if not gallery.speakers():
            return None
        whole = gallery.recogniser()
        chosen = whole.names[:: -(-len(whole) // MOST_SPEAKERS)]
        voiceprints, profiles, probes = whole.voiceprints.copy(), whole.profiles.to_array(), []
        for name, held in zip(chosen, in_parallel(lambda name: _hold_out(gallery, whole, name), chosen), strict=True):
            if held:
                (own, clips), row = held, whole.names.index(name)
                voiceprints[row], profiles[row] = own.values, own.profile.to_array()
                probes += [(name, clip) for clip in clips]
        recogniser = Recogniser(whole.engine, whole.calibration, whole.names, voiceprints, Profile.from_array(profiles))
        return OwnVoices(recogniser, probes) if probes else None

    @property
    def closed_set(self) -> bool:
        """Whether errors are of ranking alone, as the papers count them."""
        return bool(self.recogniser.obstacle) or not self.recogniser.engine.embeds

    @cached_property
    def clean_error(self) -> float:
        """The share of probes that miss their name."""
        return float(np.mean(list(in_parallel(lambda probe: self._misses(*probe), self.probes))))

    def errors(self, noise: Noise, snrs: Sequence[Decibels]) -> list[float]:
        """The same at each of the falling `snrs`. A probe that is missed at one is taken to be missed at the lower."""

        def first_miss(trial: tuple[int, tuple[str, Array]]) -> int:
            seed, (name, clip) = trial

            def misses(snr_db: Decibels) -> bool:
                return self._misses(name, mix_samples(clip, noise, snr_db, rule=SnrRule.LONG_TERM, seed=seed).samples)

            return bisect_left(snrs, True, key=misses)

        repeats = min(6, -(-LEAST_PROBES // len(self.probes)))
        firsts = np.array(list(in_parallel(first_miss, enumerate(self.probes * repeats))))
        return [float(np.mean(firsts <= position)) for position in range(len(snrs))]

    def _misses(self, name: str, samples: Array) -> bool:
        voice = Utterance.of(find_speech([samples]), self.recogniser.engine)
        return self.recogniser.identify(voice, closed_set=self.closed_set).speaker != name


def _hold_out(gallery: Gallery, recogniser: Recogniser, name: str) -> tuple[Voiceprint, list[Array]] | None:
    samples = first_seconds(gallery.recordings(name), MOST_SECONDS)
    size = PROBE_SECONDS * RATE
    count = min(MOST_PROBES, (len(samples) + size // 2) // (3 * size) or int(len(samples) >= 2 * size))
    rest, *clips = np.split(samples, [len(samples) - size * n for n in range(count, 0, -1)])
    clips = [clip for clip in clips if find_speech([clip]).quality.speech_seconds >= 1]
    own = voiceprints_of(recogniser.engine, [("", Utterance.of(find_speech([rest]), recogniser.engine))])
    return (own[0], clips) if own and clips else None
