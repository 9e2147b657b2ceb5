"""Fit the curves that `hubbub noise` quotes, and check its reports where the fit has not been.

Speakers enrol on one session and are heard in others, in random rooms, noises and galleries. They are dealt into four
folds. The first is left out of the fit, and so are the rooms and noises named by --leave-out. The check then puts those
speakers in those rooms as households.py does, and prints the percent of names missed beside what the report foretold.

The shipped projections have heard LibriSpeech's development sets, and miss far fewer of those speakers than of new
ones. With that corpus, --projections must name the work folder of training/calibrate.py, which has one for each fold.
"""

import argparse
import copy
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple, TypeVar
from unittest.mock import patch

import corpora
import numpy as np
from corpora import RATE, Array, Split
from households import ROOM_SECONDS, ROOM_SNR_DB, SIZES
from scipy.optimize import least_squares, minimize

from hubbub import Gallery, Recording
from hubbub.audio.mixing import Noise, generate
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.parallel import in_parallel
from hubbub.corpus import read_corpus
from hubbub.engines import Engine, open_engine
from hubbub.engines.neural.backend import Backend
from hubbub.gallery.enrolment import voiceprints_for
from hubbub.noise.expected import ErrorModel
from hubbub.noise.held_out import HeldOutSpeech
from hubbub.noise.place import Place
from hubbub.noise.room import Room
from hubbub.noise.typical import CURVES, Curve, GalleryTraits, NoiseTraits, curve_terms, probability, shipped_curves
from hubbub.recognition.analysis import Analysis
from hubbub.recognition.decision import LEAST_FOR_NORMALISING, shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Voiceprint

Item = TypeVar("Item")

# Each value with its share of the trials.
SNRS = {math.inf: 0.2, 25: 0.05, 20: 0.08, 15: 0.1, 10: 0.25, 5: 0.12, 0: 0.1, -5: 0.06, -10: 0.04}
CLIP_SECONDS = {0.6: 0.03, 1: 0.1, 2: 0.42, 3: 0.39, 5: 0.04, 10: 0.02}
ENROLMENT_SECONDS = {4: 0.15, 10: 0.2, 24: 0.65}
GALLERY_SIZES = {1: 0.1, 2: 0.15, 3: 0.25, 5: 0.35, 8: 0.05, 15: 0.1}
FALSE_ACCEPTS = {0.001: 0.1, DEFAULT_FALSE_ACCEPT: 0.8, 0.05: 0.1}
IN_A_ROOM, BY_TELEPHONE = 0.6, 0.2

SIMULATED_ROOMS_DB = (-20, -14, -9, -6, -3, 0, 2, 4)
FOLDS = 4
GALLERIES_PER_PROBE = 4
TESTED_GALLERY, TESTS_PER_GALLERY = 8, 8  # speakers and conditions, for the step to another day
RIDGE = 0.02
MAY_HELP = (
    "one",
    "reverberation*masking",
    "telephone*reverberation",
    "log_enrolled",
    "log_false_accept",
)
"""The terms whose weights may be negative."""


def pick(shares: dict[Item, float], random: np.random.Generator) -> Item:
    return list(shares)[random.choice(len(shares), p=list(shares.values()))]


class Condition(NamedTuple):
    place: Place
    noise: Noise
    traits: NoiseTraits
    snr_db: float


class Conditions:
    """Draws from the rooms and noises of the fit."""

    def __init__(self, rooms: Sequence[Room], noises: dict[str, Array]) -> None:
        self._rooms = rooms
        self._noises = {
            line: [Noise(Place(telephone=line).through_line(samples), name=name) for name, samples in noises.items()]
            for line in (False, True)
        }
        self._traits = {noise: NoiseTraits.of(noise) for own in self._noises.values() for noise in own}

    def recoloured(self) -> "Conditions":
        """Each room as four other microphones might hear it. The surveys' own are too much alike."""
        random, other = np.random.default_rng(0), copy.copy(self)

        def gains_db() -> dict[int, float]:
            tilt = random.uniform(-3, 14) * np.array([0, 0, 0, 0.1, 0.4, 0.8, 1])
            return dict(zip((100, 250, 600, 1400, 2500, 4000, 7000), random.normal(0, 3, 7) - tilt, strict=True))

        other._rooms = [room.coloured(gains_db()) for room in self._rooms * 4]
        return other

    def draw(self, random: np.random.Generator) -> Condition:
        room = self._rooms[random.integers(len(self._rooms))] if random.random() < IN_A_ROOM else None
        place = Place(room, bool(random.random() < BY_TELEPHONE), pick(CLIP_SECONDS, random))
        noises = self._noises[place.telephone]
        noise = noises[random.integers(len(noises))]
        return Condition(place, noise, self._traits[noise], pick(SNRS, random))


