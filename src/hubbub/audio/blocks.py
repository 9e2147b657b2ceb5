"""Streams of blocks: checking, cutting, downmixing and resampling them, and laying them side by side."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby

import numpy as np
import soxr

from hubbub.base import limits
from hubbub.base.units import RATE, Array, Seconds, Span
from hubbub.errors import AudioError

Block = tuple[Array, int]
"""Samples as [frames, channels] float32, and their rate."""
Notify = Callable[[str], None]
"""Tells the user of a flaw in a file that is read all the same."""

BLOCK_FRAMES = 1 << 16


def check_size(rate: float, channels: int, seconds: Seconds) -> None:
    if not limits.LOWEST_RATE <= rate <= limits.HIGHEST_RATE:
        raise AudioError(f"its sample rate, {rate} Hz, is outside {limits.LOWEST_RATE} to {limits.HIGHEST_RATE} Hz")
    if channels > limits.MOST_CHANNELS:
        raise AudioError(f"it has {channels} channels, and the limit is {limits.MOST_CHANNELS}")
    if seconds > limits.MOST_HOURS * 3600:
        raise AudioError(f"it is longer than the limit of {limits.MOST_HOURS} hours", "Split it")


def skip(blocks: Iterable[Block], seconds: Seconds) -> Iterator[Block]:
    for samples, rate in blocks:
        dropped = min(len(samples), round(seconds * rate))
        seconds = seconds - dropped / rate if dropped == len(samples) else 0
        if dropped < len(samples):
            yield samples[dropped:], rate


def within_spans(blocks: Iterator[Array], spans: Iterable[Span], rate: int = RATE) -> Iterator[Array]:
    """The samples that lie in any of the spans, each once. It reads no further than the last span's end."""
    block, position = np.zeros(0, np.float32), 0  # of the block's first sample
    for start, end in sorted(spans):
        first, last = round(start * rate), round(end * rate)
        while position < last:
            if not len(block):
                block = next(blocks, block)
            if not len(block):
                return
            used, block = block[: last - position], block[last - position :]
            if len(wanted := used[max(0, first - position) :]):
                yield wanted
            position += len(used)


def silence(frames: int, channels: int, rate: int) -> Iterator[Block]:
    for first in range(0, frames, BLOCK_FRAMES):
        yield np.zeros((min(BLOCK_FRAMES, frames - first), channels), np.float32), rate


def one_channel(blocks: Iterable[Block], channel: int | None, subject: str = "it") -> Iterator[Block]:
    """1 is the first channel, and None leaves them all."""
    if channel is None:
        yield from blocks
        return
    for samples, rate in _with_steady_channels(blocks):
        if not 1 <= channel <= samples.shape[1]:
            choice = "It is mono" if samples.shape[1] == 1 else f"Choose from 1 to {samples.shape[1]}"
            raise AudioError(f"{subject} has no channel {channel}", choice)
        yield samples[:, channel - 1 : channel], rate


def to_mono(blocks: Iterable[Block], rate: int = RATE, endless: bool = False) -> Iterator[Array]:
    """Check, downmix and resample a stream of blocks. A live one is `endless`: its length has no limit."""
    return _converted(blocks, lambda own_rate, channels: Converter(own_rate, channels, rate), endless)


def to_rate(blocks: Iterable[Block], rate: int) -> Iterator[Array]:
    """Check and resample a stream of blocks, which keep the number of channels that the first one has."""
    return _converted(_with_steady_channels(blocks), lambda own_rate, channels: Resampler(own_rate, channels, rate))


def side_by_side(tracks: list[Iterator[Block]]) -> Iterator[Block]:
    """Tracks that start together, as the channels of one stream at the highest of their rates."""
    started = [(first, track) for track in tracks if (first := next(track, None))]
    if not started:
        return
    rate = max(rate for (_, rate), _ in started)
    streams = [to_rate(chain([first], track), rate) for first, track in started]
    waiting = [samples[:0] for (samples, _), _ in started]
    while True:
        waiting = [rest if len(rest) else next(stream, rest) for rest, stream in zip(waiting, streams, strict=True)]
        if not (frames := min((len(rest) for rest in waiting if len(rest)), default=0)):
            return
        columns = [rest[:frames] if len(rest) else np.zeros((frames, rest.shape[1]), np.float32) for rest in waiting]
        yield np.hstack(columns), rate
        waiting = [rest[frames:] for rest in waiting]


class Downmix:
    """Averages the channels of successive blocks. One wired in opposite phase to the loudest is turned over first."""

    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))

    def __call__(self, samples: Array) -> Array:
        return np.ascontiguousarray(samples[:, 0]) if samples.shape[1] == 1 else samples @ self._weights(samples)

    def _weights(self, samples: Array) -> Array:
        if len(samples):
            centred = samples - samples.mean(0)
            self._products += centred.T @ centred
        powers = np.diag(self._products)
        loudest = powers.argmax()
        signs = np.where(self._products[loudest] < -0.5 * np.sqrt(powers * powers[loudest]), -1, 1)
        return (signs * signs[0] / len(signs)).astype(np.float32)


class Resampler:
    """Takes successive [frames, channels] blocks to `rate`."""

    def __init__(self, own_rate: int, channels: int, rate: int) -> None:
        check_size(own_rate, channels, 0)
        self._stream = None if own_rate == rate else soxr.ResampleStream(own_rate, rate, channels)

    def __call__(self, samples: Array, last: bool = False) -> Array:
        _check_values(samples)
        return self._stream.resample_chunk(np.ascontiguousarray(samples), last) if self._stream else samples


class Converter:
    """Turns successive [frames, channels] blocks into mono at `rate`."""

    def __init__(self, own_rate: int, channels: int, rate: int = RATE) -> None:
        check_size(own_rate, channels, 0)
        self._downmix = Downmix(channels)
        self._stream = None if own_rate == rate else soxr.ResampleStream(own_rate, rate, 1)

    def __call__(self, samples: Array, last: bool = False) -> Array:
        _check_values(samples)
        mono = self._downmix(samples)
        return self._stream.resample_chunk(mono, last) if self._stream else mono


def _check_values(samples: Array) -> None:
    if samples.size and not np.abs(samples).max() < 1e12:  # the squares of larger ones would overflow
        raise AudioError("it has samples that are NaN, infinite or absurdly large", "Export it again")


def _converted(
    blocks: Iterable[Block], converter_for: Callable[[int, int], Converter | Resampler], endless: bool = False
) -> Iterator[Array]:
    """Joined files and broadcasts change their rate or their channels midway, and a converter serves one kind."""
    seconds = 0.0
    for (rate, channels), run in groupby(blocks, lambda block: (block[1], block[0].shape[1])):
        convert = converter_for(rate, channels)
        for samples, _ in run:
            seconds += len(samples) / rate
            check_size(rate, channels, 0 if endless else seconds)
            if len(converted := convert(samples)):
                yield converted
        if len(rest := convert(np.zeros((0, channels), np.float32), last=True)):
            yield rest


def _with_steady_channels(blocks: Iterable[Block]) -> Iterator[Block]:
    """Where the number of channels changes midway, their mix goes to each of those that there were at first."""
    wanted = 0
    for channels, run in groupby(blocks, lambda block: block[0].shape[1]):
        wanted = wanted or channels
        if channels == wanted:
            yield from run
            continue
        downmix = Downmix(channels)
        yield from ((np.repeat(downmix(samples)[:, None], wanted, 1), rate) for samples, rate in run)
