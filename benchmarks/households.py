"""Score speaker identifiers where most people use them: with a few enrolled, and heard somewhere else.

The speakers with several sessions are dealt into galleries of 1, 2, 3 and 5, and each enrols 24 s. Their probes come
from other sessions, and each gallery is also asked about one clip of each of 20 people who are not in it.

Rows, pooled over the galleries:
    quiet      3 s as recorded
    room       2 s across a real room, in noise at 10 dB
    telephone  3 s as an 8 kHz mu-law call
"""

import argparse
import tempfile
from itertools import cycle
from pathlib import Path

import corpora
import numpy as np
import soundfile
import soxr
import trials
from comparison import Rows, compare, new_parser
from corpora import RATE, Array, Split
from identifiers import IDENTIFIERS
from scipy.signal import butter, oaconvolve, sosfilt
from trials import Kind, Probe, Trial, error_rates

PLACES = ("quiet", "room", "telephone")
SIZES = (1, 2, 3, 5)
STRANGERS = 20
ROOM_SECONDS = 2
ROOM_SNR_DB = 10
TELEPHONE_RATE = 8000


class Households:
    """Writes each household's enrolments and probes into a folder of its own."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._random = np.random.default_rng(options.seed)
        self._noises = list(corpora.read_folder(options.noise).values())
        self._rooms = list(corpora.read_folder(options.rooms).values())
        speakers = corpora.find_speakers(options.corpus, options.speakers)
        self._splits = {speaker.name: Split.of(speaker) for speaker in speakers}

    def make(self, work: Path) -> dict[Path, list[Probe]]:
        waiting = list(self._random.permutation([name for name, split in self._splits.items() if split.cross]))
        households: dict[Path, list[Probe]] = {}
        sizes = cycle(SIZES)
        while waiting:
            size, folder = next(sizes), work / str(len(households))
            households[folder] = self._household(folder, waiting[:size])
            waiting = waiting[size:]
        return households

    def _household(self, folder: Path, members: list[str]) -> list[Probe]:
        clips: list[tuple[Kind, str, Array]] = []
        for name in members:
            corpora.write(folder / "enrol" / name / "voice.wav", self._splits[name].enrolment)
            clips += [("cross", name, clip) for clip in self._splits[name].cross]
        for name in self._random.permutation([name for name in self._splits if name not in members])[:STRANGERS]:
            choice = self._splits[name].enrolment_clips()
            clips.append(("stranger", name, choice[self._random.integers(len(choice))]))
        probes = []
        for kind, name, clip in clips:
            for place in PLACES:
                probes.append(Probe(folder / "probes" / corpora.random_name(self._random), name, kind, place))
                self._write(probes[-1].path, clip, place)
        return probes

    def _write(self, path: Path, clip: Array, place: str) -> None:
        if place != "telephone":
            corpora.write(path, self._across_a_room(clip) if place == "room" else clip)
            return
        band = butter(4, (300, 3400), "bandpass", fs=TELEPHONE_RATE, output="sos")
        call = sosfilt(band, soxr.resample(clip, RATE, TELEPHONE_RATE))
        soundfile.write(path, call * 0.7 / np.abs(call).max(), TELEPHONE_RATE, "ULAW")

    def _across_a_room(self, clip: Array) -> Array:
        room = self._rooms[self._random.integers(len(self._rooms))]
        noise = self._noises[self._random.integers(len(self._noises))]
        distant = oaconvolve(clip, room)[np.abs(room).argmax() :][: ROOM_SECONDS * RATE]
        stretch = corpora.random_stretch(noise, len(distant), self._random)
        return distant + stretch * distant.std() / noise.std() / 10 ** (ROOM_SNR_DB / 20)


def score(answered: list[Trial]) -> Rows:
    return {place: error_rates([trial for trial in answered if trial[0].condition == place]) for place in PLACES}


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = new_parser(f"{__doc__}\n{trials.COLUMNS}", IDENTIFIERS)
    corpora.add_corpus_options(parser)
    parser.add_argument("--rooms", type=Path, required=True, metavar="FOLDER", help="impulse responses")
    return parser.parse_args(arguments)


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as work:
        households = Households(options).make(Path(work))

        def run(name: str, model: str) -> list[Trial]:
            return [trial for household in households.items() for trial in trials.ask(name, model, *household)]

        compare(options, f"{len(households)} galleries and {sum(map(len, households.values()))} probes", run, score)


if __name__ == "__main__":
    main()
