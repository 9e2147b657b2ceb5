"""Files that go with recordings: finding their transcripts, and naming their results."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from hubbub.audio import Recording
from hubbub.base import names
from hubbub.errors import InputError
from hubbub.timeline.transcripts import Transcript

TRANSCRIPT_SUFFIXES = (".json", ".vtt", ".srt")  # the most informative first
LANGUAGE = re.compile(r"\.[a-z]{2}(-[A-Za-z]{2,4})?\Z")


def find_transcripts(
    recordings: Sequence[Recording], folder: str | os.PathLike[str] | None = None, suffix: str | None = None
) -> list[Path | None]:
    """For talk.mp3 that is talk.srt, talk.mp3.srt as whisper.cpp names it, or talk.en.srt, in any letter case.

    It lies beside the recording or in `folder`, which may mirror the recordings' own folders.
    """
    suffixes = (f".{suffix.lower().lstrip('.')}",) if suffix else TRANSCRIPT_SUFFIXES
    listing, paths = cache(partial(_transcripts_in, suffixes)), _below_root(recordings)
    homes = Counter(stem for stem, _ in {(names.key(path.stem), path.parent) for path in paths})
    found = []
    for recording, path in zip(recordings, paths, strict=True):
        places = [Path(folder, path.parent)] if folder else []
        places += [Path(folder)] if folder and homes[names.key(path.stem)] == 1 else []
        places += [Path(recording.label).parent]
        own = (
            [*listing(at).get(names.key(path.name), ()), *listing(at).get(names.key(path.stem), ())] for at in places
        )
        nearest = next(filter(None, own), [])
        found.append(_first_usable(sorted(nearest, key=lambda file: suffixes.index(file.suffix.lower()))))
    return found


def result_files(recordings: Sequence[Recording], folder: Path, suffix: str) -> list[Path]:
    """The recordings' own folders are mirrored. "speakers" in each name keeps it from replacing a transcript."""
    paths = _below_root(recordings)
    twins = Counter((path.parent, names.key(path.stem)) for path in paths)
    stems = [path.stem if twins[path.parent, names.key(path.stem)] == 1 else path.name for path in paths]
    return [folder / path.parent / f"{stem}.speakers{suffix}" for path, stem in zip(paths, stems, strict=True)]


def _below_root(recordings: Sequence[Recording]) -> list[Path]:
    """Each path from the deepest folder that holds them all."""
    paths = [Path(os.path.abspath(recording.label)) for recording in recordings]  # noqa: PTH100 - keeps links
    within = [path.relative_to(path.anchor) for path in paths]  # as they may lie on different drives
    root = os.path.commonpath([path.parent for path in within]) if within else ""
    return [path.relative_to(root) for path in within]


def _transcripts_in(suffixes: Sequence[str], folder: Path) -> dict[str, list[Path]]:
    """By the names of the recordings that they may belong to."""
    files = [file for file in sorted(folder.glob("*")) if file.suffix.lower() in suffixes]
    listing: dict[str, list[Path]] = {}
    for file in files:
        listing.setdefault(names.key(file.stem), []).append(file)
    for file in files:
        if language := LANGUAGE.search(file.stem):
            listing.setdefault(names.key(file.stem[: language.start()]), []).append(file)
    return listing


def _first_usable(files: Sequence[Path]) -> Path | None:
    """Other programs put JSON files beside audio too. If no file is a transcript, the last will tell its fault."""
    for file in files[:-1]:
        with suppress(InputError):
            Transcript.read(file)
            return file
    return files[-1] if files else None
