"""Public corpora as they are downloaded. They are read without hubbub, so that every system gets the same audio."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

RATE = 16_000
SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".sph")
ENROLMENT_SECONDS = 24
MOST_SAME_SESSION_CLIPS = 3
MOST_CROSS_SESSION_CLIPS = 6
STRANGER_CLIPS = 6


@dataclass(frozen=True)
class Speaker:
    name: str
    sessions: list[list[Path]]

    def longest_first(self) -> list[list[Path]]:
        return sorted(self.sessions, key=lambda files: -sum(soundfile.info(file).frames for file in files))

    def files(self) -> list[Path]:
        return [file for session in self.sessions for file in session]


@dataclass(frozen=True)
class Split:
    """A speaker's enrolment, and clips from the same session and from others. No file serves twice."""

    enrolment: Array
    same: list[Array]
    cross: list[Array]
    clip_length: int

    @staticmethod
    def of(speaker: Speaker, clip_seconds: float = 3) -> "Split":
        first, *others = speaker.longest_first()
        ends = np.cumsum([soundfile.info(file).duration for file in first])
        used = int(np.searchsorted(ends, ENROLMENT_SECONDS)) + 1
        length = round(clip_seconds * RATE)
        same = _clips(first[used:], length, MOST_SAME_SESSION_CLIPS)
        cross = _clips((file for session in others for file in session), length, MOST_CROSS_SESSION_CLIPS)
        return Split(read_joined(first[:used])[: ENROLMENT_SECONDS * RATE], same, cross, length)

    def enrolment_clips(self) -> list[Array]:
        """For a speaker who serves as a stranger, and so does not enrol."""
        return np.array_split(self.enrolment[: STRANGER_CLIPS * self.clip_length], STRANGER_CLIPS)


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    layout = "folders of speaker/session/audio, such as LibriSpeech/dev-clean and LibriSpeech/dev-other"
    parser.add_argument("--corpus", type=Path, nargs="+", required=True, metavar="FOLDER", help=layout)
    parser.add_argument("--speakers", type=int, metavar="N", help="use only the first N speakers, for a quick try")
    parser.add_argument("--noise", type=Path, required=True, metavar="FOLDER", help="one file for each noise")


def find_speakers(folders: Iterable[Path], most: int | None = None) -> list[Speaker]:
    """In order of their names. Files that lie directly in a speaker's folder are one session."""
    speakers = []
    for folder in (child for corpus in folders for child in corpus.iterdir() if child.is_dir()):
        files = audio_files(folder)
        sessions = [[file for file in files if file.parent == parent] for parent in sorted({f.parent for f in files})]
        if sessions:
            speakers.append(Speaker(folder.name, sessions))
    if len({speaker.name for speaker in speakers}) < max(2, len(speakers)):
        raise SystemExit("The corpus must hold two or more speakers' folders, each with a name of its own.")
    return sorted(speakers, key=lambda speaker: speaker.name)[:most]


def audio_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.name[0] != ".")


def read_folder(folder: Path) -> dict[str, Array]:
    """Noises or impulse responses, by their names."""
    if not (files := audio_files(folder)):
        raise SystemExit(f"{folder} holds no audio.")
    return {file.relative_to(folder).with_suffix("").as_posix(): read(file) for file in files}


def read(path: Path) -> Array:
    channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return channels.mean(1) if rate == RATE else soxr.resample(channels.mean(1), rate, RATE)


def read_joined(files: Iterable[Path]) -> Array:
    return np.concatenate([read(file) for file in files])


def write(path: Path, samples: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples / max(1, np.abs(samples).max() / 0.99), RATE)


def random_name(random: np.random.Generator) -> str:
    """A file name that tells a system nothing."""
    return f"{random.integers(1 << 62):016x}.wav"


def random_stretch(noise: Array, length: int, random: np.random.Generator) -> Array:
    """A noise that is too short is repeated."""
    noise = noise if len(noise) > length else np.resize(noise, len(noise) + length)
    return noise[random.integers(len(noise) - length) :][:length]


def _clips(files: Iterable[Path], length: int, most: int) -> list[Array]:
    clips = (
        samples[first : first + length]
        for samples in map(read, files)
        for first in range(0, len(samples) - length + 1, length)
    )
    return list(islice(clips, most))
