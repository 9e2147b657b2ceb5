"""Enrolment audio as a gallery keeps it: 16 kHz mono, in chunks of 24-bit FLAC.

Each chunk is scaled by a power of two to fill the 24 bits, so 16-bit audio comes back bit for bit, at any gain.
"""

import hashlib
import io
import math
import tempfile
import threading
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import soundfile

from hubbub.base.units import RATE, Array, Seconds
from hubbub.errors import GalleryError

CHUNK_SAMPLES = 30 * RATE
FULL_SCALE = 1 << 23
SPOOL_BYTES = 4 << 20


class Chunk(NamedTuple):
    exponent: int
    flac: bytes

    def decode(self) -> Array:
        try:
            samples, _ = soundfile.read(io.BytesIO(self.flac), dtype="float32")
        except (soundfile.LibsndfileError, TypeError) as error:
            raise GalleryError("The audio in the gallery is damaged", "Restore it from a backup") from error
        return np.ldexp(samples, self.exponent)


class Spool:
    """Where encoded audio waits to go into a gallery: in memory, and past a few megabytes in a nameless file."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()

    def write(self, data: bytes) -> tuple[int, int]:
        """The offset and size by which to read it back."""
        try:
            with self._lock:
                offset = self._file.seek(0, io.SEEK_END)
                return offset, self._file.write(data)
        except OSError as error:
            raise GalleryError(f"The recording cannot be set aside: {error.strerror}", "Free some space") from error

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def __del__(self) -> None:
        self._file.close()


class FlacWriter:
    """One recording on its way into a gallery. Many may share a spool."""

    def __init__(self, spool: Spool | None = None) -> None:
        self._spool = spool or Spool()
        self._index: list[tuple[int, tuple[int, int]]] = []
        self._hash = hashlib.sha256()
        self.seconds: Seconds = 0

    def record(self, blocks: Iterable[Array]) -> Iterator[Array]:
        """Keep the blocks, and pass them on exactly as they will be read back."""
        for whole, exponent in _rounded(blocks):
            self._hash.update(whole.tobytes())
            flac = io.BytesIO()
            soundfile.write(flac, whole << 8, RATE, subtype="PCM_24", format="FLAC")
            self._index.append((exponent, self._spool.write(flac.getvalue())))
            self.seconds += len(whole) / RATE
            yield _restored(whole, exponent)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def chunks(self) -> Iterator[Chunk]:
        return (Chunk(exponent, self._spool.read(*place)) for exponent, place in self._index)

    def blocks(self) -> Iterator[Array]:
        return (chunk.decode() for chunk in self.chunks())


def _rounded(blocks: Iterable[Array]) -> Iterator[tuple[Array, int]]:
    held = np.zeros(0, np.float32)
    for block in chain(blocks, [None]):
        held = held if block is None else np.concatenate([held, block])
        while len(held) >= (1 if block is None else CHUNK_SAMPLES):
            chunk, held = held[:CHUNK_SAMPLES], held[CHUNK_SAMPLES:]
            _, exponent = math.frexp(float(np.abs(chunk).max()))
            yield np.rint(np.ldexp(chunk, 23 - exponent)).clip(1 - FULL_SCALE, FULL_SCALE - 1).astype("<i4"), exponent


def _restored(whole: Array, exponent: int) -> Array:
    return np.ldexp(whole.astype(np.float32), exponent - 23)
