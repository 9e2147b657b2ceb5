"""Anything that holds audio, read as mono blocks at one rate."""

import io
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO, Protocol, TypeAlias

import numpy as np
import soxr

from hubbub.audio.decode import BLOCK_FRAMES, Block, DiskFile, check_size, decode, read_header, skip
from hubbub.base import limits
from hubbub.base.units import RATE, Array, Seconds
from hubbub.errors import AudioError


@dataclass(frozen=True, eq=False)
class Recording:
    """A path, the bytes of a file, an open binary file or an array; or a stretch of one.

    An array is [samples], [samples, channels] or [channels, samples], on any scale, and needs its `sample_rate`.
    """

    source: str | os.PathLike[str] | bytes | IO[bytes] | Array
    sample_rate: int | None = None
    start: Seconds = 0
    end: Seconds | None = None
    name: str = ""
    channel: int | None = None

    @staticmethod
    def of(source: "Source", sample_rate: int | None = None, channel: int | None = None) -> "Recording":
        recording = source if isinstance(source, Recording) else Recording(source, sample_rate)
        return recording if channel is None else replace(recording, channel=channel)

    @property
    def label(self) -> str:
        """What results and errors call it."""
        if self.name:
            return self.name
        if isinstance(self.source, str | os.PathLike):
            return os.fspath(self.source)
        name = getattr(self.source, "name", None)
        return name if isinstance(name, str) else "<array>" if isinstance(self.source, np.ndarray) else "<bytes>"

    def blocks(self, rate: int = RATE) -> Iterator[Array]:
        """Mono float32 at `rate`, a few seconds at a time."""
        with self._named_errors():
            empty = True
            for block in to_mono(self._stretch(), rate):
                empty = False
                yield block
            if empty:
                raise AudioError(f"it holds no audio after {self.start:g} s" if self.start else "it holds no audio")

    def read(self, rate: int = RATE) -> Array:
        """All of it at once, for work that cannot be done in blocks."""
        with self._named_errors():
            header = self._header() if isinstance(self.source, str | os.PathLike) else None
        blocks, samples = [], 0
        declared = min(header[1], self.end or header[1]) - self.start if header else 0
        for block in self.blocks(rate):
            blocks.append(block)
            samples += len(block)
            if max(declared, samples / rate) > limits.MOST_HOURS_IN_MEMORY * 3600:
                cause = f"{self.label}: this job holds its audio in memory, up to {limits.MOST_HOURS_IN_MEMORY} hours"
                raise AudioError(cause, "Give it an excerpt")
        return np.concatenate(blocks)

    def own_rate(self) -> int:
        """The rate at which it was recorded."""
        with self._named_errors():
            return header[0] if (header := self._header()) else next((rate for _, rate in self._stretch()), RATE)

    def seconds(self) -> Seconds:
        """Its length; without decoding it all, where the header tells."""
        with self._named_errors():
            if not (header := self._header()):
                return sum(len(samples) / rate for samples, rate in self._stretch())
            return max(0, min(header[1], self.end or header[1]) - self.start)

    def _header(self) -> tuple[int, Seconds] | None:
        with ExitStack() as stack:
            return None if isinstance(self.source, np.ndarray) else read_header(_seekable(self.source, stack))

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except AudioError as error:
            raise AudioError(f"{self.label}: {error.cause}", error.remedy) from error.__cause__
        except OSError as error:
            raise AudioError(f"{self.label}: {error.strerror or error}") from error

    def _stretch(self) -> Iterator[Block]:
        left = math.inf if self.end is None else self.end - self.start
        if not (0 <= self.start < math.inf and left > 0):
            raise AudioError(f"the stretch from {self.start} to {self.end} s is empty or negative")
        for samples, rate in self._decoded():
            if self.channel is not None:
                if not 1 <= self.channel <= samples.shape[1]:
                    raise AudioError(f"it has no channel {self.channel}", f"Choose from 1 to {samples.shape[1]}")
                samples = samples[:, self.channel - 1 : self.channel]
            if len(samples) >= left * rate:
                yield samples[: round(left * rate)], rate
                return
            left -= len(samples) / rate
            yield samples, rate

    def _decoded(self) -> Iterator[Block]:
        if isinstance(self.source, np.ndarray):
            yield from skip(_array_blocks(self.source, self.sample_rate), self.start)
            return
        with ExitStack() as stack:
            yield from decode(_seekable(self.source, stack), self.start)


