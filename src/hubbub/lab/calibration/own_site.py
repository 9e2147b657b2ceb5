"""`hubbub calibrate`: fit the decision to a user's own recordings or model, and test it on voices held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hubbub.audio.mixing import Noise
from hubbub.base.folders import DATA
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.progress import Progress
from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.errors import InputError
from hubbub.lab.calibration.fitting import Trials, fit_calibration
from hubbub.lab.calibration.galleries import Draw, Errors, Population, draw_seconds, draw_size
from hubbub.lab.calibration.simulation import Setting, SpeakerAudio, simulate
from hubbub.recognition.decision import LEAST_FOR_NORMALISING, Calibration, shipped

FOLDS = 4
GALLERIES = 250  # per fold
LEAST_TO_REFIT = 8  # speakers; with fewer, only the bar moves
LEAST_TO_LOWER = 8  # voices; a family's own may all be unlike each other, and so say nothing of a look-alike
MOST_VOICES = 300
CAUTION = 3.5  # over the root of the number of voices: added to the bar, for the look-alikes that they lack
NEW_MODEL_CAUTION = 5  # such a model has no backend, which would set common voices back
USUAL_RATE = 0.1  # the false-accept rate that a few voices can measure
SITE = "site"


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    speakers: int
    visitors: int
    probes: int
    has_other_sessions: bool
    shift: float | None  # of the shipped rule's bar; None if the whole rule was fitted
    before: Errors | None  # None for a model that had no calibration
    after: Errors


def calibrate(
    engine: Engine,
    speakers: Sequence[SpeakerAudio],
    visitors: Sequence[SpeakerAudio] = (),
    noises: Sequence[Noise] = (),
    on_progress: Progress | None = None,
) -> Calibrated:
    """Visitors serve only as strangers. Probes meet `noises`, or by default white, pink, an engine's and a crowd's."""
    speakers, visitors = speakers[:MOST_VOICES], visitors[:MOST_VOICES]
    _check_enough(engine, len(speakers), len(visitors))
    noises = noises or [Noise.load(source) for source in ("white", "pink", *map(str, sorted(DATA.glob("demo/*.ogg"))))]
    setting = Setting(SITE, int(np.clip(1500 // (len(speakers) + len(visitors)), 16, 80)), noises, narrowed=True)
    members = simulate(engine, speakers, [setting], on_progress)
    strangers = simulate(engine, visitors, [replace(setting, enrolment_snr=None)], on_progress)
    _check_enough(engine, len(members), len(strangers))
    return fit_site(Population(engine, members + strangers), len(members))


def _check_enough(engine: Engine, speakers: int, visitors: int) -> None:
    if not engine.embeds or not engine.family:
        if speakers < (least := _least_to_refit(engine)):
            cause = (
                f"To calibrate {engine.spec} takes {least} speakers with 6 s of speech each, and there are {speakers}"
            )
            raise InputError(cause, "Give a corpus of more speakers; 20 or more give a steadier fit")
    elif not speakers or speakers + visitors < 3:
        cause = f"Calibration takes three voices with 6 s of speech each, and there are {speakers + visitors}"
        raise InputError(cause, "Enrol the family first, and add recordings of other people with --strangers")


def _least_to_refit(engine: Engine) -> int:
    return LEAST_TO_REFIT if engine.embeds else LEAST_FOR_NORMALISING + 5


def fit_site(population: Population, speakers: int) -> Calibrated:
    """The population's first `speakers` may be enrolled, and the rest are visitors."""
    engine, random, count = population.engine, np.random.default_rng(0), len(population.speakers)
    before, refits = shipped(engine.family), speakers >= _least_to_refit(engine)
    folds = np.array_split(random.permutation(count), min(FOLDS, count))
    draws = [[_draw(population, speakers, pool, random) for _ in range(GALLERIES)] for pool in folds]

    def fit(chosen: Sequence[int]) -> Calibration:
        trials = [draw.trials for fold in chosen for draw in draws[fold]]
        voices = sum(len(folds[fold]) for fold in chosen)
        if before and not refits:
            return before.raised(_shift(before, Trials.join([best for best, _ in trials]), voices, count))
        # With few speakers, the shipped rule counts for more. A new model starts from one with the same kind of scores.
        fitted = fit_calibration(trials, before or shipped("campplus"), (0.01 if before else 0.001) / count)
        return fitted.raised((CAUTION if before else NEW_MODEL_CAUTION) / np.sqrt(voices))

    everyone = range(len(folds))
    without = [fit([other for other in everyone if other != fold]) for fold in everyone]
    tests = [(calibration, draw) for calibration, own in zip(without, draws, strict=True) for draw in own]
    fitted = fit(everyone)
    return Calibrated(
        calibration=fitted,
        speakers=speakers,
        visitors=count - speakers,
        probes=len(population.probes),
        has_other_sessions=bool((population.source == "cross").any()),
        shift=fitted.best.bar["one"] - before.best.bar["one"] if before and not refits else None,
        before=Errors.of([(before, draw) for _, draw in tests]) if before else None,
        after=Errors.of(tests),
    )


def _shift(calibration: Calibration, trials: Trials, voices: int, all_voices: int) -> float:
    """Up, until 1 % of the site's strangers pass; or down, as far as they score lower than strangers usually do."""
    rule = calibration.best
    scores, _ = rule.judge(trials.factors[trials.stranger])
    needed = float(np.quantile(scores, 1 - DEFAULT_FALSE_ACCEPT))
    allowed = np.quantile(scores, 1 - USUAL_RATE) - rule.threshold(USUAL_RATE) + CAUTION / np.sqrt(voices)
    return max(needed, min(float(allowed), 0) if all_voices >= LEAST_TO_LOWER else 0)


def _draw(population: Population, speakers: int, pool: Array, random: np.random.Generator) -> Draw:
    """A gallery that has one of `pool` in it, or leaves one out, and some of the pool's probes."""
    chosen, order = random.choice(pool), random.permutation(speakers)
    members = order[order != chosen]
    if chosen < speakers and (not len(members) or random.random() < 0.5):
        members = np.append(chosen, members[: max(0, speakers - 2)])
    size, seconds = draw_size(population.engine, random), draw_seconds(random)
    probes = np.flatnonzero(np.isin(population.speaker, pool))
    return population.draw(dict.fromkeys(members[:size].tolist(), (SITE, seconds)), probes, random)
