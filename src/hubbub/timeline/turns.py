"""What a timeline is made of."""

from dataclasses import asdict, dataclass, field
from typing import Any

from hubbub.base.units import Seconds


@dataclass(frozen=True)
class Turn:
    start: Seconds
    end: Seconds
    speaker: str
    """An enrolled name, or "unknown 1" and so on."""
    enrolled: bool
    confidence: float | None = None
    """Of the name, judged on all of this voice's speech."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Passage(Turn):
    """A segment of a transcript, or the part of one that one person says."""

    text: str = field(kw_only=True)


def content(turn: Turn) -> str:
    """What to write for a turn in a format that tells the speaker in another way."""
    return turn.text if isinstance(turn, Passage) else turn.speaker
