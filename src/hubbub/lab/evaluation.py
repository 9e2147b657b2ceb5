"""`hubbub evaluate`: any noises, SNRs and engines on any corpus."""

import math
import os
from collections.abc import Callable, Sequence

from hubbub.audio.mixing import snr_rule
from hubbub.base.units import Decibels
from hubbub.base.workers import workers_at
from hubbub.corpus import expand, read_corpus
from hubbub.engines import open_engine
from hubbub.lab.conditions import Mixer, conditions_for, name_files
from hubbub.lab.experiment import JOURNAL, Experiment, PathText, Settings, prepare_folder
from hubbub.lab.running import Cell, Setup, run
from hubbub.lab.scores import Scores
from hubbub.lab.trials import make_plan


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
    mixer = Mixer.load(noises, rooms, plan.rates(), settings.telephone, snr_rule(settings.rule), settings.seed)
    setup = Setup(cells, mixer, settings.enrolment, settings.false_accept, claims=True)
    with workers_at(scheduler) as workers:
        scores = Scores(*run(plan, setup, workers, folder and folder / JOURNAL, on_progress), settings.seed)
    experiment = Experiment(settings, mixer, scores)
    if folder:
        from hubbub.lab.report.evaluation import write_evaluation

        write_evaluation(experiment, folder)
        (folder / JOURNAL).unlink(missing_ok=True)
    return experiment


def _several(value: PathText | Sequence[PathText]) -> tuple[str, ...]:
    return tuple(os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value))