Source: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Array | Recording


class Audio(Protocol):
    """A recording, or a clip in a gallery."""

    @property
    def label(self) -> str: ...

    def blocks(self) -> Iterator[Array]: ...


def first_seconds(recordings: Iterable[Audio], seconds: Seconds) -> Array:
    """The start of several recordings laid end to end; no more of them is decoded."""
    blocks, wanted = [np.zeros(0, np.float32)], round(seconds * RATE)
    for block in (block for recording in recordings for block in recording.blocks()):
        blocks.append(block[:wanted])
        if (wanted := wanted - len(block)) <= 0:
            break
    return np.concatenate(blocks)


def to_mono(blocks: Iterable[Block], rate: int = RATE, endless: bool = False) -> Iterator[Array]:
    """Check, downmix and resample a stream of blocks. A live one is `endless`: its length has no limit."""
    seconds = 0.0
    for (own_rate, channels), run in groupby(blocks, lambda block: (block[1], block[0].shape[1])):
        convert = Converter(own_rate, channels, rate)
        for samples, _ in run:
            seconds += len(samples) / own_rate
            check_size(own_rate, channels, 0 if endless else seconds)
            if len(mono := convert(samples)):
                yield mono
        if len(rest := convert(np.zeros((0, channels), np.float32), last=True)):
            yield rest


class Converter:
    """Turns successive [frames, channels] blocks into mono at `rate`."""

    def __init__(self, own_rate: int, channels: int, rate: int = RATE) -> None:
        check_size(own_rate, channels, 0)
        self._products = np.zeros((channels, channels))
        self._resampler = None if own_rate == rate else soxr.ResampleStream(own_rate, rate, 1)

    def __call__(self, samples: Array, last: bool = False) -> Array:
        # The second test also catches values whose squares would overflow.
        if samples.size and not np.abs(samples).max() < 1e12:
            raise AudioError("it has samples that are NaN, infinite or absurdly large", "Export it again")
        mono = np.ascontiguousarray(samples[:, 0]) if samples.shape[1] == 1 else samples @ self._weights(samples)
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono

    def _weights(self, samples: Array) -> Array:
        """A plain average, but a channel wired in opposite phase to the loudest is turned over first."""
        if len(samples):
            centred = samples - samples.mean(0)
            self._products += centred.T @ centred
        powers = np.diag(self._products)
        loudest = powers.argmax()
        signs = np.where(self._products[loudest] < -0.5 * np.sqrt(powers * powers[loudest]), -1, 1)
        return (signs * signs[0] / len(signs)).astype(np.float32)


def _array_blocks(array: Array, rate: int | None) -> Iterator[Block]:
    if rate is None:
        raise AudioError("an array does not tell its sample rate", "Pass sample_rate=")
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise AudioError(f"expected real samples in 1 or 2 dimensions, not {array.dtype} of shape {array.shape}")
    if not array.size:
        return
    array = array[:, None] if array.ndim == 1 else array.T if array.shape[0] < array.shape[1] else array
    check_size(rate, array.shape[1], len(array) / max(rate, 1))
    full_scale = 1 if array.dtype.kind == "f" else 2.0 ** (8 * array.itemsize - 1)
    zero = full_scale if array.dtype.kind == "u" else 0
    for first in range(0, len(array), BLOCK_FRAMES):
        with np.errstate(over="ignore"):
            samples = array[first : first + BLOCK_FRAMES].astype(np.float32, copy=False)
        yield samples if full_scale == 1 else (samples - np.float32(zero)) / np.float32(full_scale), rate


def _seekable(source: object, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        if "\0" in os.fspath(source) or source == "":
            raise AudioError("a path cannot be empty or hold a NUL character")
        source = stack.enter_context(DiskFile(source))
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise AudioError(f"expected a path, bytes, a binary file or a numpy array, not {type(source).__name__}")
    file: IO[bytes] = source  # type: ignore[assignment]
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
        return file
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(16 << 20))  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy
