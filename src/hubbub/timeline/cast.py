"""The voices heard so far in one recording or stream, and which of them are enrolled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub import names, profile
from hubbub.engines import separator_for
from hubbub.engines.backend import unit
from hubbub.results import Result
from hubbub.roster import Roster
from hubbub.speech import Frames, Quality
from hubbub.timeline.likeness import same_voice_odds
from hubbub.timeline.turns import Turn
from hubbub.units import Array, Seconds
from hubbub.voice import Voice

SAME_ODDS = 1.2
MOST_ROWS = 3000  # of a description that is not an embedding


@dataclass(frozen=True, eq=False)
class Sample:
    """Speech by one person, as both engines have heard it. Samples add up."""

    embedding: Array  # by the separator, as long as its seconds of speech
    description: Array | None  # by the gallery's engine, if that is another
    quality: Quality
    parts: int = 1

    def __add__(self, other: "Sample") -> "Sample":
        rows = None
        if self.description is not None and other.description is not None:
            rows = np.concatenate([self.description, other.description])
            rows = rows[:: -(-len(rows) // MOST_ROWS)]
        return Sample(self.embedding + other.embedding, rows, self.quality + other.quality, self.parts + other.parts)

    @cached_property
    def profile(self) -> Array:
        return profile.of(self.quality)

    @cached_property
    def whole(self) -> tuple[Array, Array]:
        """Its embedding and profile, as one long clip."""
        return unit(self.embedding), self.profile

    @cached_property
    def typical(self) -> tuple[Array, Array]:
        """The mean of its parts. Unlike `whole`, that does not grow surer when the same words come again."""
        mean = self.profile.copy()
        mean[profile.SECONDS] /= self.parts
        return self.embedding / self.quality.speech_seconds, mean


@dataclass(eq=False)
class Member:
    sample: Sample
    verdict: Result  # of the gallery, on the whole sample
    successor: "Member | None" = None  # the member that this one turned out to be

    @property
    def name(self) -> str | None:
        return self.verdict.speaker

    def resolved(self) -> "Member":
        member = self
        while member.successor:
            member = member.successor
        return member


class Cast:
    def __init__(self, roster: Roster, false_accept: float) -> None:
        self.roster, self.separator = roster, separator_for(roster.engine)
        self.members: list[Member] = []
        self._false_accept = false_accept
        self._numbers: dict[Member, str] = {}
        self._count = 0

    def hear(self, frames: Frames) -> Sample:
        """The frames must hold some speech."""
        frames, engine = frames[frames.near_speech()], self.roster.engine
        description = engine.describe(frames) if self.roster.names and engine is not self.separator else None
        return Sample(self.separator.describe(frames)[0], description, Quality.of(frames))

    def candidate(self, sample: Sample) -> Member:
        """A member who is not in the cast yet."""
        description = sample.embedding[None] if self.roster.engine is self.separator else sample.description
        enough = sample.quality.speech_seconds >= self.roster.engine.least_seconds
        voice = Voice(description if enough else None, sample.quality)
        return Member(sample, self.roster.identify(voice, top=1, false_accept=self._false_accept))

    def update(self, member: Member, sample: Sample) -> None:
        member.sample, member.verdict = sample, self.candidate(sample).verdict

    def affinities(self, member: Member, others: Sequence[Member], whole: bool = False) -> Array:
        """The log odds of being each of the others. Where both are named, the gallery has settled it."""
        if not others:
            return np.zeros(0)
        (embedding, own), *views = (m.sample.whole if whole else m.sample.typical for m in (member, *others))
        embeddings, profiles = map(np.array, zip(*views, strict=True))
        odds = same_voice_odds(self.separator, embeddings @ embedding, own, profiles)
        if member.name:
            odds += [0 if not other.name else 100 if other.name == member.name else -100 for other in others]
        return odds

    def admit(self, newcomers: Iterable[Member]) -> None:
        """Add members, then join the likeliest pair for as long as it is likely enough."""
        self.members += newcomers
        members, count = list(self.members), len(self.members)
        odds = np.array([self.affinities(member, members) for member in members]).reshape(count, count)
        np.fill_diagonal(odds, -np.inf)
        while count and odds.max() > SAME_ODDS:
            kept, gone = sorted(divmod(int(odds.argmax()), count))
            self.merge(members[kept], members[gone])
            alive = np.array([member.successor is None for member in members])
            odds[kept] = odds[:, kept] = np.where(alive, self.affinities(members[kept], members), -np.inf)
            odds[gone] = odds[:, gone] = odds[kept, kept] = -np.inf

    def merge(self, kept: Member, gone: Member) -> None:
        self.update(kept, kept.sample + gone.sample)
        gone.successor = kept
        self.members.remove(gone)

    def label(self, member: Member) -> str:
        """The name, or "unknown 1" and so on in the order of asking."""
        member = member.resolved()
        if member.name:
            return member.name
        while member not in self._numbers:
            self._count += 1
            if f"unknown {self._count}" not in self._taken:
                self._numbers[member] = f"unknown {self._count}"
        return self._numbers[member]

    def turn(self, member: Member, start: Seconds, end: Seconds) -> Turn:
        verdict = member.resolved().verdict
        return Turn(start, end, self.label(member), verdict.accepted, verdict.confidence if verdict else None)

    @cached_property
    def _taken(self) -> set[str]:
        return {names.key(name) for name in self.roster.names if name[:7].lower() == "unknown"}
