"""A gallery's speakers, enrolled anew without the end of their audio, which then serves to test them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub.audio import Recording, first_seconds
from hubbub.audio.mixing import Noise
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array, Decibels, Seconds
from hubbub.gallery import Gallery
from hubbub.gallery.enrolment import voiceprints_for
from hubbub.noise.place import Place
from hubbub.recognition.analysis import Analysis
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import NARROW, WIDE, Voiceprint, VoiceprintStack
from hubbub.results import Result
from hubbub.speech.profile import Profile

MOST_SPEAKERS = 16
MOST_SECONDS: Seconds = 60  # of each speaker
HELD_OUT_SHARE = 1 / 3
LEAST_EACH: Seconds = 5  # held out of a speaker, which leaves twice as much to enrol
LEAST_IN_ALL: Seconds = 20
MOST_CLIPS, CLIPS_SECONDS = 48, 160  # for each SNR: so many clips, or fewer long ones


class Speaker(NamedTuple):
    voiceprints: list[Voiceprint]
    held_out: Array


@dataclass(frozen=True, eq=False)
class HeldOutSpeech:
    recogniser: Recogniser
    """Of the whole gallery, but it has not heard `audio`."""
    audio: dict[str, Array]
    false_accept: float

    @staticmethod
    def of(gallery: Gallery, clip_length: int) -> "HeldOutSpeech | None":
        """None if the gallery has too little speech to spare."""
        whole, least = gallery.recogniser(), max(LEAST_EACH, clip_length / RATE)
        spare = {name: _spare_seconds(gallery, name) for name in _spread(whole.names)}
        names = [name for name, seconds in spare.items() if seconds >= least]
        if sum(spare[name] for name in names) < LEAST_IN_ALL:
            return None
        split = zip(names, in_parallel(lambda name: _split(gallery, name), names), strict=True)
        speakers = {name: speaker for name, speaker in split if speaker.voiceprints}
        audio = {name: speaker.held_out for name, speaker in speakers.items()}
        if sum(map(len, audio.values())) < LEAST_IN_ALL * RATE:
            return None
        return HeldOutSpeech(_with_speakers(whole, speakers), audio, gallery.false_accept)

    @property
    def seconds(self) -> Seconds:
        return sum(map(len, self.audio.values())) / RATE

    @property
    def closed_set(self) -> bool:
        """Whether the gallery can only rank its speakers, and cannot say "unknown"."""
        return bool(self.recogniser.obstacle)

    def leads(self, place: Place, noise: Noise | None, snr_db: Decibels) -> Array:
        """The `lead` of each of many clips, recorded in the place."""

        def ask(trial: tuple[int, tuple[str, Array]]) -> float:
            seed, (name, clip) = trial
            recording = Recording(place.record(clip, noise, snr_db, seed), RATE)
            analysis = Analysis.of(recording, self.recogniser.engine)
            result = analysis.identify(self.recogniser, closed_set=self.closed_set, false_accept=self.false_accept)
            return lead(result, name)

        return np.array(list(in_parallel(ask, enumerate(self._clips(place.clip_length)))))

    def _clips(self, length: int) -> list[tuple[str, Array]]:
        """As many of each speaker, evenly spaced. They may overlap, as each meets another stretch of the noise."""
        each = max(1, min(MOST_CLIPS, CLIPS_SECONDS * RATE // length) // len(self.audio))
        clips = [
            (name, samples[first : first + length])
            for name, samples in self.audio.items()
            for first in np.linspace(0, max(0, len(samples) - length), each).astype(int)
        ]
        return [(name, clip) for name, clip in clips if clip.any()]


def lead(result: Result, name: str) -> float:
    """How far the speaker's score lies above the threshold. It is infinite where no threshold decided the result."""
    if result.candidates and result.candidates[0].speaker == name and result.threshold is not None:
        above = result.candidates[0].score - result.threshold
        if (above > 0) == result.accepted:
            return above
    return np.inf if result.speaker == name else -np.inf


def _spread(names: Sequence[str]) -> Sequence[str]:
    return [names[index] for index in np.linspace(0, len(names) - 1, min(len(names), MOST_SPEAKERS)).astype(int)]


def _spare_seconds(gallery: Gallery, name: str) -> Seconds:
    return HELD_OUT_SHARE * min(MOST_SECONDS, sum(recording.seconds for recording in gallery.recordings(name)))


def _split(gallery: Gallery, name: str) -> Speaker:
    recordings = gallery.recordings(name)
    samples = first_seconds(recordings, MOST_SECONDS)
    kept, held_out = np.split(samples, [len(samples) - round(HELD_OUT_SHARE * len(samples))])
    ends = np.cumsum([round(recording.seconds * RATE) for recording in recordings])
    enrolment = [(Recording(part, RATE), "") for part in np.split(kept, ends[ends < len(kept)])]
    return Speaker(voiceprints_for(gallery.recogniser().engine, enrolment), held_out)


def _with_speakers(whole: Recogniser, speakers: Mapping[str, Speaker]) -> Recogniser:
    """A copy in which these speakers' voiceprints take the place of their stored ones."""
    stacks = {WIDE: VoiceprintStack(whole.names, whole.voiceprints, whole.profiles), NARROW: whole.narrow}
    bands = {band: _replaced(stack, band, speakers) for band, stack in stacks.items() if stack}
    return Recogniser.from_stacks(whole.engine, whole.calibration, bands)


def _replaced(stack: VoiceprintStack, band: str, speakers: Mapping[str, Speaker]) -> VoiceprintStack:
    values, profiles = stack.values.copy(), stack.profiles.to_array()
    for name, speaker in speakers.items():
        row = stack.names.index(name)
        voiceprint = next(voiceprint for voiceprint in speaker.voiceprints if voiceprint.band == band)
        values[row], profiles[row] = voiceprint.values, voiceprint.profile.to_array()
    return VoiceprintStack(stack.names, values, Profile.from_array(profiles))