class Trial(NamedTuple):
    condition: Condition
    gallery: GalleryTraits
    missed: bool


@dataclass(frozen=True)
class Simulation:
    engine: Engine
    splits: dict[str, Split]
    conditions: Conditions

    def trials(self, seeds: range) -> list[Trial]:
        voiceprints = {seconds: self._enrol(seconds) for seconds in ENROLMENT_SECONDS}
        asked = in_parallel(lambda seed: list(self._ask(voiceprints, seed)), seeds)
        return [trial for trials in asked for trial in trials]

    def own_day_leads(self, seed: int) -> Iterator[tuple[Condition, GalleryTraits, Array]]:
        """What the report measures on galleries of these speakers, in random conditions."""
        random, names = np.random.default_rng(seed), list(self.splits)
        for members in np.array_split(names, max(1, round(len(names) / TESTED_GALLERY))):
            gallery = make_gallery(self.engine, {name: self.splits[name] for name in members})
            held_out = HeldOutSpeech.of(gallery, Place().clip_length)
            for _ in range(TESTS_PER_GALLERY if held_out else 0):
                condition = self.conditions.draw(random)
                place = replace(condition.place, clip_seconds=min(3, max(2, condition.place.clip_seconds)))
                leads = held_out.leads(place, condition.noise, condition.snr_db)
                yield condition._replace(place=place), GalleryTraits.of(gallery), leads

    def _enrol(self, seconds: int) -> dict[str, list[Voiceprint]]:
        def enrol(split: Split) -> list[Voiceprint]:
            return voiceprints_for(self.engine, [(Recording(split.enrolment[: seconds * RATE], RATE), "")])

        enrolled = zip(self.splits, in_parallel(enrol, self.splits.values()), strict=True)
        return {name: voiceprints for name, voiceprints in enrolled if voiceprints}

    def _ask(self, voiceprints: dict[int, dict[str, list[Voiceprint]]], seed: int) -> Iterator[Trial]:
        """One probe, put to several galleries."""
        random, name = np.random.default_rng(seed), list(self.splits)[seed % len(self.splits)]
        condition, clips = self.conditions.draw(random), self.splits[name].cross
        first = random.integers(len(clips))
        speech = np.resize(np.concatenate([*clips[first:], *clips[:first]]), condition.place.clip_length)
        samples = condition.place.record(speech, condition.noise, condition.snr_db, seed)
        analysis = Analysis.of(Recording(samples, RATE), self.engine)
        for _ in range(GALLERIES_PER_PROBE):
            enrolled = voiceprints[pick(ENROLMENT_SECONDS, random)]
            if name not in enrolled:
                continue
            size = max(pick(GALLERY_SIZES, random), 1 if self.engine.embeds else LEAST_FOR_NORMALISING)
            members = [name, *random.permutation([other for other in enrolled if other != name])][:size]
            recogniser = Recogniser.of(self.engine, shipped(self.engine.family), {n: enrolled[n] for n in members})
            gallery = GalleryTraits(len(members), float(recogniser.profiles.seconds[0]), pick(FALSE_ACCEPTS, random))
            result = analysis.identify(recogniser, false_accept=gallery.false_accept)
            yield Trial(condition, gallery, result.speaker != name)


def make_gallery(engine: Engine, splits: dict[str, Split]) -> Gallery:
    """With this very engine, whose projection may be a fold's."""
    gallery = Gallery(None, engine=engine.spec)
    with patch("hubbub.gallery.voiceprints.open_engine", return_value=engine):
        for name, split in splits.items():
            gallery.enroll(name, split.enrolment, sample_rate=RATE, force=True)
    return gallery


