"""`hubbub evaluate`: any noises, SNRs and engines on any corpus."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hubbub.audio.mixing import SnrRule, snr_rule
from hubbub.corpus import expand, read_corpus
from hubbub.decision import DEFAULT_FALSE_ACCEPT, check_false_accept
from hubbub.engines import open_engine
from hubbub.errors import InputError, require
from hubbub.lab.conditions import ALL, Condition, Stage, conditions_for, name_files
from hubbub.lab.metrics import Estimate
from hubbub.lab.running import Cell, EnrolmentStyle, Setup, run
from hubbub.lab.scores import Scores
from hubbub.lab.trials import make_plan
from hubbub.lab.workers import workers_at
from hubbub.outputs import protect
from hubbub.units import Decibels, Seconds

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
    stage: Stage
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


def evaluate(
    corpus: PathText,
    *,
    noise: PathText | Sequence[PathText] = (),
    snr: Sequence[Decibels | str] = Settings.snr,
    engine: str | Sequence[str] = Settings.engine,
    room: PathText | Sequence[PathText] = (),
    output: PathText | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: object,
) -> Experiment:
    """Run the grid; with `output`, write the report there, and resume a run that was interrupted.

    `options` are the other fields of `Settings`. An SNR is a number or "clean". `scheduler` is a Dask address.
    """
    snrs = tuple(dict.fromkeys(math.inf if value == "clean" else float(value) for value in snr))
    engines = tuple(dict.fromkeys(open_engine(spec).spec for spec in _several(engine)))
    settings = Settings(os.fspath(corpus), _several(noise), snrs, engines, room=_several(room), **options)  # type: ignore[arg-type]
    noises = name_files(settings.noise)
    cells = [Cell(spec, condition) for condition in conditions_for(noises, snrs) for spec in engines]
    sizes = {key: getattr(settings, key) for key in ("enrol_seconds", "probe_seconds", "probes", "strangers", "seed")}
    plan = make_plan(read_corpus(corpus), **sizes)
    folder = None if output is None else prepare_folder(output, [corpus, *noises.values()])
    rooms = list(expand(settings.room))
    stage = Stage.load(noises, rooms, plan.rates(), settings.telephone, snr_rule(settings.rule), settings.seed)
    setup = Setup(cells, stage, settings.enrolment, settings.false_accept, claims=True)
    with workers_at(scheduler) as workers:
        scores = Scores(*run(plan, setup, workers, folder and folder / JOURNAL, on_progress), settings.seed)
    experiment = Experiment(settings, stage, scores)
    if folder:
        from hubbub.lab.evaluation_report import write_evaluation

        write_evaluation(experiment, folder)
        (folder / JOURNAL).unlink(missing_ok=True)
    return experiment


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


def _several(value: PathText | Sequence[PathText]) -> tuple[str, ...]:
    return tuple(os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value))
