"""The diarisation error of timelines against a reference in RTTM. It needs the extra `score`."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hubbub.base.units import Seconds
from hubbub.corpus.files import read_text
from hubbub.errors import InputError, require
from hubbub.timeline.exports import rttm_ids
from hubbub.timeline.timeline import Timeline
from hubbub.timeline.turns import Turn

metrics = require("pyannote.metrics.diarization", "score")
core = require("pyannote.core", "score")


@dataclass(frozen=True)
class DiarisationError:
    """The parts are in seconds. Overlap counts once for each speaker."""

    file: str
    speech: Seconds
    missed: Seconds
    false_alarm: Seconds
    confused: Seconds

    @property
    def der(self) -> float | None:
        """The diarisation error rate, in percent; None if the reference has no speech."""
        return 100 * (self.missed + self.false_alarm + self.confused) / self.speech if self.speech else None

    @staticmethod
    def total(errors: Sequence["DiarisationError"]) -> "DiarisationError":
        parts = [(error.speech, error.missed, error.false_alarm, error.confused) for error in errors]
        return DiarisationError("all", *(round(sum(part), 3) for part in zip(*parts, strict=True)))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"der": self.der}


@dataclass(frozen=True)
class Reference:
    """Who truly spoke when, for each recording that an RTTM file names."""

    name: str
    turns: dict[str, list[Turn]]

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Reference":
        turns: dict[str, list[Turn]] = {}
        for number, line in enumerate(read_text(Path(path)).splitlines(), 1):
            if (row := line.split()) and row[0].upper() == "SPEAKER":
                turn = _turn(row, f"{os.fspath(path)}, line {number}")
                turns.setdefault(row[1], []).append(turn)
        if not turns:
            raise InputError(f"{os.fspath(path)} has no SPEAKER lines", "Give a file in the format RTTM")
        return Reference(os.fspath(path), turns)

    def score(self, timelines: Sequence[Timeline], collar: Seconds = 0) -> list[DiarisationError]:
        """`collar` is left out on each side of every start and end in the reference."""
        metric, errors = metrics.DiarizationErrorRate(collar=2 * collar), []
        for timeline, file in zip(timelines, self.match(rttm_ids(t.recording for t in timelines)), strict=True):
            truth = self.turns[file]
            whole = core.Timeline([core.Segment(0, max(timeline.seconds, *(turn.end for turn in truth)))])
            parts = metric(_annotation(truth), _annotation(timeline.turns), uem=whole, detailed=True)
            seconds = (round(parts[part], 3) for part in ("total", "missed detection", "false alarm", "confusion"))
            errors.append(DiarisationError(timeline.recording.label, *seconds))
        return errors

    def match(self, ids: Sequence[str]) -> Sequence[str]:
        """What the reference calls these recordings. One recording goes with a reference of one, whatever its name."""
        if len(ids) == len(self.turns) == 1:
            return list(self.turns)
        if absent := [file for file in ids if file not in self.turns]:
            remedy = f"The second field of each line names its recording, as in {next(iter(self.turns))!r}"
            raise InputError(f"{self.name} has no turns for {absent[0]!r}", remedy)
        return ids


def _turn(row: Sequence[str], where: str) -> Turn:
    try:
        start, length, speaker = float(row[3]), float(row[4]), row[7]
        if not (0 <= start < math.inf and 0 <= length < math.inf):
            raise ValueError("a time is negative or not finite")
    except (ValueError, IndexError):
        remedy = "Write it as in: SPEAKER meeting 1 0.50 2.25 <NA> <NA> Ana <NA> <NA>"
        raise InputError(f"{where} has no start, length and speaker", remedy) from None
    return Turn(start, start + length, speaker, enrolled=False)


def _annotation(turns: Iterable[Turn]) -> Any:
    annotation = core.Annotation()
    for track, turn in enumerate(turns):
        annotation[core.Segment(turn.start, turn.end), track] = turn.speaker
    return annotation