def fit_weights(trials: Sequence[Trial]) -> dict[str, float]:
    """A logistic regression."""
    rows = [curve_terms(own.traits, own.snr_db, own.place, gallery) for own, gallery, _ in trials]
    terms, missed = np.array([list(row.values()) for row in rows], float), np.array([t.missed for t in trials])

    def cost(weights: Array) -> tuple[float, Array]:
        odds = terms @ weights
        loss = np.sum(np.logaddexp(0, odds) - missed * odds) + RIDGE * weights @ weights
        return loss, terms.T @ (probability(odds) - missed) + 2 * RIDGE * weights

    bounds = [(None if name in MAY_HELP else 0, None) for name in rows[0]]
    weights = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return dict(zip(rows[0], weights.round(3).tolist(), strict=True))


def fit_another_day(curve: Curve, tests: Sequence[tuple[Condition, GalleryTraits, Array]]) -> Curve:
    """So that tests on the enrolment's own day give, on average, the errors of other days."""
    wanted = [curve.error(own.traits, own.snr_db, own.place, gallery) for own, gallery, _ in tests]

    def gaps(step: Array) -> Array:
        trying = replace(curve, another_day=tuple(step))
        return np.array([trying.error_on_another_day(leads) for _, _, leads in tests]) - wanted

    step = least_squares(gaps, curve.another_day, bounds=([-20, -2], [20, -0.05])).x
    return replace(curve, another_day=tuple(step.round(3).tolist()))


def trials_of(folds: Sequence[Simulation], seeds: range) -> list[Trial]:
    each = len(seeds) // len(folds)
    return [trial for n, fold in enumerate(folds) for trial in fold.trials(seeds[n * each :][:each])]


