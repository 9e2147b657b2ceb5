"""Noticing that people have a channel each, as on a call or in a recording with a track for each person.

The channels of one scene grow loud together. Those of different people take turns.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from hubbub.audio import Audio, Recording
from hubbub.base.units import RATE, Array
from hubbub.voices.diarisation import LEVEL_RATE

HOP = RATE // LEVEL_RATE
LOUD_DB = -20  # against a channel's own peaks
SILENT_DB = -45  # of a channel's peaks, against the loudest channel's
EXPLAINED = 0.9  # the share of a channel's power that makes it a copy or a mix of the others
APART, LEAKING, TOGETHER = 0.1, 0.3, 0.8  # correlations between two channels' levels
LEAST_ISOLATION_DB = 6


@dataclass(frozen=True, eq=False)
class Side:
    """One channel, silenced where it holds only what leaks in from another."""

    recording: Recording
    leaks: Array  # bool, for each tenth of a second

    @property
    def label(self) -> str:
        return self.recording.label

    def blocks(self) -> Iterator[Array]:
        position = 0
        for block in self.recording.blocks():
            tenths = np.arange(position, position := position + len(block)) // HOP
            yield block * ~self.leaks.take(tenths, mode="clip")


def find_sides(audio: Audio) -> dict[int, Audio]:
    """Each side by its channel's number. It is empty unless there are two or more."""
    if not isinstance(audio, Recording) or audio.channel or next(audio.channel_blocks()).shape[1] == 1:
        return {}
    powers, products = _measure(audio.channel_blocks())
    if len(powers) < LEVEL_RATE:
        return {}
    levels = 10 * np.log10(powers + 1e-14)
    peaks = np.quantile(levels, 0.99, axis=0)
    levels = np.maximum(levels - peaks, -60)
    channels = _distinct(levels, _independent(products, np.flatnonzero(peaks > peaks.max() + SILENT_DB).tolist()))
    if len(channels) < 2:
        return {}
    return {n + 1: Side(replace(audio, channel=n + 1), _leaks(levels, n, channels)) for n in channels}


def _measure(blocks: Iterable[Array]) -> tuple[Array, Array]:
    """Each channel's power in each tenth of a second, and the products of the channels with each other."""
    powers, products, held = [], np.zeros(()), None
    for block in blocks:
        held = block if held is None else np.vstack([held, block])
        whole, held = np.split(held, [len(held) // HOP * HOP])
        tenths = np.ascontiguousarray(whole.T).reshape(block.shape[1], -1, HOP)
        tenths = tenths - tenths.mean(2, keepdims=True)
        powers.append(np.einsum("cts,cts->tc", tenths, tenths) / HOP)
        products = products + np.tensordot(tenths, tenths, ((1, 2), (1, 2)))
    return np.vstack(powers), products


def _independent(products: Array, channels: list[int]) -> list[int]:
    """Without those that are a copy of another, or a mix of others."""
    while len(channels) > 1:
        scales = np.sqrt(products[channels, channels]) + 1e-20
        correlations = products[np.ix_(channels, channels)] / np.outer(scales, scales)
        explained = 1 - 1 / np.diag(np.linalg.inv(correlations + 1e-4 * np.eye(len(channels))))
        if explained.max() < EXPLAINED:
            break
        likeness = np.abs(correlations).sum(1).round(2) * (explained >= EXPLAINED)
        del channels[np.flatnonzero(likeness == likeness.max())[-1]]
    return channels


def _distinct(levels: Array, channels: list[int]) -> list[int]:
    """One channel for each side; none if some two neither take turns nor go together."""
    sides = list(channels)
    for first, second in combinations(channels, 2):
        pair = levels[:, [first, second]]
        pair = pair[pair.max(1) > LOUD_DB]
        correlation = _correlation(*pair.T)
        if correlation > TOGETHER:
            sides = [channel for channel in sides if channel != second]
        elif correlation > APART or np.quantile(np.abs(pair[:, 0] - pair[:, 1]), 0.75) < LEAST_ISOLATION_DB:
            return []
    return sides


def _leaks(levels: Array, own: int, channels: list[int]) -> Array:
    """Where this channel lies about as far under another as it usually does while that other speaks."""
    others = levels[:, [channel for channel in channels if channel != own]].max(1)
    excess = levels[:, own] - others
    theirs = (others > LOUD_DB) & (excess < 0)
    if not theirs.any() or _correlation(levels[theirs, own], others[theirs]) < LEAKING:
        return np.zeros(len(levels), bool)
    usual = np.median(excess[theirs])
    return (others > 2 * LOUD_DB) & (excess < min(usual + 10, usual / 2))


def _correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
