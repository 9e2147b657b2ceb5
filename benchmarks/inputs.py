"""The corpora and the model that the parts of run.py work on."""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

from corpora import Speaker, audio_files, find_speakers

PAPER_NOISES = ("volvo", "factory", "m109", "white", "babble")  # of NOISEX-92, as Santana et al. used them


@dataclass(frozen=True)
class Inputs:
    corpus: list[Path]
    speakers: int | None
    noise: Path
    model: Path
    words: list[Path]
    meeting: list[Path]

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        """Those that `corpora.add_corpus_options` does not add."""
        parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="CAM++, as an ONNX file")
        about = "for `words`: folders of word_speaker_repetition.wav files"
        parser.add_argument("--words", type=Path, nargs="+", default=[], metavar="FOLDER", help=about)
        about = "for `naming`: two excerpts of one meeting, each with an RTTM file of the same name beside it"
        parser.add_argument("--meeting", type=Path, nargs=2, default=[], metavar="FILE", help=about)

    def find_speakers(self) -> list[Speaker]:
        return find_speakers(self.corpus, self.speakers)

    def speech_files(self) -> list[Path]:
        return [file for speaker in self.find_speakers() for file in speaker.files()]

    def table(self, work: Path) -> Path:
        """The corpus's folders as one CSV file, for the lab."""
        rows = [
            (speaker.name, file.absolute(), file.parent.name)
            for speaker in self.find_speakers()
            for file in speaker.files()
        ]
        with (work / "corpus.csv").open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([("speaker", "file", "session"), *rows])
        return work / "corpus.csv"

    def noises(self) -> list[Path]:
        return audio_files(self.noise)

    def paper_noises(self) -> list[Path]:
        """The first paper's five, or else the first five that there are."""
        noises = sorted(self.noises(), key=lambda path: not path.stem.startswith(PAPER_NOISES))
        return noises[: len(PAPER_NOISES)]

    def engines(self) -> dict[str, str]:
        return {"CAM++": str(self.model), "builtin": "builtin"}
