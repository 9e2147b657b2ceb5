"""Telling how a corpus is laid out, and who speaks in each of its files."""

import os
import re
from dataclasses import replace
from pathlib import Path

from hubbub.base import names
from hubbub.corpus.entry import Entry
from hubbub.corpus.files import audio_files
from hubbub.corpus.kaldi import read_kaldi
from hubbub.corpus.table import read_table
from hubbub.errors import InputError

LIBRISPEECH = re.compile(r"(?:.*/)?(?P<speaker>\d+)/(?P<session>\d+)/(?P=speaker)-(?P=session)-\d+\.\w+")
TIMIT = re.compile(r"(?:.*/)?(?P<speaker>[fm][a-z]{3}\d)/s[aix]\d+(?P<copy>\.wav)?\.\w+", re.IGNORECASE)
WORDS = re.compile(r"(?:.*/)?(?P<word>[^_/]+)_(?P<speaker>[^/]+)_\d+\.\w+")


def read_corpus(corpus: str | os.PathLike[str], channel: int | None = None) -> list[Entry]:
    """The recordings in a CSV, a Kaldi data folder, LibriSpeech, TIMIT, `word_speaker_repetition` files, or a folder
    of `<speaker>/[<session>/]<audio>`. All of one speaker's entries spell the name as the first one does.

    `channel` serves for the entries that name none themselves.
    """
    path = Path(corpus)
    if not path.is_dir():
        entries = read_table(path)
    elif (path / "wav.scp").exists():
        entries = read_kaldi(path)
    else:
        entries = _read_folder(path)
    if not entries:
        raise InputError(f"{path} holds no recordings", "Expected <speaker>/<audio> folders, or a CSV of speaker,file")
    spelling: dict[str, str] = {}
    return [
        replace(
            entry,
            speaker=spelling.setdefault(names.key(entry.speaker), names.tidy(entry.speaker)),
            channel=entry.channel or channel,
        )
        for entry in dict.fromkeys(entries)
    ]


def _read_folder(folder: Path) -> list[Entry]:
    files = {file: file.relative_to(folder).as_posix() for file in audio_files(folder)}
    if found := _all_match(LIBRISPEECH, files):
        return [Entry(match["speaker"], file, match["session"]) for file, match in found.items()]
    if found := _all_match(TIMIT, files):
        # Some copies of TIMIT hold each utterance twice: SA1.WAV, and SA1.WAV.wav converted from it.
        originals = {
            file: match for file, match in found.items() if not (match["copy"] and file.with_suffix("") in files)
        }
        return [Entry(match["speaker"].upper(), file) for file, match in originals.items()]
    if (found := _all_match(WORDS, files)) and _names_say_who(found, folder):
        return [Entry(match["speaker"], file, word=names.word_key(match["word"])) for file, match in found.items()]
    entries = []
    for file, relative in files.items():
        speaker, *below = relative.split("/")
        if not below:
            cause = f"{file} is in no speaker's folder"
            raise InputError(cause, f"Move it to {folder / '<speaker>'}, or enrol it with: hubbub enroll NAME FILE")
        entries.append(Entry(speaker, file, "/".join(below[:-1])))
    return entries


def _all_match(pattern: re.Pattern[str], files: dict[Path, str]) -> dict[Path, re.Match[str]]:
    matches = {file: match for file, relative in files.items() if (match := pattern.fullmatch(relative))}
    return matches if len(matches) == len(files) else {}


def _names_say_who(found: dict[Path, re.Match[str]], folder: Path) -> bool:
    """Recorders write names such as REC_20240101_001 too, so speakers' folders outrank the files' names."""
    if all(file.parent == folder for file in found):
        return all(re.search(r"[^\W\d_]", match["speaker"]) or len(match["speaker"]) <= 4 for match in found.values())
    return all(
        names.key(file.relative_to(folder).parts[0]) == names.key(match["speaker"]) for file, match in found.items()
    )
