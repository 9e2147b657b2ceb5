"""Finding audio files, and reading the text files that list them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hubbub.base import limits, names
from hubbub.errors import InputError

AUDIO_SUFFIXES = frozenset(
    "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi awb bwf caf flac flv m2ts m4a m4b m4v mka mkv mov mp2 mp3 "  # noqa: SIM905
    "mp4 mpeg mpg mts nist oga ogg ogv opus rf64 snd sph spx w64 wav wave weba webm wma wmv wv wv1 wv2".split()
)
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def audio_files(folder: Path) -> list[Path]:
    """All audio below a folder, in natural order. Hidden files, transcripts and the like are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    found, seen = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # a link that leads back
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in SYSTEM_FOLDERS)
        found += [
            Path(parent, name)
            for name in files
            if not name.startswith(".") and name.rpartition(".")[2].lower() in AUDIO_SUFFIXES and "." in name
        ]
    return sorted(found, key=natural_order)


def expand(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    """Files as they were given, and the audio in each folder."""
    for path in (os.fspath(path) for path in paths):
        if not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            yield path
        elif files := audio_files(Path(path)):
            yield from map(str, files)
        else:
            raise InputError(f"The folder {path} holds no audio files")


def natural_order(path: Path | str) -> list[str | int]:
    """Sorts take2 before take10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", str(path)))]


def read_text(path: Path) -> str:
    from charset_normalizer import from_path

    try:
        if path.stat().st_size > limits.MOST_TABLE_BYTES:
            raise InputError(f"{path} is larger than the limit for tables, {limits.MOST_TABLE_BYTES >> 20} MB")
        # A legacy code page cannot be told from its bytes, and a wrong guess would garble names.
        text = from_path(path, cp_isolation=["utf_8", "utf_16"], threshold=10).best()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if text is None:
        raise InputError(f"{path} is not text in the UTF-8 or UTF-16 encoding", 'Save it as "CSV UTF-8"')
    if "\0" in str(text):
        raise InputError(f"{path} is not a text file", 'Save it as "CSV UTF-8"')
    return str(text)


def locate(text: str, base: Path) -> Path:
    """A path as typed in a table: maybe with backslashes, or in another case or composition than on the disk."""
    if os.path.exists(path := base / text):  # noqa: PTH110 - unlike Path.exists, it never raises
        return path
    wanted = base / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
    found = Path(wanted.anchor)
    for part in wanted.relative_to(found).parts:
        if not os.path.exists(found / part):  # noqa: PTH110
            alike = [name for name in _listing(found) if names.key(name) == names.key(part)]
            if len(alike) != 1:
                return path
            part = alike[0]
        found /= part
    return found


def _listing(folder: Path) -> list[str]:
    try:
        return [child.name for child in folder.iterdir()]
    except OSError:
        return []
