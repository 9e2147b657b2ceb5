"""The settings of an evaluation, its results, and the folder that it writes."""

import math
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
from hubbub.lab import defaults
from hubbub.lab.conditions import ALL, Condition, Mixer, PathText, conditions_for
from hubbub.lab.grid import EnrolmentStyle
from hubbub.lab.metrics import Estimate
from hubbub.lab.scores import Scores
from hubbub.lab.systems import EngineChoice, System, engine_for
from hubbub.recognition.decision import check_false_accept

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
    snr: tuple[Decibels, ...] = defaults.SNRS
    engine: tuple[str, ...] = (defaults.ENGINE,)
    enrol_seconds: Seconds = defaults.ENROL_SECONDS
    probe_seconds: Seconds = defaults.PROBE_SECONDS
    probes: int = defaults.PROBES
    strangers: float = defaults.STRANGERS
    room: tuple[str, ...] = ()
    telephone: bool = False
    enrolment: EnrolmentStyle = "clean"
    rule: str = SnrRule.SEGMENT.value
    false_accept: float = DEFAULT_FALSE_ACCEPT
    channel: int | None = None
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
            (self.channel is None or self.channel >= 1, "channel counts from 1"),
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
    systems: dict[str, System]

    @cached_property
    def rows(self) -> list[Row]:
        """Each engine in each condition and over all noises at each SNR, for each kind of session."""
        scores = self.scores
        conditions = dict.fromkeys(scores.pooled + scores.conditions)
        keys = [
            (e, condition, session) for e in scores.engines for session in scores.sessions for condition in conditions
        ]
        return [Row(*key, scores.count(*key), scores.summary(*key, self.settings.false_accept)) for key in keys]

    def metric(
        self, name: str, engine: EngineChoice, snr: Decibels | str = math.inf, noise: str = ALL, session: str = ""
    ) -> Estimate:
        """One of the columns of results.csv; by default across sessions, if the corpus has them.

        `engine` is its name in that table, or whatever `evaluate` was given.
        """
        engine = self._name_of(engine)
        wanted = engine, conditions_for([noise], [as_snr(snr)])[0], session or self.scores.sessions[-1]
        for row in self.rows:
            if row[:3] == wanted and name in row.metrics:
                return row.metrics[name]
        raise InputError(f"The run has no {name} for {engine} in {wanted[1]} with {wanted[2]}-session probes")

    def _name_of(self, engine: EngineChoice) -> str:
        if isinstance(engine, str) and engine in self.systems:
            return engine
        wanted = engine_for(engine)
        names = [name for name, system in self.systems.items() if system.engine.fingerprint == wanted.fingerprint]
        if len(names) != 1:
            raise InputError(f"{wanted.spec} is not one engine of this run", f"Choose from {', '.join(self.systems)}")
        return names[0]


def as_snr(value: Decibels | str) -> Decibels:
    try:
        return math.inf if value == "clean" else float(value)
    except (TypeError, ValueError):
        raise InputError(f"{value!r} is not an SNR", 'Give a number of dB, or "clean"') from None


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
