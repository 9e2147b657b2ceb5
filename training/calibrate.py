"""Fit an engine's shipped calibration, and print its errors on speakers, rooms and noises that the fit left out."""

import argparse
import json
import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from backend import fit_backend, project_population
from folds import AIMS, APART, CORPORA, EITHER, FOLDS, OWN_SITE, TOPPED_UP, Fold, add_top_ups, fold_of_each
from settings import DEVICE, PLAIN, ROOM, SITE, TELEPHONE, make_settings

from hubbub.base.folders import DATA
from hubbub.base.units import Array
from hubbub.corpus import read_corpus
from hubbub.engines import Engine, open_engine
from hubbub.engines.neural.known_models import known_model
from hubbub.engines.neural.loading import open_as_it_is, recognise, reference_clip
from hubbub.lab.calibration.fitting import fit_calibration
from hubbub.lab.calibration.galleries import Draw, Errors, Population
from hubbub.lab.calibration.simulation import SimulatedSpeaker, SpeakerAudio, simulate
from hubbub.lab.trials import split_speakers
from hubbub.recognition.decision import LEAST_FOR_NORMALISING, Calibration

WEIGHTS_FOLDER = Path(__file__).parent / "weights"
GALLERIES = 1500  # per fold
TESTS = 40  # galleries per fold, corpus and case


class Case(NamedTuple):
    size: int = 5
    settings: tuple[str, str] = (PLAIN, PLAIN)
    enrolment_seconds: float = 24
    probe_seconds: tuple[float, float] = (2, 5)
    snr_db: float | None = None
    as_claims: bool = False


CASES = {
    **{f"{size} enrolled": Case(size) for size in (1, 2, 5, 20, 49)},
    **{"clean": Case(snr_db=np.inf), "10 dB": Case(snr_db=10), "0 dB": Case(snr_db=0)},
    "clips of 1 s or less": Case(probe_seconds=(0, 1)),
    "clips of 10 to 30 s": Case(probe_seconds=(10, 30)),
    "3 s of enrolment": Case(enrolment_seconds=3),
    "across a room": Case(settings=(PLAIN, ROOM)),
    "on another microphone or codec": Case(settings=(PLAIN, DEVICE)),
    "on the telephone": Case(settings=(PLAIN, TELEPHONE)),
    "on the telephone, with 8 s of calls enrolled": Case(settings=(f"{PLAIN} and {TELEPHONE}", TELEPHONE)),
    "enrolled on one line, heard on another": Case(settings=(TELEPHONE, TELEPHONE)),
    "half enrolled by telephone, heard without": Case(settings=(EITHER, PLAIN)),
    "each enrolled and heard in a poor place": Case(settings=(OWN_SITE, OWN_SITE)),
    "heard in one room": Case(settings=(PLAIN, f"{SITE} 1")),
    "the same, with 8 s from it enrolled": Case(settings=(f"{PLAIN} and {SITE} 1", f"{SITE} 1")),
    "all enrolled and heard in one room": Case(settings=(f"{SITE} 1", f"{SITE} 1")),
    "`verify`": Case(as_claims=True),
    "`compare`, 3 s each": Case(1, enrolment_seconds=3, as_claims=True),
}


def open_without_backend(family: str, model: Path) -> Engine:
    return recognise(model, known_model(family))


def write_reference(family: str, model: Path) -> None:
    """A copy of the model, in any folder, is known by this embedding."""
    path = DATA / "references.json"
    references = json.loads(path.read_bytes()) if path.exists() else {}
    references[family] = open_as_it_is(model).embed(reference_clip()).astype(float).round(4).tolist()
    path.write_text(json.dumps(references) + "\n")


def simulated(engine: Engine, data: Path, cache: Path) -> dict[str, list[SimulatedSpeaker]]:
    """Each corpus's speakers. This is the slow step, so it is kept."""
    if not cache.exists():
        splits = {corpus: split_speakers(read_corpus(data / "speech" / corpus), 24) for corpus in CORPORA}
        audio = [SpeakerAudio.of(split) for own in splits.values() for split in own]
        speakers = iter(simulate(engine, audio, make_settings(data)))
        cache.write_bytes(pickle.dumps({corpus: [next(speakers) for _ in own] for corpus, own in splits.items()}))
    return pickle.loads(cache.read_bytes())


