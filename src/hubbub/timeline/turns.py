"""The result of a timeline, and its text formats."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hubbub.audio import Recording
from hubbub.base import limits, names
from hubbub.base.units import RATE, Array, Seconds
from hubbub.errors import InputError

LEVEL_RATE = 10
EXCERPT_SECONDS = 120
EXCERPT_MARGIN = 0.2  # at each end of a turn, where the neighbour may be heard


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


@dataclass(frozen=True, eq=False)
class Timeline:
    recording: Recording
    seconds: Seconds
    turns: list[Turn]
    levels: Array
    """The waveform's peak in each tenth of a second."""

    def talk_time(self) -> dict[str, Seconds]:
        """Seconds per speaker, most first."""
        totals: Counter[str] = Counter()
        for turn in self.turns:
            totals[turn.speaker] += round(100 * (turn.end - turn.start))
        return {speaker: hundredths / 100 for speaker, hundredths in totals.most_common()}

    def envelope(self, points: int) -> Array:
        """The levels, brought down to at most so many points for drawing."""
        starts = np.linspace(0, len(self.levels), min(points, len(self.levels)), endpoint=False).astype(int)
        return np.maximum.reduceat(self.levels, starts) if len(starts) else self.levels

    def excerpt(self, speaker: str) -> Recording:
        """One voice's turns joined, up to two minutes: what to enrol it from."""
        wanted = [turn for turn in self.turns if names.key(turn.speaker) == names.key(speaker)]
        if not wanted:
            heard = ", ".join(self.talk_time()) or "none"
            raise InputError(f"No voice in {self.recording.label} is called {speaker!r}", f"Its voices are: {heard}")
        label = f"{wanted[0].speaker} in {self.recording.label}"
        return excerpt(self.recording, [(turn.start, turn.end) for turn in wanted], label)

    def to_rttm(self) -> str:
        """Fields cannot hold spaces, so those become underscores."""
        file = re.sub(r"\s", "_", Path(self.recording.label).stem) or "audio"
        labels: dict[str, str] = {}
        for speaker in self.talk_time():
            label = speaker.replace(" ", "_")
            while label in labels.values() or label == "<NA>":
                label += "_"
            labels[speaker] = label
        return "".join(
            f"SPEAKER {file} 1 {t.start:.3f} {t.end - t.start:.3f} <NA> <NA> {labels[t.speaker]} <NA> <NA>\n"
            for t in self.turns
        )

    def to_srt(self) -> str:
        """SRT has no escapes, so the characters that players read as markup become look-alikes."""
        harmless = str.maketrans("<>{}\\", "‹›｛｝⧵")
        return "".join(
            f"{number}\n{_stamp(turn.start)} --> {_stamp(turn.end)}\n{turn.speaker.translate(harmless)}\n\n"
            for number, turn in enumerate(self.turns, 1)
        )


def excerpt(recording: Recording, turns: Iterable[tuple[Seconds, Seconds]], label: str) -> Recording:
    """The middles of the longest of these (start, end), joined in their order."""
    spans, left = [], float(EXCERPT_SECONDS)
    for start, end in sorted(turns, key=lambda turn: turn[0] - turn[1]):
        if not 0 <= start < end < limits.MOST_HOURS * 3600:
            raise InputError(f"{start} to {end} s is no stretch of {recording.label}")
        margin = min(EXCERPT_MARGIN, (end - start) / 4)
        if (seconds := min(left, end - start - 2 * margin)) > 0:
            spans.append((round((start + margin) * RATE), round((start + margin + seconds) * RATE)))
            left -= seconds
    parts, position, spans = [np.zeros(0, np.float32)], 0, sorted(spans)
    for block in recording.blocks():
        stop = position + len(block)
        parts += [block[max(0, a - position) : b - position] for a, b in spans if a < stop and b > position]
        position = stop
    return Recording(np.concatenate(parts), RATE, name=label)


def _stamp(seconds: Seconds) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"
