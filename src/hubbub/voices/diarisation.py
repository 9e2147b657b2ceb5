"""Who spoke when in one recording, with no names yet. These records hold no audio and no model."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hubbub.base.units import Array, Decibels, Seconds, Span
from hubbub.engines.utterance import Utterance
from hubbub.errors import InputError
from hubbub.speech.quality import Quality

LEVEL_RATE = 10
MOST_SPEAKERS = 1000


@dataclass(frozen=True)
class SpeakerCount:
    """How many people the user knows to speak."""

    least: int = 1
    most: int = MOST_SPEAKERS

    def __post_init__(self) -> None:
        if not 1 <= self.least <= self.most <= MOST_SPEAKERS:
            raise InputError(f"The number of speakers must lie from 1 to {MOST_SPEAKERS}, and a range must rise")

    @staticmethod
    def of(speakers: int | tuple[int, int] | str | None) -> "SpeakerCount":
        """From None, 3, (2, 4), "3" or "2-4"."""
        if speakers is None:
            return SpeakerCount()
        if isinstance(speakers, tuple | list):
            return SpeakerCount(*speakers)
        least, dash, most = str(speakers).replace("–", "-").partition("-")
        try:
            return SpeakerCount(int(least), int(most if dash else least))
        except ValueError:
            raise InputError(f"{speakers!r} is not a number of speakers", "Write 3, or a range such as 2-4") from None


ANY_NUMBER = SpeakerCount()


def total_seconds(spans: Iterable[Span]) -> Seconds:
    return sum(end - start for start, end in spans)


@dataclass(frozen=True, eq=False)
class Voice:
    """One person's speech in a recording."""

    turns: list[Span]
    """Whenever this person speaks, even over someone else."""
    leading: list[Span]
    """The time that is this person's when each moment must have one speaker, as in a transcript."""
    alone: list[Span]
    """When nobody else is heard. Only this is fit to enrol."""
    level_db: Decibels = 0
    """Of their speech, for comparing it with the other voices'."""
    channel: int | None = None
    """Where people have a channel each, this person's; 1 is the first. `alone` then holds for that channel."""
    utterance: Utterance = field(default_factory=lambda: Utterance(None, Quality.none()))
    """Their speech without the others', as the engine that names people has described it."""
    embedding: Array | None = None
    """The same as a unit vector, by the engine that tells voices apart. None if there is too little speech."""

    @property
    def seconds(self) -> Seconds:
        return total_seconds(self.turns)


@dataclass(frozen=True, eq=False)
class Diarisation:
    seconds: Seconds
    voices: list[Voice]
    """In the order in which they are first heard. Who is enrolled has no bearing on them."""
    levels: Array
    """The waveform's peak in each tenth of a second."""
    stray_seconds: Seconds = 0
    """Of what sounds like speech but is nobody's, such as babble or a song."""
