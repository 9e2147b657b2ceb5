"""`hubbub evaluate`: any noises, SNRs and engines on any corpus."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from hubbub.audio.mixing import snr_rule
from hubbub.base.progress import Progress
from hubbub.base.units import Decibels
from hubbub.base.workers import workers_at
from hubbub.corpus import expand, read_corpus
from hubbub.engines.function import Function
from hubbub.errors import InputError
from hubbub.lab import defaults
from hubbub.lab.conditions import Mixer, PathText, conditions_for, name_files, several
from hubbub.lab.experiment import JOURNAL, Experiment, Settings, as_snr, prepare_folder
from hubbub.lab.grid import Cell, Setup
from hubbub.lab.running import run
from hubbub.lab.scores import Scores
from hubbub.lab.systems import EngineChoice, systems_for
from hubbub.lab.trials import make_plan


def evaluate(
    corpus: PathText,
    *,
    noise: PathText | Sequence[PathText] = (),
    snr: Decibels | str | Sequence[Decibels | str] | None = None,
    engine: EngineChoice | Sequence[EngineChoice] = defaults.ENGINE,
    preprocess: Function | Sequence[Function | None] | None = None,
    room: PathText | Sequence[PathText] = (),
    output: PathText | None = None,
    scheduler: str | None = None,
    on_progress: Progress | None = None,
    **options: Any,
) -> Experiment:
    """Run the grid; with `output`, write the report there, and resume a run that was interrupted.

    An SNR is a number or "clean"; by default they are clean, 20, 10 and 0, or clean alone if there is no noise.
    An engine may be a function from samples to an embedding. `preprocess` is a function from samples to samples,
    such as a denoiser, that runs in front of every engine; `[None, function]` runs each engine without and with it.
    Both kinds get mono float32 at 16 kHz. `scheduler` is a Dask address. `options` are the other fields of `Settings`.
    """
    if unknown := sorted(options.keys() - {field.name for field in fields(Settings)}):
        raise InputError(f"evaluate has no option {unknown[0]}")
    if snr is None:
        snr = defaults.SNRS if noise else "clean"
    snrs = tuple(dict.fromkeys(map(as_snr, _listed(snr))))
    systems = systems_for(_listed(engine), _listed(preprocess))
    settings = Settings(os.fspath(corpus), several(noise), snrs, tuple(systems), room=several(room), **options)
    noises = name_files(settings.noise)
    cells = [Cell(name, condition) for condition in conditions_for(noises, snrs) for name in systems]
    sizes = {key: getattr(settings, key) for key in ("enrol_seconds", "probe_seconds", "probes", "strangers", "seed")}
    plan = make_plan(read_corpus(corpus, settings.channel), **sizes)
    folder = None if output is None else prepare_folder(output, [corpus, *noises.values()])
    rooms = list(expand(settings.room))
    mixer = Mixer.load(noises, rooms, plan.rates(), settings.telephone, snr_rule(settings.rule), settings.seed)
    setup = Setup(
        cells, mixer, settings.enrolment, settings.false_accept, claims=True, same_clips=True, systems=systems
    )
    with workers_at(scheduler) as workers:
        scores = Scores(*run(plan, setup, workers, folder and folder / JOURNAL, on_progress), settings.seed)
    experiment = Experiment(settings, mixer, scores, systems)
    if folder:
        from hubbub.lab.report.evaluation import write_evaluation

        write_evaluation(experiment, folder)
        (folder / JOURNAL).unlink(missing_ok=True)
    return experiment


def _listed(value: Any) -> list[Any]:
    """A network may be both callable and iterable, and is one thing."""
    return list(value) if isinstance(value, Iterable) and not (isinstance(value, str) or callable(value)) else [value]
