"""The answers that hubbub gives."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from hubbub.base.units import Decibels, Seconds


class Outcome(StrEnum):
    MATCH = "match"
    UNKNOWN = "unknown"
    NO_SPEECH = "no_speech"
    TOO_SHORT = "too_short"
    ERROR = "error"


@dataclass(frozen=True)
class Candidate:
    speaker: str
    score: float


@dataclass(frozen=True)
class VoiceHeard:
    """One of the voices in a recording."""

    speaker: str | None
    """None for a voice that is not enrolled."""
    seconds: Seconds
    start: Seconds | None
    """When it is first heard, where the voices had to be told apart."""
    confidence: float | None = None


@dataclass(frozen=True)
class Result:
    """The answer to `identify`, `verify` or `compare`."""

    file: str
    outcome: Outcome
    speaker: str | None = None
    """Set only with a match."""
    confidence: float | None = None
    """The probability that the first candidate is the speaker, at even odds beforehand.

    It is at most 0.9 without a match, and None if it is not known.
    """
    speech_seconds: Seconds = 0
    snr_db: Decibels | None = None
    candidates: tuple[Candidate, ...] = ()
    """Best first; for `verify`, the claimed speaker alone."""
    threshold: float | None = None
    """What the first candidate's score had to exceed."""
    reason: str | None = None
    """Why there is no match."""
    several_voices: bool = False
    """More than one person seems to speak; `timeline` tells who and when."""
    advice: str | None = None
    """With no match, what would most likely help."""
    voices: tuple[VoiceHeard, ...] = ()
    """Each voice heard. The first is the main one, which the rest of the result is about."""

    @property
    def accepted(self) -> bool:
        return self.outcome == Outcome.MATCH

    def __bool__(self) -> bool:
        """So that `if gallery.verify(...)` lets no stranger in."""
        return self.accepted

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class ClipReport:
    file: str
    seconds: Seconds
    speech_seconds: Seconds
    snr_db: Decibels | None
    added: bool
    """False if the speaker had this recording already."""


@dataclass(frozen=True)
class Enrolment:
    speaker: str
    speech_seconds: Seconds
    """All that the gallery now has of this speaker."""
    clips: tuple[ClipReport, ...]
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """The recordings of a corpus that were passed over, and why."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
