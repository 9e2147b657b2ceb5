"""From each voice's odds of being active to its turns."""

from collections.abc import Iterable, Sequence

import numpy as np

from hubbub.base.units import FRAME_RATE, Array, Seconds, Span
from hubbub.voices.steps import STEP, runs

SHORTEST_TURN: Seconds = 0.15
SHORTEST_PAUSE: Seconds = 0.1
ABSENT_ODDS = -1.0  # under this, another voice is surely not heard
MARGIN_STEPS = 3  # kept from another voice, in what is fit to enrol


def spans_above(odds: Array, first_step: int) -> list[Span]:
    """Where the log odds exceed 0, to the nearest frame."""
    frames = np.interp((np.arange(STEP * len(odds)) + 0.5) / STEP - 0.5, np.arange(len(odds)), odds)
    origin = STEP * first_step
    return [((origin + first) / FRAME_RATE, (origin + end) / FRAME_RATE) for first, end in runs(frames > 0)]


def alone_odds(odds: Array, row: int) -> Array:
    """One voice's row of [voices, steps], but under 0 wherever another voice may be heard."""
    others = (np.delete(odds, row, 0) > ABSENT_ODDS).any(0)
    nearby = np.convolve(others, np.ones(2 * MARGIN_STEPS + 1))[MARGIN_STEPS : MARGIN_STEPS + len(others)]
    return np.where(nearby > 0, -np.abs(odds[row]), odds[row])


def tidied(spans: Iterable[Span]) -> list[Span]:
    """Without the pauses and the turns that are too short to be real."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and start - joined[-1][1] < SHORTEST_PAUSE:
            start = joined.pop()[0]
        joined.append((start, end))
    return [(start, end) for start, end in joined if end - start >= SHORTEST_TURN]


def leading_spans(turns: Sequence[list[Span]]) -> list[list[Span]]:
    """Each voice's turns, with every moment of overlap left to whoever began first."""
    leading: list[list[Span]] = [[] for _ in turns]
    taken_until = 0.0
    for start, end, voice in sorted((start, end, voice) for voice, own in enumerate(turns) for start, end in own):
        if end > taken_until:
            leading[voice].append((max(start, taken_until), end))
            taken_until = end
    return leading
