"""Simulated enrolments and probes, in the conditions that a calibration must hold for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from hubbub.audio import Audio, Recording, first_seconds
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.parallel import in_parallel
from hubbub.base.progress import Progress
from hubbub.base.units import RATE, Array, Decibels, Seconds
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.gallery.enrolment import voiceprints_for
from hubbub.lab.trials import Split
from hubbub.recognition.voiceprints import Voiceprint
from hubbub.speech.pieces import find_speech

Item = TypeVar("Item")

ENROLMENT_SECONDS = {1.5: 0.06, 3: 0.14, 8: 0.25, 24: 0.55}  # each with its share of the galleries
PROBE_SECONDS = {0.6: 0.06, 1: 0.1, 2: 0.3, 3: 0.38, 5: 0.08, 10: 0.05, 30: 0.03}
MOST_SECONDS = 120  # of each speaker's audio of each kind
SNRS = (np.inf, np.inf, np.inf, np.inf, 20, 10, 10, 10, 5, 0, 0)
SOURCES = ("cross", "enrolled", "cross", "same")
"""Of probes, in turn: another session, the enrolled audio itself (for use as a stranger only), or its session."""
ATTEMPTS = 10  # to find a stretch that can be enrolled


@dataclass(frozen=True, eq=False)
class Setting:
    """A way of being recorded. Each recording meets one of the rooms, noises, SNRs and devices, drawn at random."""

    name: str
    probes: int  # per speaker
    noises: Sequence[Noise]
    snrs: Sequence[Decibels] = SNRS
    enrolment_snr: Decibels | None = np.inf  # None if nobody enrols in it
    rooms: Sequence[Array] = ()
    devices: Sequence[Callable[[Array], Array]] = ()  # what microphones, lines and codecs do to the samples
    narrowed: bool = False  # whether its probes are also to meet voiceprints from the telephone


class SpeakerAudio(NamedTuple):
    """What one speaker enrols on, and what else there is from that session and from others."""

    enrolled: Sequence[Audio]
    same: Sequence[Audio] = ()
    cross: Sequence[Audio] = ()

    @staticmethod
    def of(split: Split) -> "SpeakerAudio":
        return SpeakerAudio(*([entry.recording for entry in own] for own in (split.enrolment, split.same, split.cross)))


class SimulatedProbe(NamedTuple):
    setting: str
    source: str
    seconds: Seconds
    snr_db: Decibels
    room: int  # the position among its setting's rooms, or -1
    noise: int  # likewise
    utterance: Utterance


EnrolmentKind = tuple[str, Seconds]
"""A setting's name, and the length of the recording."""


class SimulatedSpeaker(NamedTuple):
    voiceprints: dict[EnrolmentKind, list[Voiceprint]]
    probes: list[SimulatedProbe]


def simulate(
    engine: Engine, audio: Sequence[SpeakerAudio], settings: Sequence[Setting], on_progress: Progress | None = None
) -> list[SimulatedSpeaker]:
    """Every speaker in every setting. One who cannot be enrolled in all of them is left out."""
    kinds = sum(setting.enrolment_snr is not None for setting in settings) * len(ENROLMENT_SECONDS)
    speakers = []
    for done, speaker in enumerate(in_parallel(lambda job: _simulate(engine, *job, settings), enumerate(audio)), 1):
        if len(speaker.voiceprints) == kinds:
            speakers.append(speaker)
        if on_progress:
            on_progress(done, len(audio))
    return speakers


def _simulate(engine: Engine, number: int, speaker: SpeakerAudio, settings: Sequence[Setting]) -> SimulatedSpeaker:
    random = np.random.default_rng(number)
    audio = {source: first_seconds(own, MOST_SECONDS) for source, own in speaker._asdict().items() if own}
    sources = [(source, audio[source]) for source in SOURCES if source in audio]
    voiceprints = dict(item for setting in settings for item in _enrol(engine, audio["enrolled"], setting, random))
    probes = [probe for setting in settings for probe in _probe(engine, sources, setting, random)]
    return SimulatedSpeaker(voiceprints, probes)


def _enrol(
    engine: Engine, audio: Array, setting: Setting, random: np.random.Generator
) -> Iterator[tuple[EnrolmentKind, list[Voiceprint]]]:
    if setting.enrolment_snr is None:
        return
    for seconds in ENROLMENT_SECONDS:
        for _ in range(ATTEMPTS):
            samples, _, _ = _record(audio, seconds, setting, setting.enrolment_snr, random)
            if voiceprints := voiceprints_for(engine, [(Recording(samples, RATE), "")]):
                yield (setting.name, seconds), voiceprints
                break


def _probe(
    engine: Engine, sources: list[tuple[str, Array]], setting: Setting, random: np.random.Generator
) -> Iterator[SimulatedProbe]:
    for number in range(setting.probes):
        source, audio = sources[number % len(sources)]
        seconds = random.choice(list(PROBE_SECONDS), p=list(PROBE_SECONDS.values()))
        snr = random.choice(setting.snrs)
        samples, room, noise = _record(audio, seconds, setting, snr, random)
        utterance = Utterance.of(find_speech([samples]), engine)
        if utterance.description is not None:
            utterance = utterance.with_narrow(engine) if setting.narrowed else replace(utterance, pieces=())
            yield SimulatedProbe(setting.name, source, seconds, snr, room, noise, utterance)


def _record(
    audio: Array, seconds: Seconds, setting: Setting, snr_db: Decibels, random: np.random.Generator
) -> tuple[Array, int, int]:
    """A stretch of the audio as recorded in the setting, and the positions of the room and the noise that it met."""
    size = round(seconds * RATE)
    clip = audio[random.integers(max(1, len(audio) - size)) :][:size]
    room_number, room = _one_of(setting.rooms, random)
    noise_number, noise = _one_of(setting.noises if snr_db < np.inf and clip.any() else (), random)
    _, device = _one_of(setting.devices, random)
    seed = int(random.integers(1 << 31))
    samples = mix_samples(clip, noise, snr_db, rule=SnrRule.LONG_TERM, room=room, seed=seed).samples
    return device(samples) if device else samples, room_number, noise_number


def _one_of(items: Sequence[Item], random: np.random.Generator) -> tuple[int, Item | None]:
    if not items:
        return -1, None
    position = int(random.integers(len(items)))
    return position, items[position]
