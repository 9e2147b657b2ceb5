"""Finding audio files, and reading the text files that list them."""

import logging
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from hubbub.base import limits, names
from hubbub.errors import InputError

AUDIO_SUFFIXES = frozenset(
    "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi awb bwf caf dsf dss dts eac3 flac flv m2ts m4a m4b m4r m4v "  # noqa: SIM905
    "mka mkv mov mp2 mp3 mp4 mpc mpeg mpg mts mxf nist oga ogg ogv opus ra rf64 rm shn snd sph spx tak ts tta vob voc "
    "w64 wav wave weba webm wma wmv wv wv1 wv2".split()
)
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")

log = logging.getLogger(__name__)


def audio_files(folder: Path) -> list[Path]:
    """All audio below a folder, in natural order. Hidden files, transcripts and the like are passed over.

    Links to folders are followed last, so a folder that is reached both ways goes by its own name.
    """
    found: list[Path] = []
    top, visited, waiting = folder.resolve(), set(), deque([folder])
    while waiting:
        parent = waiting.popleft()
        real = parent.resolve()
        if real in visited or real in top.parents:
            log.warning("%s is passed over, as it is only another way to %s.", parent, real)
            continue
        visited.add(real)
        for child in _visible_children(parent):
            path = Path(child)
            if child.is_dir(follow_symlinks=False):
                waiting.appendleft(path)
            elif child.is_symlink() and os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
                waiting.append(path)
            elif path.suffix[1:].lower() in AUDIO_SUFFIXES:
                found.append(path)
    return sorted(found, key=natural_order)


def _visible_children(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as children:
            visible = [child for child in children if not child.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return sorted((child for child in visible if child.name not in SYSTEM_FOLDERS), key=lambda child: child.name)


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


def read_text(path: Path, remedy: str = 'Save it as "CSV UTF-8"') -> str:
    try:
        if path.stat().st_size > limits.MOST_TABLE_BYTES:
            raise InputError(f"{path} is larger than the limit for tables, {limits.MOST_TABLE_BYTES >> 20} MB")
        return decode_text(path.read_bytes(), str(path), remedy)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode_text(data: bytes, name: str, remedy: str = "Save it as UTF-8") -> str:
    """A legacy code page is refused: it cannot be told from its bytes, and a wrong guess would garble names."""
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=["utf_8", "utf_16"], threshold=10).best()
    if text is None:
        raise InputError(f"{name} is not text in the UTF-8 or UTF-16 encoding", remedy)
    if "\0" in str(text):
        raise InputError(f"{name} is not a text file", remedy)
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
