"""Score "who spoke when" from the outside, with nobody enrolled.

Rows, each quiet and in noise at 5 dB:
    real    recordings with their RTTM files
    built   the turns of real meetings and broadcasts, overlap and short remarks included, spoken by the corpus's
            voices in a real room

Columns, in percent of speaking time, with no collar and with overlap counted, as pyannote reports them:
    DER     the diarisation error rate: missed + false + confused
    count   how far the number of voices that say 3 s or more is off, on average
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from comparison import Rows, compare, new_parser
from corpora import RATE, Array, Speaker
from diarisers import DIARISERS, parse_rttm
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.signal import oaconvolve

FRAME = RATE // 100
QUIET_SNR_DB = {"real": np.inf, "built": 30}
NOISY_SNR_DB = 5
COUNTED_SECONDS = 3
ERRORS = {"missed": "missed detection", "false": "false alarm", "confused": "confusion"}


@dataclass(frozen=True)
class Conversation:
    row: str
    path: Path
    reference: Annotation


def make_conversations(options: argparse.Namespace, work: Path) -> list[Conversation]:
    random, made = np.random.default_rng(options.seed), []
    noises = [noise for name, noise in corpora.read_folder(options.noise).items() if name not in options.skip_noise]
    for number, (kind, reference, samples) in enumerate(_quiet_conversations(options, random)):
        turns = [samples[int(turn.start * RATE) : int(turn.end * RATE)] for turn in reference.itersegments()]
        level = np.concatenate(turns).std()
        noise = np.resize(noises[(number + options.seed) % len(noises)], len(samples))
        for row, snr_db in ((kind, QUIET_SNR_DB[kind]), (f"{kind}, {NOISY_SNR_DB} dB", NOISY_SNR_DB)):
            made.append(Conversation(row, work / corpora.random_name(random), reference))
            corpora.write(made[-1].path, samples + noise * level / noise.std() * 10 ** (-snr_db / 20))
    return made


def _quiet_conversations(
    options: argparse.Namespace, random: np.random.Generator
) -> Iterator[tuple[str, Annotation, Array]]:
    # AMI calls a meeting's audio ES2002a.Mix-Headset.wav, and its turns ES2002a.rttm.
    audio = {path.name.partition(".")[0]: path for folder in options.real for path in corpora.audio_files(folder)}
    for path in _rttm_files(options.real):
        if recording := audio.get(path.name.partition(".")[0]):
            yield "real", parse_rttm(path.read_text()), corpora.read(recording)
    speakers = corpora.find_speakers(options.corpus, options.speakers)
    rooms = list(corpora.read_folder(options.rooms).values())
    for path in _rttm_files(options.turns):
        reference = parse_rttm(path.read_text())
        room = rooms[random.integers(len(rooms))]
        yield "built", reference, build(reference, _draw_speech(reference.labels(), speakers, random), room)


def _rttm_files(folders: list[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.rglob("*.rttm"))]


def _draw_speech(labels: list[str], speakers: list[Speaker], random: np.random.Generator) -> dict[str, Array]:
    """For each label, a speaker's longest session at a level of its own."""
    if len(speakers) < len(labels):
        raise SystemExit(f"A conversation has {len(labels)} speakers, and the corpus only {len(speakers)}.")
    speech = {}
    for label, chosen in zip(labels, random.permutation(len(speakers)), strict=False):
        session = corpora.read_joined(speakers[chosen].longest_first()[0])
        speech[label] = without_pauses(session) * 10 ** (random.uniform(-4, 4) / 20)
    return speech


def build(reference: Annotation, speech: dict[str, Array], room: Array) -> Array:
    """Each label's turns are filled from its speech, and the whole is heard in the room."""
    samples = np.zeros(int((reference.get_timeline().extent().end + 1) * RATE))
    for label in reference.labels():
        used = 0
        for turn in reference.label_support(label):
            first, length = int(turn.start * RATE), int(turn.duration * RATE)
            steps = np.arange(length)
            fade = np.minimum(1, np.minimum(steps, steps[::-1]) / FRAME)
            samples[first : first + length] += speech[label].take(used + steps, mode="wrap") * fade
            used += length
    return 0.05 * oaconvolve(samples, room / np.linalg.norm(room))[np.abs(room).argmax() :][: len(samples)]


def without_pauses(samples: Array) -> Array:
    """At a power of 1, and so that every moment of a turn is speech."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    power = np.square(frames).mean(1)
    is_loud = power > np.quantile(power, 0.9) / 100
    kept = frames[np.convolve(is_loud, np.ones(15), "same") > 0].ravel()
    return kept / kept.std()


def score(diarised: list[tuple[Conversation, Annotation]]) -> Rows:
    groups: dict[str, list[tuple[Annotation, Annotation]]] = {}
    for conversation, hypothesis in diarised:
        groups.setdefault(conversation.row, []).append((conversation.reference, hypothesis))
    return {row: _error_rates(pairs) for row, pairs in groups.items()}


def _error_rates(pairs: list[tuple[Annotation, Annotation]]) -> dict[str, float]:
    metric: Any = DiarizationErrorRate()
    for reference, hypothesis in pairs:
        metric(reference, hypothesis, uem=Timeline([Segment(0, 1e6)]))
    errors = {column: 100 * metric[name] / metric["total"] for column, name in ERRORS.items()}
    miscounts = [abs(_voices(reference) - _voices(hypothesis)) for reference, hypothesis in pairs]
    return {"DER": 100 * abs(metric), **errors, "count": float(np.mean(miscounts))}


def _voices(turns: Annotation) -> int:
    return sum(seconds >= COUNTED_SECONDS for _, seconds in turns.chart())


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = new_parser(str(__doc__), DIARISERS)
    corpora.add_corpus_options(parser)
    folders: dict[str, Any] = {"type": Path, "nargs": "+", "default": [], "metavar": "FOLDER"}
    parser.add_argument("--real", **folders, help="recordings, and RTTM files that have the same names")
    parser.add_argument("--turns", **folders, help="RTTM files to build conversations on")
    parser.add_argument("--rooms", type=Path, required=True, metavar="FOLDER", help="impulse responses")
    about = "noises to leave out, as they hold clear speech (default: tv)"
    parser.add_argument("--skip-noise", nargs="*", default=["tv"], metavar="NAME", help=about)
    return parser.parse_args(arguments)


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as work:
        if not (conversations := make_conversations(options, Path(work))):
            raise SystemExit("Give --real with recordings and their RTTM files, or --turns with RTTM files.")

        def run(name: str, model: str) -> list[tuple[Conversation, Annotation]]:
            diarise = DIARISERS[name](model, Path(work))
            return [(conversation, diarise(conversation.path)) for conversation in conversations]

        compare(options, f"{len(conversations)} recordings", run, score)


if __name__ == "__main__":
    main()
