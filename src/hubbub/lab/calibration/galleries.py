"""Galleries drawn from simulated speakers, and the trials that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import Array, Seconds
from hubbub.engines import Engine
from hubbub.lab.calibration.fitting import Trials
from hubbub.lab.calibration.simulation import ENROLMENT_SECONDS, EnrolmentKind, SimulatedSpeaker
from hubbub.recognition.decision import LEAST_FOR_NORMALISING, Calibration
from hubbub.recognition.recogniser import Recogniser
from hubbub.speech.profile import Profile

GALLERY_SIZES = {1: 0.2, 2: 0.16, 3: 0.16, 5: 0.16, 10: 0.1, 20: 0.1, 50: 0.12}  # each with its share
STRANGER_PROBES, MEMBER_PROBES = 12, 6  # per gallery


def draw_size(engine: Engine, random: np.random.Generator) -> int:
    size = random.choice(list(GALLERY_SIZES), p=list(GALLERY_SIZES.values()))
    return size if engine.embeds else max(size, LEAST_FOR_NORMALISING)


def draw_seconds(random: np.random.Generator) -> Seconds:
    return random.choice(list(ENROLMENT_SECONDS), p=list(ENROLMENT_SECONDS.values()))


@dataclass(frozen=True, eq=False)
class Draw:
    """One gallery, and some probes of its members and of strangers."""

    recogniser: Recogniser
    probes: Array  # positions in the population's
    scores: Array
    profiles: Profile
    is_speaker: Array  # [probes, members]
    claims: Array  # a member claims their own name, and a stranger any
    aim: float  # the share of its strangers that the bar should let through

    @property
    def stranger(self) -> Array:
        return self.is_speaker.sum(1) == 0

    @cached_property
    def trials(self) -> tuple[Trials, Trials]:
        """For fitting the rules for the best candidate, and for a claim."""
        return self._trials(self.scores.argmax(1)), self._trials(self.claims)

    def accepted(self, calibration: Calibration, as_claims: bool = False) -> Array:
        """Whether a stranger's probe gets a name, and a member's the right one."""
        recogniser = replace(self.recogniser, calibration=calibration)
        if as_claims:
            return recogniser.judge_claims(self.scores, self.claims, self.profiles).accepted
        named = np.array([result.accepted for result in recogniser.decide(self.scores, self.profiles, top=1)], bool)
        return named & (self.stranger | (self.scores.argmax(1) == self.claims))

    def _trials(self, chosen: Array) -> Trials:
        factors, _ = self.recogniser.evidence(self.scores, chosen, self.profiles)
        right, each = self.is_speaker[np.arange(len(chosen)), chosen], np.ones(len(chosen))
        return Trials(factors, self.stranger, right, len(self.recogniser) * each, self.aim * each)


@dataclass(frozen=True)
class Errors:
    """Shares of the probes, at the default threshold."""

    strangers_named: float
    missed: float

    @staticmethod
    def of(tests: Sequence[tuple[Calibration, Draw]], as_claims: bool = False) -> "Errors":
        accepted = np.concatenate([draw.accepted(calibration, as_claims) for calibration, draw in tests])
        stranger = np.concatenate([draw.stranger for _, draw in tests])
        return Errors(float(accepted[stranger].mean()), float(1 - accepted[~stranger].mean()))


class Population:
    """Simulated speakers, who go by their positions, and all their probes in one list."""

    def __init__(self, engine: Engine, speakers: Sequence[SimulatedSpeaker]) -> None:
        self.engine, self.speakers = engine, speakers
        self.probes = [probe for speaker in speakers for probe in speaker.probes]
        self.speaker = np.repeat(np.arange(len(speakers)), [len(speaker.probes) for speaker in speakers])
        self.source = np.array([probe.source for probe in self.probes])
        self.profiles = Profile.stack(probe.utterance.profile for probe in self.probes)

    def draw(
        self,
        members: Mapping[int, EnrolmentKind],
        eligible: Array,
        random: np.random.Generator,
        aim: float = DEFAULT_FALSE_ACCEPT,
    ) -> Draw:
        """A gallery of the members, each enrolled in their own way, and some of the probes at `eligible`."""
        voiceprints = {str(number): self.speakers[number].voiceprints[kind] for number, kind in members.items()}
        recogniser = Recogniser.of(self.engine, None, voiceprints)
        inside = np.isin(self.speaker[eligible], list(members))
        strangers, own = eligible[~inside], eligible[inside & (self.source[eligible] != "enrolled")]
        probes = np.append(_some(strangers, STRANGER_PROBES, random), _some(own, MEMBER_PROBES, random))
        scores = np.array([recogniser.score(self.probes[index].utterance) for index in probes])
        is_speaker = self.speaker[probes, None] == list(members)
        claims = np.where(is_speaker.any(1), is_speaker.argmax(1), random.integers(len(members), size=len(probes)))
        return Draw(
            recogniser, probes, scores.reshape(is_speaker.shape), self.profiles[probes], is_speaker, claims, aim
        )


def _some(probes: Array, count: int, random: np.random.Generator) -> Array:
    return random.choice(probes, count) if len(probes) else probes
