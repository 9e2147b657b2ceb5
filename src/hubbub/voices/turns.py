"""From each voice's odds of being active to its turns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hubbub.base.units import FRAME_RATE, Array, Seconds, Span
from hubbub.voices.steps import STEP, runs, smoothed

SHORTEST_TURN: Seconds = 0.15
SHORTEST_PAUSE: Seconds = 0.4
ABSENT_ODDS = -1.0  # under this, another voice is surely not heard
UNLIKELY_ODDS = -2.0  # under this, a voice gets no turn, even if someone is speaking
MARGIN_STEPS = 3  # kept from another voice, in what is fit to enrol


class Activity(NamedTuple):
    """Both are [voices, steps], and above 0 where the voice has the step."""

    turns: Array
    alone: Array
    """It is surely this voice, and no other is heard."""

    @staticmethod
    def of(odds: Array, count_odds: Array) -> "Activity":
        """From the log odds that each voice speaks, and that at least one, two or three people do.

        The second likeliest voice gets a step if it is likelier to be speaking than that nobody else is, and so on.
        That makes the fewest errors, since time given to the wrong voice counts no more than time given to none.
        """
        ranks = np.argsort(np.argsort(-odds, 0), 0).clip(max=len(count_odds) - 1)
        turns = np.minimum(odds + np.take_along_axis(count_odds, ranks, 0), odds - UNLIKELY_ODDS)
        is_heard = (turns > 0) | (odds > ABSENT_ODDS)
        crowded = (is_heard.sum(0) - is_heard > 0) | (count_odds[1] > 0)
        crowded = np.array([smoothed(own, MARGIN_STEPS) > 0 for own in crowded])
        return Activity(turns, np.where(crowded, -np.abs(odds), np.minimum(odds, turns)))


def spans_above(odds: Array, first_step: int) -> list[Span]:
    """Where the log odds exceed 0, to the nearest frame."""
    frames = np.interp((np.arange(STEP * len(odds)) + 0.5) / STEP - 0.5, np.arange(len(odds)), odds)
    origin = STEP * first_step
    return [((origin + first) / FRAME_RATE, (origin + end) / FRAME_RATE) for first, end in runs(frames > 0)]


def tidied(spans: Iterable[Span], shortest_pause: Seconds = SHORTEST_PAUSE) -> list[Span]:
    """Without the pauses and the turns that are too short to be real."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and start - joined[-1][1] < shortest_pause:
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
