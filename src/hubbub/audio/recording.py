"""Anything that holds audio, read in blocks at one rate."""

import hashlib
import logging
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, Protocol, TypeAlias

import numpy as np

from hubbub.audio.blocks import BLOCK_FRAMES, Block, check_size, one_channel, skip, to_mono, to_rate, within_spans
from hubbub.audio.decode import decode, estimate_seconds, read_header
from hubbub.audio.files import Pipe, is_pipe, opened
from hubbub.base import limits
from hubbub.base.units import RATE, Array, Seconds, Span
from hubbub.errors import AudioError

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Recording:
    """A path, the bytes of a file, an open binary file, a pipe or an array; or a stretch of one.

    An array is [samples], [samples, channels] or [channels, samples], on any scale, and needs its `sample_rate`.
    A recording can be read any number of times, and so can its copies made with `dataclasses.replace`.
    """

    source: str | os.PathLike[str] | bytes | IO[bytes] | Array | Pipe
    sample_rate: int | None = None
    start: Seconds = 0
    end: Seconds | None = None
    name: str = ""
    channel: int | None = None
    """The only channel to read. 1 is the first, and the channels of further tracks follow those of the first."""
    on_block: Callable[[], None] | None = None
    """Called for each block that is decoded. It may raise, to cancel the work."""
    _flaws_told: set[str] = field(default_factory=set, repr=False)

    def __post_init__(self) -> None:
        if is_pipe(self.source):
            object.__setattr__(self, "source", Pipe(self.source))

    @staticmethod
    def of(source: "Source", sample_rate: int | None = None, channel: int | None = None) -> "Recording":
        if not isinstance(source, Recording):
            return Recording(source, sample_rate, channel=channel)
        return source if channel is None else replace(source, channel=channel)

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
        return self._checked(to_mono(self._stretch(), rate))

    def channel_blocks(self, rate: int = RATE) -> Iterator[Array]:
        """Float32 [samples, channels] at `rate`. Every block has the same number of channels."""
        return self._checked(to_rate(self._stretch(), rate))

    def spans(self, spans: Iterable[Span]) -> "Excerpts":
        """These parts of it, joined in order of time. The times count from its own `start`."""
        return Excerpts(self, tuple(spans))

    def read(self, rate: int = RATE) -> Array:
        """All of it at once, for work that cannot be done in blocks."""
        blocks, samples, declared = [], 0, self._seconds_by_header() or 0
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
        if (seconds := self._seconds_by_header()) is not None:
            return seconds
        with self._named_errors():
            return sum(len(samples) / rate for samples, rate in self._stretch())

    def expected_seconds(self) -> Seconds:
        """Its length as a player first shows it, for a progress bar. It decodes nothing, and is 0 if it cannot tell."""
        with self._named_errors():
            if isinstance(self.source, np.ndarray):
                return self.seconds()
            with opened(self.source) as file:
                return self._within(estimate_seconds(file))

    def digest(self) -> bytes:
        """A SHA-256 of its bytes, `start` and `end`, without decoding. Its name and its channel do not count."""
        digest = hashlib.sha256(f"{float(self.start)} {self.end and float(self.end)}".encode())
        with self._named_errors():
            if isinstance(self.source, np.ndarray):
                for samples, rate in _array_blocks(self.source, self.sample_rate):
                    digest.update(f"{rate} {samples.shape}".encode() + samples.tobytes())
                return digest.digest()
            with opened(self.source) as file:
                while data := file.read(1 << 20):
                    digest.update(data)
        return digest.digest()

    def _seconds_by_header(self) -> Seconds | None:
        with self._named_errors():
            header = self._header()
        return self._within(header[1]) if header else None

    def _within(self, whole: Seconds) -> Seconds:
        return max(0, min(whole, self.end or whole) - self.start)

    def _header(self) -> tuple[int, Seconds] | None:
        if isinstance(self.source, np.ndarray):
            return None
        with opened(self.source) as file:
            return read_header(file)

    def _checked(self, blocks: Iterator[Array]) -> Iterator[Array]:
        with self._named_errors():
            if (first := next(blocks, None)) is None:
                raise AudioError(f"it holds no audio after {self.start:g} s" if self.start else "it holds no audio")
            yield first
            yield from blocks

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except AudioError as error:
            raise AudioError(f"{self.label}: {error.cause}", error.remedy) from error.__cause__
        except OSError as error:
            raise AudioError(f"{self.label}: {error.strerror or error}") from error

    def _notify(self, flaw: str) -> None:
        """Only the first flaw of each kind is told, however often the recording is read."""
        kind = re.sub(r"[\d.]+", "", flaw.partition(":")[0])
        if kind not in self._flaws_told:
            self._flaws_told.add(kind)
            log.warning("%s: %s.", self.label, flaw)

    def _stretch(self) -> Iterator[Block]:
        left = math.inf if self.end is None else self.end - self.start
        if not (0 <= self.start < math.inf and left > 0):
            raise AudioError(f"the stretch from {self.start} to {self.end} s is empty or negative")
        for samples, rate in one_channel(self._decoded(), self.channel):
            if self.on_block:
                self.on_block()
            if len(samples) >= left * rate:
                yield samples[: round(left * rate)], rate
                return
            left -= len(samples) / rate
            yield samples, rate

    def _decoded(self) -> Iterator[Block]:
        if isinstance(self.source, np.ndarray):
            yield from skip(_array_blocks(self.source, self.sample_rate), self.start)
            return
        with opened(self.source) as file:
            yield from decode(file, self.start, self._notify)


Source: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Array | Recording


class Audio(Protocol):
    """A recording, excerpts from one, or a clip in a gallery."""

    @property
    def label(self) -> str: ...

    def blocks(self) -> Iterator[Array]: ...


@dataclass(frozen=True)
class Excerpts:
    """Parts of some audio, joined."""

    audio: Audio
    spans: tuple[Span, ...]

    @property
    def label(self) -> str:
        return self.audio.label

    def blocks(self) -> Iterator[Array]:
        return within_spans(self.audio.blocks(), self.spans)


def first_seconds(recordings: Iterable[Audio], seconds: Seconds) -> Array:
    """The start of several recordings laid end to end; no more of them is decoded."""
    blocks, wanted = [np.zeros(0, np.float32)], round(seconds * RATE)
    for block in (block for recording in recordings for block in recording.blocks()):
        blocks.append(block[:wanted])
        if (wanted := wanted - len(block)) <= 0:
            break
    return np.concatenate(blocks)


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