def fit(folds: Sequence[Simulation], probes: int) -> Curve:
    recoloured = [replace(fold, conditions=fold.conditions.recoloured()) for fold in folds]
    trials = trials_of(folds, range(probes)) + trials_of(recoloured, range(probes, probes + probes // 3))
    tests = [test for n, fold in enumerate(folds) for test in fold.own_day_leads(n)]
    return fit_another_day(Curve(fit_weights(trials), another_day=(0, -1)), tests)


def deal(splits: dict[str, Split], corpus: Sequence[Path]) -> list[dict[str, Split]]:
    """The folds, as training/calibrate.py deals them, without the speakers who have one session only."""
    names = list(dict.fromkeys(entry.speaker for folder in corpus for entry in read_corpus(folder)))
    return [{name: splits[name] for name in names[fold::FOLDS] if splits[name].cross} for fold in range(FOLDS)]


def for_fold(engine: Engine, fold: int, projections: Path | None) -> Engine:
    if not (projections and engine.embeds):
        return engine
    return replace(engine, backend=Backend.load(projections / f"{engine.family}-{fold}.npz"))


class Check:
    """Households of speakers that the fit left out. `talker` is recorded in each room, to measure it blind."""

    def __init__(self, engine: Engine, splits: dict[str, Split], talker: Array) -> None:
        self._splits, self._talker, self._galleries = splits, talker, []
        waiting, sizes = list(splits), cycle(SIZES)
        while waiting:
            size = next(sizes)
            self._galleries.append(make_gallery(engine, {name: splits[name] for name in waiting[:size]}))
            waiting = waiting[size:]
        self._typical = ErrorModel(Gallery(None, engine=engine.spec), Place().clip_length)
        self._own = [ErrorModel(gallery, Place().clip_length) for gallery in self._galleries]

    def row(self, place: Place, noise: Array, snr_db: float) -> dict[str, float]:
        def foretold(model: ErrorModel, place: Place) -> float:
            return model.errors(noise, place, [snr_db])[0]

        outcomes = [self._missed(gallery, place, Noise(noise), snr_db) for gallery in self._galleries]
        own = [foretold(model, place) for model in self._own]
        row = {
            "measured": np.mean(np.concatenate(outcomes)),
            "gallery": np.average(own, weights=list(map(len, outcomes))),
            "no gallery": foretold(self._typical, place),
        }
        if place.room:
            speech = Recording(place.record(self._talker, Noise(noise), 20, seed=0), RATE)
            row["by speech"] = foretold(self._typical, replace(place, room=Room.read(speech)))
        return {column: 100 * float(share) for column, share in row.items()}

    def _missed(self, gallery: Gallery, place: Place, noise: Noise, snr_db: float) -> list[bool]:
        probes = [(name, clip) for name in gallery.recogniser().names for clip in self._splits[name].cross] * 2
        clips = [place.record(clip[: place.clip_length], noise, snr_db, seed) for seed, (_, clip) in enumerate(probes)]
        results = gallery.identify_many(clips, sample_rate=RATE)
        return [result.speaker != name for (name, _), result in zip(probes, results, strict=True)]


def check_rows(check: Check, rooms: dict[str, Room], noises: dict[str, Array]) -> Iterator[tuple[str, dict]]:
    any_noise = next(iter(noises.values()))
    yield "quiet", check.row(Place(), any_noise, math.inf)
    yield "telephone", check.row(Place(telephone=True), any_noise, math.inf)
    for name, noise in noises.items():
        yield f"{name} at 0 dB", check.row(Place(), noise, 0)
    for (name, room), (noise_name, noise) in zip(rooms.items(), cycle(noises.items())):
        yield f"{name}, {noise_name}", check.row(Place(room, clip_seconds=ROOM_SECONDS), noise, ROOM_SNR_DB)


def made_noises(strangers: Sequence[Array]) -> dict[str, Array]:
    """Pink noise, and one or two people talking."""
    talkers = [samples / samples.std() for samples in strangers[:5]]
    alone = {f"talker {number}": samples for number, samples in enumerate(talkers[:3])}
    return {
        "pink": generate("pink", 30 * RATE),
        "talkers": talkers[3] + np.resize(talkers[4], len(talkers[3])),
        **alone,
    }


def read_all(folders: Sequence[Path]) -> dict[str, Array]:
    return {name: samples[: 60 * RATE] for folder in folders for name, samples in corpora.read_folder(folder).items()}


def divide(items: dict[str, Item], left_out: Sequence[str]) -> tuple[dict[str, Item], dict[str, Item]]:
    """Those for the fit, and those for the check."""
    kept = {name: item for name, item in items.items() if name not in left_out}
    return kept, {name: items[name] for name in left_out if name in items}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engines", nargs="+", metavar="ENGINE")
    folders = {"type": Path, "nargs": "+", "required": True, "metavar": "FOLDER"}
    parser.add_argument("--corpus", help="of speaker/session/audio; five or more must have one session only", **folders)
    parser.add_argument("--noise", help="one file for each noise", **folders)
    parser.add_argument("--rooms", help="impulse responses", **folders)
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="NAME", help="rooms and noises, with no suffix")
    parser.add_argument("--projections", type=Path, metavar="FOLDER", help="one for each engine and fold")
    parser.add_argument("--probes", type=int, default=4500, help="for each engine's fit")
    parser.add_argument("--fit", action="store_true", help="refit the package's curves before the check")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    everyone = {speaker.name: Split.of(speaker) for speaker in corpora.find_speakers(options.corpus)}
    strangers = [split.enrolment for split in everyone.values() if not split.cross]
    folds = deal(everyone, options.corpus)
    rooms = {name: Room.read(Recording(response, RATE)) for name, response in read_all(options.rooms).items()}
    rooms, other_rooms = divide(rooms, options.leave_out)
    noises, other_noises = divide(read_all(options.noise), options.leave_out)
    if unknown := set(options.leave_out) - {*other_rooms, *other_noises}:
        raise SystemExit(f"No room or noise is called {', '.join(sorted(unknown))}.")
    simulated = [Room.simulated(level, seed) for seed, level in enumerate(SIMULATED_ROOMS_DB, 1)]
    conditions = Conditions([*rooms.values(), *simulated], noises | made_noises(strangers))
    for engine in map(open_engine, options.engines):
        engines = [for_fold(engine, fold, options.projections) for fold in range(FOLDS)]
        if options.fit:
            curves = shipped_curves()
            curves[engine.family] = fit(
                [Simulation(engines[n], folds[n], conditions) for n in range(1, FOLDS)], options.probes
            )
            CURVES.write_text(json.dumps({family: asdict(own) for family, own in curves.items()}, indent=1) + "\n")
        if other_noises and engine.embeds:
            print(f"\n{engine.family}, {len(folds[0])} speakers")
            check = Check(engines[0], folds[0], strangers[-1][: 10 * RATE])
            for label, row in check_rows(check, other_rooms, other_noises):
                print(f"{label:36}", ", ".join(f"{column} {value:.1f}" for column, value in row.items()), flush=True)


if __name__ == "__main__":
    main()