def fit_without(number: int, draws: list[Draw], folds_of_probes: Array) -> Calibration:
    """On the trials that have none of this fold's speakers, rooms and noises."""
    trials = []
    for draw in draws:
        unseen = (folds_of_probes[draw.probes] != number).all(1)
        in_fold = np.array(draw.recogniser.names, int) % FOLDS == number
        best, claim = draw.trials
        trials.append((best[unseen & ~in_fold[draw.scores.argmax(1)]], claim[unseen & ~in_fold[draw.claims]]))
    return fit_calibration(trials)


def held_out_errors(rules: dict[Fold, Calibration], folds_of_probes: Array, corpus: str, case: Case) -> Errors:
    """Misses count probes from another session."""
    random, tests = np.random.default_rng(0), []
    for fold, calibration in rules.items():
        seconds, snr_db = np.array([(probe.seconds, probe.snr_db) for probe in fold.population.probes]).T
        wanted = (case.probe_seconds[0] <= seconds) & (seconds <= case.probe_seconds[1])
        wanted &= np.isin(folds_of_probes, (-1, fold.number)).all(1) & (case.snr_db is None or snr_db == case.snr_db)
        by_side = np.array([wanted, wanted & (fold.population.source == "cross")])
        draws = (
            fold.draw(corpus, case.size, case.settings, case.enrolment_seconds, random, by_side) for _ in range(TESTS)
        )
        tests += [(calibration, draw) for draw in draws if len(draw.probes)]
    return Errors.of(tests, case.as_claims)


def report(rules: dict[Fold, Calibration], folds_of_probes: Array, embeds: bool) -> None:
    print(f"| Strangers named / missed, % | {' | '.join(CORPORA)} |\n|---|---|---|---|")
    for name, case in CASES.items():
        if embeds or (case.size >= LEAST_FOR_NORMALISING and case.settings[0] not in TOPPED_UP):
            errors = [held_out_errors(rules, folds_of_probes, corpus, case) for corpus in CORPORA]
            print(f"| {name} |" + "".join(f" {100 * e.strangers_named:.1f} / {100 * e.missed:.0f} |" for e in errors))


def parse_options(description: str | None, families: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("family", choices=families)
    parser.add_argument("data", type=Path, help="holds speech/, homes/, rooms/, noise/test/ and models/campplus.onnx")
    parser.add_argument("work", type=Path, help="keeps the simulation and each fold's calibration")
    return parser.parse_args()


def model_of(options: argparse.Namespace) -> Path | None:
    return {"builtin": DATA / "voiceprint.onnx", "campplus": options.data / "models/campplus.onnx"}.get(options.family)


def main() -> None:
    args = parse_options(__doc__, list(AIMS))
    model = model_of(args)
    if model:
        write_reference(args.family, model)
    engine = open_without_backend(args.family, model) if model else open_engine(args.family)
    args.work.mkdir(parents=True, exist_ok=True)
    speakers = simulated(engine, args.data, args.work / f"{args.family}.pickle")
    population = Population(engine, [speaker for own in speakers.values() for speaker in own])
    for speaker in population.speakers if engine.embeds else ():
        add_top_ups(engine, speaker)
    corpus = np.array([name for name, own in speakers.items() for _ in own])
    folds_of_probes = fold_of_each(population)

    def with_backend(allowed: Array, path: Path) -> Population:
        if not model:
            return population
        cohort = np.load(WEIGHTS_FOLDER / f"cohort_{args.family}.npy").astype(np.float32)
        backend = fit_backend(population, cohort, corpus == APART, allowed)
        backend.save(path)
        return project_population(backend, population)

    with_backend(np.ones(len(population.probes), bool), DATA / f"calibration/{args.family}.npz")
    folds = [
        Fold(
            number, with_backend((folds_of_probes != number).all(1), args.work / f"{args.family}-{number}.npz"), corpus
        )
        for number in range(FOLDS)
    ]
    random = np.random.default_rng(0)
    draws = [fold.draw_any(random) for fold in folds for _ in range(GALLERIES)]
    shipped = fit_calibration([draw.trials for draw in draws])
    (DATA / f"calibration/{args.family}.json").write_text(shipped.to_json() + "\n")
    rules = {fold: fit_without(fold.number, draws, folds_of_probes) for fold in folds}
    for fold, calibration in rules.items():
        (args.work / f"{args.family}-{fold.number}.json").write_text(calibration.to_json())
    report(rules, folds_of_probes, engine.embeds)


if __name__ == "__main__":
    main()
