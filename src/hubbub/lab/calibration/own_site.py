"""`hubbub calibrate`: fit the decision to a user's own recordings or model, and test it on speakers held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hubbub.audio.mixing import Noise
from hubbub.base.folders import DATA
from hubbub.base.units import Array
from hubbub.corpus import Entry
from hubbub.engines import Engine
from hubbub.errors import InputError
from hubbub.lab.calibration.fitting import Trials, fit_rule
from hubbub.lab.calibration.simulation import Channel, Simulation, simulate
from hubbub.lab.trials import split_speakers
from hubbub.recognition.decision import LEAST_FOR_NORMALISING, Calibration, Rule, shipped

GALLERY_SIZES = (1, 2, 3, 5, 10, 20, 35, 50)
FOLDS = 4
LEAST_SPEAKERS = 8
MOST_SPEAKERS = 300
CAUTION = 3.5  # over the root of the number of speakers: added to the bar, for the look-alikes that they lack
SITE = "site"


@dataclass(frozen=True)
class Errors:
    """Shares of held-out trials, at the default threshold."""

    strangers_named: float
    missed: float

    @staticmethod
    def of(tests: Sequence[tuple[Rule, Trials]]) -> "Errors":
        named = np.concatenate([rule.judge(trials.factors)[0] > 0 for rule, trials in tests])
        trials = Trials.join([trials for _, trials in tests])
        return Errors(float(named[trials.stranger].mean()), float(1 - (named & trials.right)[~trials.stranger].mean()))


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    speakers: int
    probes: int
    before: Errors | None  # None for a model that had no calibration
    after: Errors


def gallery_sizes(engine: Engine) -> list[int]:
    return [size for size in GALLERY_SIZES if engine.embeds or size >= LEAST_FOR_NORMALISING]


def fit_calibration(
    drawn: Sequence[tuple[Trials, Trials]], prior: Calibration | None = None, **pull: float
) -> Calibration:
    best, claim = (Trials.join(parts) for parts in zip(*drawn, strict=True))
    return Calibration(
        fit_rule(best, prior.best if prior else None, **pull), fit_rule(claim, prior.claim if prior else None, **pull)
    )


def calibrate(
    engine: Engine,
    entries: Sequence[Entry],
    noises: Sequence[Noise] = (),
    on_progress: Callable[[int, int], None] | None = None,
) -> Calibrated:
    """Probes meet `noises`, or by default white, pink, an engine's and a crowd's."""
    noises = noises or [Noise.load(source) for source in ("white", "pink", *map(str, sorted(DATA.glob("demo/*.ogg"))))]
    splits = [split for split in split_speakers(entries, 24) if split.same or split.cross][:MOST_SPEAKERS]
    least = LEAST_SPEAKERS if engine.embeds else LEAST_SPEAKERS + 2
    if len(splits) >= least:
        channel = Channel(SITE, probes=int(np.clip(1500 // len(splits), 16, 80)))
        simulation = simulate(engine, splits, [channel], noises, on_progress)
    if (count := len(splits) if len(splits) < least else len(simulation.voiceprints)) < least:
        cause = f"Calibration needs {least} speakers with two or more recordings of speech each, and there are {count}"
        raise InputError(cause, "Add speakers; 20 or more give a steadier fit")
    # With few speakers, the shipped rule counts for more. A new model starts from one with the same kind of scores.
    before, random = shipped(engine.family), np.random.default_rng(0)
    prior, pull = before or shipped("campplus"), (0.01 if before else 0.001) / count
    everyone = random.permutation(count)

    def fit(speakers: Array) -> Calibration:
        drawn = [_draw(simulation, speakers, speakers, random) for _ in range(600)]
        fitted, margin = fit_calibration(drawn, prior, pull=pull), CAUTION / np.sqrt(len(speakers))
        return Calibration(
            *(replace(r, bar=r.bar | {"one": r.bar["one"] + margin}) for r in (fitted.best, fitted.claim))
        )

    tests = []
    for held_out in np.array_split(everyone, FOLDS):
        trials = Trials.join([_draw(simulation, everyone, held_out, random)[0] for _ in range(200)])
        tests.append((fit(np.setdiff1d(everyone, held_out)).best, trials))
    errors_before = Errors.of([(before.best, trials) for _, trials in tests]) if before else None
    return Calibrated(fit(everyone), count, len(simulation.probes), errors_before, Errors.of(tests))


def _draw(simulation: Simulation, speakers: Array, pool: Array, random: np.random.Generator) -> tuple[Trials, Trials]:
    """A gallery from `speakers` that has one of `pool` in it, and leaves another of them out."""
    inside, outside = random.choice(pool, 2, replace=False)
    others = random.permutation(np.setdiff1d(speakers, [inside, outside]))
    size = random.choice(gallery_sizes(simulation.engine))
    return simulation.draw(np.append(others[: size - 1], inside), pool, (SITE, SITE), random)
