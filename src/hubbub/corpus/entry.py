"""One labelled recording."""

from dataclasses import dataclass
from pathlib import Path

from hubbub.audio import Recording
from hubbub.base.units import Seconds


@dataclass(frozen=True)
class Entry:
    """A file, or a stretch of one, in which one known speaker talks."""

    speaker: str
    file: Path
    session: str = ""
    word: str = ""
    start: Seconds = 0
    end: Seconds | None = None
    channel: int | None = None

    @property
    def recording(self) -> Recording:
        return Recording(self.file, start=self.start, end=self.end, channel=self.channel)
