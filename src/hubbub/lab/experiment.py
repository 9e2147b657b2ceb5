"""The settings of an evaluation, its results, and the folder that it writes."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hubbub.audio.mixing import SnrRule, snr_rule
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.outputs import protect
from hubbub.base.units import Decibels, Seconds
from hubbub.errors import InputError, require
from hubbub.lab.conditions import ALL, Condition, Mixer, conditions_for
from hubbub.lab.metrics import Estimate
from hubbub.lab.running import EnrolmentStyle
from hubbub.lab.scores import Scores
from hubbub.recognition.decision import check_false_accept

PathText = str | os.PathLike[str]
JOURNAL = "progress.jsonl"
WRITTEN = (
    "report.html",
    "results.csv",
    "differences.csv",
    "trials.csv",
    "claims.csv",
    "enrolment.csv",
    "findings.csv",
    "settings.json",
)


@dataclass(frozen=True)
class Settings:
    """All that decides a run's results. Each field is an option of `hubbub evaluate`."""

    corpus: str
    noise: tuple[str, ...] = ()
    snr: tuple[Decibels, ...] = (math.inf, 20, 10, 0)
    engine: tuple[str, ...] = ("builtin",)
    enrol_seconds: Seconds = 24
    probe_seconds: Seconds = 3
    probes: int = 6
    strangers: float = 1 / 3
    room: tuple[str, ...] = ()
    telephone: bool = False
    enrolment: EnrolmentStyle = "clean"
    rule: str = SnrRule.SEGMENT.value
    false_accept: float = DEFAULT_FALSE_ACCEPT
    seed: int = 0

    def __post_init__(self) -> None:
        check_false_accept(self.false_accept)
        snr_rule(self.rule)
        for holds, demand in (
            (0.5 <= self.enrol_seconds <= 3600, "enrol-seconds must lie from 0.5 to 3600"),
            (0.1 <= self.probe_seconds <= 3600, "probe-seconds must lie from 0.1 to 3600"),
            (self.probes >= 1, "probes must be at least 1"),
            (0 <= self.strangers < 1, "strangers must be a share from 0 to below 1"),
            (self.enrolment in ("clean", "matched", "multi"), "enrolment must be clean, matched or multi"),
            (self.seed >= 0, "seed cannot be negative"),
            (self.engine and self.snr, "engine and snr each need at least one value"),
        ):
            if not holds:
                raise InputError(f"The option {demand}")


class Row(NamedTuple):
    engine: str
    condition: Condition
    session: str
    probes: int
    metrics: dict[str, Estimate]


@dataclass(frozen=True, eq=False)
class Experiment:
    settings: Settings
    mixer: Mixer
    scores: Scores

    @cached_property
    def rows(self) -> list[Row]:
        """Each engine in each condition and over all noises at each SNR, for each kind of session."""
        scores = self.scores
        conditions = dict.fromkeys(scores.pooled + scores.conditions)
        keys = [
            (e, condition, session) for e in scores.engines for session in scores.sessions for condition in conditions
        ]
        return [Row(*key, scores.count(*key), scores.summary(*key, self.settings.false_accept)) for key in keys]

    def metric(self, name: str, engine: str, snr: Decibels = math.inf, noise: str = ALL, session: str = "") -> Estimate:
        """One of the columns of results.csv; by default across sessions, if the corpus has them."""
        wanted = engine, conditions_for([noise], [snr])[0], session or self.scores.sessions[-1]
        for row in self.rows:
            if row[:3] == wanted and name in row.metrics:
                return row.metrics[name]
        raise InputError(f"The run has no {name} for {engine} in {wanted[1]} with {wanted[2]}-session probes")


def prepare_folder(output: PathText, inputs: Iterable[PathText]) -> Path:
    """Whatever would stop the report from being written should show before the run."""
    require("jinja2", "lab")
    require("matplotlib", "lab")
    folder = Path(output)
    protect(inputs, *(folder / name for name in (*WRITTEN, JOURNAL)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / JOURNAL).touch()
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be written: {error.strerror}") from error
    return folder
