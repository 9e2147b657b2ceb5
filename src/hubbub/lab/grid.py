"""The cells of an experiment, and what its jobs carry with them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hubbub.audio import Recording
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.corpus import Entry
from hubbub.engines.function import Function
from hubbub.lab.conditions import CLEAN, Condition, Mixer
from hubbub.lab.systems import System, engine_for
from hubbub.recognition.portable import PortableEngine, portable

EnrolmentStyle = Literal["clean", "matched", "multi"]


class Cell(NamedTuple):
    engine: str
    condition: Condition


@dataclass(frozen=True, eq=False)
class Setup:
    """All that a job needs beside its clips."""

    cells: Sequence[Cell]
    mixer: Mixer
    style: EnrolmentStyle = "clean"
    false_accept: float = DEFAULT_FALSE_ACCEPT
    claims: bool = False
    same_clips: bool = False
    """Whether a clip that one engine will not enrol is left out for all."""
    systems: dict[str, System] = field(default_factory=dict)
    """What each cell's engine stands for. Those that are not given are opened by their names."""

    def __post_init__(self) -> None:
        for name, _ in self.cells:
            if name not in self.systems:
                self.systems[name] = System(PortableEngine(engine_for(name)))

    def enrolled_in(self, condition: Condition) -> Condition:
        return condition if self.style == "matched" else CLEAN

    def groups(self, cells: Iterable[Cell]) -> list[tuple[Condition, Function | None, list[str]]]:
        """The engines that get the same audio, and so share its analysis."""
        groups = defaultdict(list)
        for name, condition in dict.fromkeys(cells):
            groups[condition, id(self.systems[name].preprocess)].append(name)
        return [(condition, self.systems[names[0]].preprocess, names) for (condition, _), names in groups.items()]


class Clip(NamedTuple):
    """A probe, or one of a speaker's recordings for enrolment."""

    number: int
    entry: Entry
    recording: Recording

    @staticmethod
    def of(number: int, entry: Entry) -> "Clip":
        return Clip(number, entry, entry.recording)


def pack(clips: list[Clip]) -> list[Clip]:
    return [clip._replace(recording=portable(clip.recording)) for clip in clips]
