"""Paths, bytes, open files and pipes, each as a file that several readers can read at once."""

import io
import os
import shutil
import stat
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from hubbub.errors import AudioError

PIPE_BYTES_IN_MEMORY = 16 << 20

_shared_position = threading.Lock()


class FileView:
    """A range of a file's bytes, with a position of its own. It has no name, so decoders go by the content."""

    def __init__(self, file: IO[bytes], first: int, size: int, path: str | None = None) -> None:
        self._file, self._first, self._position = file, first, 0
        self.size = size
        self.path = path
        """Set only where the view is the whole of a file on disk."""

    def view(self, first: int = 0, end: int | None = None) -> "FileView":
        size = (self.size if end is None else end) - first
        return FileView(self._file, self._first + first, size, self.path if size == self.size else None)

    def read_at(self, position: int, count: int) -> bytes:
        if (count := min(count, self.size - position)) <= 0:
            return b""
        with _shared_position:
            self._file.seek(self._first + position)
            return self._file.read(count)

    def read(self, count: int = -1) -> bytes:
        data = self.read_at(self._position, self.size if count < 0 else count)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """FFmpeg probes before the start of short files, and expects -1 there."""
        position = offset + {os.SEEK_CUR: self._position, os.SEEK_END: self.size}.get(whence, 0)
        if position < 0:
            return -1
        self._position = position
        return position


class Pipe:
    """What can be read only once. The first reader copies it to a temporary file, which serves them all."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._copy: IO[bytes] | None = None
        self._copying = threading.Lock()
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", None)

    def read(self) -> bytes:
        """All of it, however often it is called."""
        with opened(self) as file:
            return file.read()

    def copy(self) -> IO[bytes]:
        with self._copying, ExitStack() as stack:
            if self._copy is None:
                is_path = isinstance(self._source, str | os.PathLike)
                pipe = stack.enter_context(io.FileIO(self._source)) if is_path else self._source
                copy = tempfile.SpooledTemporaryFile(PIPE_BYTES_IN_MEMORY)  # noqa: SIM115 - it lives as long as self
                weakref.finalize(self, copy.close)
                shutil.copyfileobj(pipe, copy)
                self._copy = copy
            return self._copy


def is_pipe(source: Any) -> bool:
    """Whether a path or an open file cannot be read twice."""
    if isinstance(source, str | os.PathLike):
        try:
            return stat.S_ISFIFO(os.stat(source).st_mode)  # noqa: PTH116 - it runs for every file, and Path is slower
        except (OSError, ValueError):
            return False
    if isinstance(source, io.TextIOBase | Pipe) or not hasattr(source, "read") or getattr(source, "closed", False):
        return False
    return not (hasattr(source, "seekable") and source.seekable())


@contextmanager
def opened(source: Any) -> Iterator[FileView]:
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if not path or "\0" in path:
            raise AudioError("a path cannot be empty or hold a NUL character")
        with io.BufferedReader(io.FileIO(path)) as file:
            yield _whole(file, path)
    elif isinstance(source, bytes | bytearray | memoryview):
        yield _whole(io.BytesIO(source))
    elif isinstance(source, Pipe):
        yield _whole(source.copy())
    elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise AudioError(f"expected a path, bytes, a binary file or a numpy array, not {type(source).__name__}")
    elif getattr(source, "closed", False):
        raise AudioError("the file has been closed")
    else:
        yield _whole(source)


def _whole(file: IO[bytes], path: str | None = None) -> FileView:
    with _shared_position:
        file.seek(0, os.SEEK_END)
        return FileView(file, 0, file.tell(), path)
