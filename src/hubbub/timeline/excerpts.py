"""Cutting one person's speech out of a recording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from hubbub.audio import Recording
from hubbub.audio.blocks import within_spans
from hubbub.audio.encode import write_audio
from hubbub.base import limits
from hubbub.base.units import RATE, Array, Seconds, Span
from hubbub.errors import InputError
from hubbub.voices.diarisation import total_seconds

EXCERPT_SECONDS = 120
EXCERPT_MARGIN = 0.2  # at each end of a span, where the neighbour may be heard
MOST_EXCERPTS = 40  # of one person, each from another recording
SHORTEST_SHARE = 10  # seconds that each of those may hold, however many they are
LEAST_USEFUL = 1.5  # seconds
MOST_WAV_BYTES = 2**32 - 2**20


@dataclass(frozen=True)
class Stretches:
    """Some spans of a recording, or of one of its channels."""

    recording: Recording
    spans: Sequence[Span]

    @staticmethod
    def of(recording: Recording, spans: Sequence[Span], channel: int | None) -> "Stretches":
        return Stretches(replace(recording, channel=channel), spans)

    @property
    def seconds(self) -> Seconds:
        return total_seconds(self.spans)


def union(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch or overlap made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def covered(spans: Sequence[Span], starts: Array, ends: Array) -> Array:
    """How many seconds of each interval lie within the spans, which must be in order and apart."""
    if not spans:
        return np.zeros(len(starts))
    edges = np.ravel(spans)
    lengths = np.diff(edges, prepend=edges[0])
    lengths[::2] = 0
    so_far = np.cumsum(lengths)
    return np.interp(ends, edges, so_far) - np.interp(starts, edges, so_far)


def excerpt(recording: Recording, spans: Iterable[Span], label: str, seconds: Seconds = EXCERPT_SECONDS) -> Recording:
    """The middles of the longest of these spans, joined in their order."""
    middles, left = [], seconds
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        if not 0 <= start < end < limits.MOST_HOURS * 3600:
            raise InputError(f"{start} to {end} s is no stretch of {recording.label}")
        margin = min(EXCERPT_MARGIN, (end - start) / 4)
        if (length := min(left, end - start - 2 * margin)) > 0:
            middles.append((start + margin, start + margin + length))
            left -= length
    parts = [part.copy() for part in recording.spans(middles).blocks()]  # a view would keep its whole block
    return Recording(np.concatenate([np.zeros(0, np.float32), *parts]), RATE, name=label)


def excerpts(speaker: str, alone: Iterable[Stretches]) -> list[Recording]:
    """What to enrol a person from: an excerpt from each of the recordings in which they say most."""
    ranked = sorted((part for part in alone if part.spans), key=lambda part: -part.seconds)
    if not ranked:
        raise InputError(f"{speaker} is never heard alone", "Enrol them from another recording")
    chosen = [part for part in ranked[:MOST_EXCERPTS] if part.seconds >= LEAST_USEFUL] or ranked[:1]
    share = max(SHORTEST_SHARE, EXCERPT_SECONDS / len(chosen))
    return [excerpt(part.recording, part.spans, f"{speaker} in {part.recording.label}", share) for part in chosen]


def write_speech(parts: Sequence[Stretches], path: Path) -> None:
    """All of the stretches, end to end, at the highest rate at which any was recorded."""
    rate = max(part.recording.own_rate() for part in parts)
    if path.suffix.lower() != ".flac" and 2 * rate * sum(part.seconds for part in parts) > MOST_WAV_BYTES:
        raise InputError(f"{path} would pass the 4 GB that such a file can hold", "End its name in .flac")
    blocks = (within_spans(part.recording.blocks(rate), part.spans, rate) for part in parts)
    write_audio(path, chain.from_iterable(blocks), rate)
