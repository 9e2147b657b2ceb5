"""The trials of benchmarks/households.py and yardstick.py, on speakers, rooms and noises that the fit left out.

Each probe meets the projection and the rule of the fold that holds its speaker, and only that fold's rooms and noises.
Run calibrate.py first, with the same arguments, and put benchmarks/ on PYTHONPATH.
"""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import households
import yardstick
from backend import project_utterance, project_voiceprints
from calibrate import model_of, open_without_backend, parse_options
from folds import APART, CORPORA, FOLDS
from identifiers import Answer
from trials import Probe, Trial, error_rates

from hubbub.audio import Recording
from hubbub.corpus import audio_files, read_corpus
from hubbub.engines import Engine
from hubbub.engines.neural.backend import Backend
from hubbub.engines.utterance import Utterance
from hubbub.gallery.enrolment import voiceprints_for
from hubbub.recognition.decision import Calibration
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Voiceprint
from hubbub.speech.pieces import find_speech


class Described(NamedTuple):
    """One gallery of a benchmark, and one fold's probes of it, with no backend."""

    benchmark: str
    fold: int
    voiceprints: dict[str, list[Voiceprint]]
    probes: list[tuple[Probe, Utterance]]


def describe_trials(engine: Engine, data: Path) -> Iterator[Described]:
    names = dict.fromkeys(entry.speaker for corpus in CORPORA for entry in read_corpus(data / "speech" / corpus))
    fold_of = {name: number % FOLDS for number, name in enumerate(names)}
    enrolled: dict[str, list[Voiceprint]] = {}
    for fold in range(FOLDS):
        with tempfile.TemporaryDirectory() as work:
            for benchmark, folder, probes in _galleries(data, fold, Path(work)):
                members = {own.name: Recording(own / "voice.wav") for own in (folder / "enrol").iterdir()}
                enrolled |= {
                    n: voiceprints_for(engine, [(audio, "")]) for n, audio in members.items() if n not in enrolled
                }
                own = [(probe, _utterance(engine, probe)) for probe in probes if fold_of[probe.speaker] == fold]
                yield Described(benchmark, fold, {name: enrolled[name] for name in members}, own)


def _galleries(data: Path, fold: int, work: Path) -> Iterator[tuple[str, Path, list[Probe]]]:
    for name, source in (("noise", data / "noise/test"), ("rooms", data / "homes")):
        (work / name).mkdir()
        for path in audio_files(source)[fold::FOLDS]:
            (work / name / path.name).symlink_to(path.absolute())
    for corpus in CORPORA:
        arguments = ["hubbub", "--corpus", str(data / "speech" / corpus), "--noise", str(work / "noise")]
        made = households.Households(households.parse_options([*arguments, "--rooms", str(work / "rooms")]))
        yield from ((f"households, {corpus}", *gallery) for gallery in made.make(work / corpus).items())
        if corpus == APART:
            yield "yardstick", work, yardstick.make_probes(yardstick.parse_options(arguments), work)


def _utterance(engine: Engine, probe: Probe) -> Utterance:
    utterance = Utterance.of(find_speech(Recording(probe.path).blocks()), engine)
    return Utterance(utterance.description, utterance.quality)


def answer(gallery: Described, engine: Engine, backend: Backend, calibration: Calibration) -> Iterator[Trial]:
    voiceprints = {name: project_voiceprints(backend, own) for name, own in gallery.voiceprints.items()}
    recogniser = Recogniser.of(engine, calibration, voiceprints)
    for probe, utterance in gallery.probes:
        result = recogniser.identify(project_utterance(backend, utterance))
        best = result.candidates[0] if result.candidates else None
        yield probe, Answer(best.speaker, best.score, result.accepted) if best else Answer(None, -1e9, False)


def main() -> None:
    options = parse_options(__doc__, ["builtin", "campplus"])
    engine = open_without_backend(options.family, model_of(options))
    cache = options.work / f"{options.family}-trials.pickle"
    if not cache.exists():
        cache.write_bytes(pickle.dumps(list(describe_trials(engine, options.data))))
    rows = defaultdict(list)
    for gallery in pickle.loads(cache.read_bytes()):
        fitted = options.work / f"{options.family}-{gallery.fold}"
        calibration = Calibration.from_json(fitted.with_suffix(".json").read_text())
        for trial in answer(gallery, engine, Backend.load(fitted.with_suffix(".npz")), calibration):
            rows[gallery.benchmark, trial[0].condition].append(trial)
    for (benchmark, condition), trials in rows.items():
        print(f"{benchmark:25}{condition:11}", *(f"{name} {rate:4.1f} " for name, rate in error_rates(trials).items()))


if __name__ == "__main__":
    main()
