"""Fit an engine's shipped calibration, and print its errors on speakers that the fit left out.

SHARED holds speech/librispeech (a microphone each), speech/studio (one microphone for all), noise/test and rooms.
DATA, which the networks need, is what pack.py wrote.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from backend import fit_backend, hear_cohort, through

from hubbub.audio import Recording
from hubbub.audio.mixing import Noise
from hubbub.base.folders import DATA
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import Array
from hubbub.corpus import audio_files, read_corpus
from hubbub.engines import open_engine
from hubbub.engines.neural.known_models import known_model
from hubbub.engines.neural.loading import open_as_it_is, recognise, reference_clip
from hubbub.lab.calibration.fitting import Trials
from hubbub.lab.calibration.own_site import Errors, fit_calibration, gallery_sizes
from hubbub.lab.calibration.simulation import Channel, Simulation, simulate
from hubbub.lab.trials import split_speakers
from hubbub.recognition.decision import Calibration

PLAIN = "plain"
FOLDS = 5
# The share of strangers to let through, on a microphone each and on one microphone. The studio's strangers also say
# the enrolled sentences, in the enrolled mood: holding even them to 1 % would double the misses on any shared one.
# The fit pulls the first kind's bar towards the second's, so that less than the first aim comes through.
AIMS = {"campplus": (0.01, 0.024), "builtin": (0.013, 0.017), "gmm": (0.01, 0.01), "vq": (0.01, 0.01)}
KINDS = ("apart", "together", "both")


def make_channels(shared: Path, noises: list[Noise]) -> list[Channel]:
    rooms = [Recording(path).read() for path in audio_files(shared / "rooms")]
    return [
        Channel(PLAIN, 48),
        Channel("telephone", 10, telephone=True),
        *(Channel(f"room {number}", 4, room=room) for number, room in enumerate(rooms)),
        Channel("noisy 0", 5, noise=noises[1]),
        Channel("noisy 1", 5, noise=noises[0], room=rooms[0]),
    ]


class Fold(NamedTuple):
    held_out: Array  # bool, by speaker
    simulation: Simulation  # under a backend whose fit left those speakers out


def make_folds(simulation: Simulation, cohort: Array | None, actors: Array) -> list[Fold]:
    masks = [np.arange(len(actors)) % FOLDS == n for n in range(FOLDS)]
    if cohort is None:
        return [Fold(mask, simulation) for mask in masks]
    return [Fold(mask, through(fit_backend(cohort, simulation, actors, ~mask), simulation)) for mask in masks]


def draw(fold: Fold, apart: Array, together: Array, random: np.random.Generator) -> tuple[Trials, Trials]:
    """One gallery, of speakers who were recorded `apart`, `together`, or both. Its probes are the fold's."""
    simulation = fold.simulation
    size = random.choice(gallery_sizes(simulation.engine))
    # A few voiceprints cannot show whether a microphone is shared, so it is assumed to be.
    shares = [0.1, 0.9, 0] if size < 3 else [0.25, 0.68, 0.07] if size < 10 else [0.6, 0.33, 0.07]
    kind = random.choice(KINDS, p=shares)
    speakers = apart if kind == "apart" else together
    pool = speakers[fold.held_out[speakers]]
    inside, *outside = random.permutation(pool)[: 1 + max(2, len(pool) // 3)]
    members = np.append(inside, random.permutation(np.setdiff1d(speakers, [inside, *outside])))[:size]
    if kind == "both":
        members = np.append(members[: random.integers(2, 7)], random.choice(apart, random.integers(3, 20), False))
    other = random.choice(simulation.channel[simulation.channel != PLAIN])
    pairs = [(PLAIN, PLAIN), (other, other), (PLAIN, other), (other, PLAIN)]
    channels = pairs[random.choice(4, p=[0.6, 0.25, 0.1, 0.05])]
    aim = AIMS[simulation.engine.family][int(kind != "apart")] if size >= 10 else DEFAULT_FALSE_ACCEPT
    return simulation.draw(members, pool, channels, random, aim)


def fit(folds: list[Fold], shared_microphone: Array, galleries: int) -> Calibration:
    """On the speakers that these folds hold out, and no others."""
    random, allowed = np.random.default_rng(0), np.any([fold.held_out for fold in folds], axis=0)
    apart, together = np.flatnonzero(allowed & ~shared_microphone), np.flatnonzero(allowed & shared_microphone)
    return fit_calibration([draw(folds[n % len(folds)], apart, together, random) for n in range(galleries)])


def held_out_errors(rules: list[tuple[Fold, Calibration]], speakers: Array, case: dict) -> Errors:
    """Each probe meets the rule whose fit left its speaker out. Misses count probes from another session."""
    simulation = rules[0][0].simulation
    random, probes, tests = np.random.default_rng(0), simulation.probes, []
    channel, (shortest, longest) = case.get("channel", PLAIN), case.get("seconds", (3, 3))
    channels = [name for name in np.unique(simulation.channel) if name.startswith(channel)]
    chosen = np.array([shortest <= p.seconds <= longest and case.get("snr", p.snr_db) == p.snr_db for p in probes])
    cross = np.array([probe.cross for probe in probes])
    for (held_out, simulation), calibration in rules * 60:
        members = random.choice(speakers, min(case.get("size", 20), len(speakers) - 10), replace=False)
        heard_in = random.choice(channels)
        inside = np.isin(simulation.speaker, members)
        mine = held_out[simulation.speaker] & np.isin(simulation.speaker, speakers) & (simulation.channel == heard_in)
        indices = np.flatnonzero(chosen & mine & (cross | ~inside))
        enrolment = (case.get("enrolled_in", heard_in), case.get("enrolment", 24))
        recogniser, scores = simulation.gallery(enrolment, members, indices)
        picks = scores.argmax(1)
        if case.get("claim"):
            own = simulation.speaker[indices, None] == members
            picks = np.where(inside[indices], own.argmax(1), random.integers(len(members), size=len(indices)))
        factors, _ = recogniser.evidence(scores, picks, simulation.profiles[indices])
        trials = Trials(factors, ~inside[indices], members[picks] == simulation.speaker[indices], picks, picks)
        tests.append((calibration.claim if case.get("claim") else calibration.best, trials))
    return Errors.of(tests)


ANY = (0, 99)
CASES = {
    "1 enrolled": {"size": 1},
    "2 enrolled": {"size": 2},
    "5 enrolled": {"size": 5},
    "49 enrolled (20 on one microphone)": {"size": 49},
    "clean": {"snr": np.inf},
    "10 dB": {"snr": 10},
    "0 dB": {"snr": 0},
    "clips of 1 s or less": {"seconds": (0, 1)},
    "clips of 10 to 30 s": {"seconds": (10, 30)},
    "3 s of enrolment": {"enrolment": 3},
    "telephone, both sides": {"channel": "telephone", "seconds": ANY},
    "telephone, probe only": {"channel": "telephone", "enrolled_in": PLAIN, "seconds": ANY},
    "the same room": {"channel": "room", "seconds": ANY},
    "room, probe only": {"channel": "room", "enrolled_in": PLAIN, "seconds": ANY},
    "the same noise at enrolment": {"channel": "noisy", "seconds": ANY},
    "`verify`": {"claim": True},
    "`compare`, 3 s each": {"claim": True, "size": 1, "enrolment": 3},
}


def report(folds: list[Fold], shared_microphone: Array) -> None:
    rules = [(fold, fit([other for other in folds if other is not fold], shared_microphone, 2000)) for fold in folds]
    print("| Strangers named / missed, % | A microphone each | One microphone |\n|---|---|---|")
    for name, case in CASES.items():
        if case.get("size", 20) >= gallery_sizes(folds[0].simulation.engine)[0]:
            groups = np.flatnonzero(~shared_microphone), np.flatnonzero(shared_microphone)
            errors = [held_out_errors(rules, speakers, case) for speakers in groups]
            print(f"| {name} |" + "".join(f" {100 * e.strangers_named:.1f} / {100 * e.missed:.0f} |" for e in errors))


def write_reference(family: str, model: Path) -> None:
    """A copy of the model, in any folder, is known by this embedding."""
    path = DATA / "references.json"
    references = json.loads(path.read_bytes()) if path.exists() else {}
    references[family] = open_as_it_is(model).embed(reference_clip()).astype(float).round(4).tolist()
    path.write_text(json.dumps(references) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["builtin", "campplus", "gmm", "vq"])
    parser.add_argument("shared", type=Path)
    parser.add_argument("data", type=Path, nargs="?")
    args = parser.parse_args()
    models = {"builtin": DATA / "voiceprint.onnx", "campplus": args.shared / "models/campplus.onnx"}
    if args.family in models:
        if not args.data:
            parser.error(f"{args.family} needs DATA")
        write_reference(args.family, models[args.family])
    engine = (
        recognise(models[args.family], known_model(args.family)) if args.family in models else open_engine(args.family)
    )
    apart, together = (split_speakers(read_corpus(args.shared / "speech" / n), 24) for n in ("librispeech", "studio"))
    noises = [Noise.load(path) for path in audio_files(args.shared / "noise/test")]
    simulation = simulate(engine, apart + together, make_channels(args.shared, noises), noises)
    assert len(simulation.voiceprints) == len(apart + together)
    shared_microphone = np.arange(len(apart + together)) >= len(apart)
    cohort = hear_cohort(engine, args.data) if engine.embeds else None
    if cohort is not None:
        everyone = np.ones_like(shared_microphone)
        fit_backend(cohort, simulation, shared_microphone, everyone).save(DATA / f"calibration/{args.family}.npz")
    folds = make_folds(simulation, cohort, shared_microphone)
    calibration = fit(folds, shared_microphone, 8000)
    (DATA / f"calibration/{args.family}.json").write_text(calibration.to_json() + "\n")
    report(folds, shared_microphone)


if __name__ == "__main__":
    main()
