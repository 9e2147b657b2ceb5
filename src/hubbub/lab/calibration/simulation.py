"""Simulated galleries and probes, in the conditions that a calibration must hold for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hubbub.audio import first_seconds
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array, Decibels, Seconds
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.lab.calibration.fitting import Trials
from hubbub.lab.trials import Split
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Voiceprint, voiceprints_of
from hubbub.speech.pieces import find_speech
from hubbub.speech.profile import Profile

ENROLMENT_SECONDS = {1.5: 0.08, 3: 0.15, 8: 0.27, 24: 0.5}  # each with its share of the galleries
PROBE_SECONDS = {0.6: 0.07, 1: 0.1, 2: 0.15, 3: 0.42, 5: 0.12, 10: 0.08, 30: 0.06}
MOST_SECONDS = 120  # of each speaker's audio of each kind
SNRS = (np.inf, np.inf, np.inf, 20, 10, 10, 5, 0, 0)


@dataclass(frozen=True, eq=False)
class Channel:
    """What everyone who is recorded in one place has in common."""

    name: str
    probes: int  # per speaker
    room: Array | None = None
    telephone: bool = False
    noise: Noise | None = None  # present at enrolment too


@dataclass(frozen=True, eq=False)
class SimulatedProbe:
    """One probe."""

    speaker: int
    channel: str
    cross: bool
    seconds: Seconds
    snr_db: Decibels
    voice: Utterance


@dataclass(eq=False)
class Simulation:
    """Speakers go by their position in the list of splits."""

    engine: Engine
    voiceprints: list[dict[tuple[str, Seconds], list[Voiceprint]]]  # per speaker, by channel and length
    probes: list[SimulatedProbe]
    _scored: dict[tuple[str, Seconds], tuple[Recogniser, Array]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.speaker = np.array([probe.speaker for probe in self.probes])
        self.channel = np.array([probe.channel for probe in self.probes])
        self.profiles = Profile.stack(probe.voice.profile for probe in self.probes)

    def gallery(self, enrolment: tuple[str, Seconds], members: Array, probes: Array) -> tuple[Recogniser, Array]:
        """The members' recogniser, whose names are their numbers, and the probes' scores against it."""
        if enrolment not in self._scored:
            everyone = Recogniser.of(
                self.engine, None, {str(i): own[enrolment] for i, own in enumerate(self.voiceprints)}
            )
            self._scored[enrolment] = everyone, np.full((len(self.probes), len(everyone)), np.nan, np.float32)
        everyone, scores = self._scored[enrolment]
        for index in probes[np.isnan(scores[probes, 0])]:
            scores[index] = everyone.scores(self.probes[index].voice.description)
        recogniser = everyone.only(members)
        return recogniser, scores[np.ix_(probes, members)] * (recogniser.gains / everyone.gains[members])

    def draw(
        self,
        members: Array,
        pool: Array,
        channels: tuple[str, str],
        random: np.random.Generator,
        aim: float = DEFAULT_FALSE_ACCEPT,
    ) -> tuple[Trials, Trials]:
        """Trials of the best candidate and of a claim, in one gallery. Probes and claims come from `pool`."""
        eligible = np.isin(self.speaker, pool) & (self.channel == channels[1])
        inside = np.isin(self.speaker, members)
        sides = [np.flatnonzero(eligible & ~inside), np.flatnonzero(eligible & inside)]
        probes = np.concatenate(
            [random.choice(side, n * bool(len(side))) for side, n in zip(sides, (20, 8), strict=True)]
        )
        seconds = random.choice(list(ENROLMENT_SECONDS), p=list(ENROLMENT_SECONDS.values()))
        recogniser, scores = self.gallery((channels[0], seconds), members, probes)
        is_speaker = self.speaker[probes, None] == members
        stranger = ~is_speaker.any(1)
        claims = np.where(
            stranger, random.choice(np.flatnonzero(np.isin(members, pool)), len(probes)), is_speaker.argmax(1)
        )

        def trials(chosen: Array) -> Trials:
            factors, _ = recogniser.evidence(scores, chosen, self.profiles[probes])
            right = is_speaker[np.arange(len(probes)), chosen]
            return Trials(factors, stranger, right, np.full(len(probes), len(members)), np.full(len(probes), aim))

        return trials(scores.argmax(1)), trials(claims)


def simulate(
    engine: Engine,
    splits: Sequence[Split],
    channels: Sequence[Channel],
    noises: Sequence[Noise],
    on_progress: Callable[[int, int], None] | None = None,
) -> Simulation:
    """Hear every speaker through every channel. One whose enrolment holds no speech is left out."""

    def hear_speaker(number: int) -> "_Speaker":
        return _Speaker(engine, splits[number], channels, noises, np.random.default_rng(number))

    voiceprints: list[dict[tuple[str, Seconds], list[Voiceprint]]] = []
    probes: list[SimulatedProbe] = []
    for done, speaker in enumerate(in_parallel(hear_speaker, range(len(splits))), 1):
        if len(speaker.voiceprints) == len(channels) * len(ENROLMENT_SECONDS):
            probes += [SimulatedProbe(len(voiceprints), *probe) for probe in speaker.probes]
            voiceprints.append(speaker.voiceprints)
        if on_progress:
            on_progress(done, len(splits))
    return Simulation(engine, voiceprints, probes)


class _Speaker:
    def __init__(
        self,
        engine: Engine,
        split: Split,
        channels: Sequence[Channel],
        noises: Sequence[Noise],
        random: np.random.Generator,
    ) -> None:
        self._engine, self._noises, self._random = engine, noises, random
        enrolment = first_seconds((entry.recording for entry in split.enrolment), MOST_SECONDS)
        pools = [
            (cross, first_seconds((entry.recording for entry in own), MOST_SECONDS))
            for cross, own in ((False, split.same), (True, split.cross))
            if own
        ]
        self.voiceprints = {key: value for channel in channels for key, value in self._enrol(enrolment, channel)}
        self.probes = [probe for channel in channels for probe in self._probe(pools, channel)]

    def _enrol(self, audio: Array, channel: Channel) -> Iterator[tuple[tuple[str, Seconds], list[Voiceprint]]]:
        for seconds in ENROLMENT_SECONDS:
            for _attempt in range(10):
                voice = self._hear(audio, seconds, channel, channel.noise, 10)
                if own := voiceprints_of(self._engine, [("", voice)]):
                    yield (channel.name, seconds), own
                    break

    def _probe(
        self, pools: list[tuple[bool, Array]], channel: Channel
    ) -> Iterator[tuple[str, bool, Seconds, Decibels, Utterance]]:
        for number in range(channel.probes if pools else 0):
            cross, audio = pools[number % len(pools)]
            seconds = self._random.choice(list(PROBE_SECONDS), p=list(PROBE_SECONDS.values()))
            snr = self._random.choice((5, 10, 15) if channel.noise else SNRS)
            noise = channel.noise or (
                self._noises[int(self._random.integers(len(self._noises)))] if snr < np.inf else None
            )
            voice = self._hear(audio, seconds, channel, noise, snr)
            if voice.description is not None:
                yield channel.name, cross, seconds, snr, voice

    def _hear(
        self, audio: Array, seconds: Seconds, channel: Channel, noise: Noise | None, snr_db: Decibels
    ) -> Utterance:
        size = round(seconds * RATE)
        clip = audio[self._random.integers(max(1, len(audio) - size)) :][:size]
        mixture = mix_samples(
            clip,
            noise if clip.any() else None,
            snr_db,
            rule=SnrRule.LONG_TERM,
            room=channel.room,
            telephone=channel.telephone,
            seed=int(self._random.integers(1 << 31)),
        )
        return Utterance.of(find_speech(mixture.recording.blocks()), self._engine)
