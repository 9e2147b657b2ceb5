"""Cutting the voices that are not enrolled out of an utterance."""

from collections.abc import Iterable, Sequence

import numpy as np

from hubbub.audio import Recording
from hubbub.base.units import RATE, Array, Seconds, Span
from hubbub.recognition.recogniser import Recogniser
from hubbub.speech.mask import analyse
from hubbub.voices import Voice, diarise
from hubbub.voices.segmenters import best_segmenter
from hubbub.voices.steps import STEP_RATE, runs

ENROLLED_MARGIN: Seconds = 0.15
STRANGER_MARGIN: Seconds = 0.1
INTERRUPTING = 0.4  # the segmenter's probability that someone else speaks
SHORTEST_INTERRUPTION: Seconds = 0.25


def without_strangers(samples: Array, recogniser: Recogniser, false_accept: float) -> Array:
    """All of it if only enrolled people speak; otherwise their turns, less any time when a stranger speaks too."""
    voices = diarise(Recording(samples, RATE), recogniser.engine).voices
    enrolled = [voice for voice in voices if recogniser.identify(voice.utterance, false_accept=false_accept)]
    if not enrolled:
        return samples[:0]
    unwanted = [turn for voice in voices if voice not in enrolled for turn in voice.turns]
    unwanted += _interruptions(samples, enrolled)
    if not unwanted:
        return samples
    wanted = [turn for voice in enrolled for turn in voice.turns]
    length = len(samples)
    return samples[_within(wanted, length, RATE, ENROLLED_MARGIN) & ~_within(unwanted, length, RATE, STRANGER_MARGIN)]


def _interruptions(samples: Array, enrolled: Sequence[Voice]) -> list[Span]:
    """Where the segmenter hears someone else. A person who says one word, or only talks over others, is no `Voice`."""
    segmentation = best_segmenter()(analyse(samples))
    speaking = np.array([_within(voice.turns, len(segmentation.masked), STEP_RATE) for voice in enrolled])
    others = []
    for window in segmentation.windows:
        shared = speaking[:, window.steps] @ window.activity  # [enrolled voices, the window's speakers]
        known = shared.argmax(1)[shared.any(1)]
        others.append(np.delete(window.activity, known, 1).sum(1))
    spans = [(first / STEP_RATE, end / STEP_RATE) for first, end in runs(segmentation.averaged(others) > INTERRUPTING)]
    return [(start, end) for start, end in spans if end - start >= SHORTEST_INTERRUPTION]


def _within(spans: Iterable[Span], length: int, rate: int, margin: Seconds = 0) -> Array:
    """For each of `length` moments, `rate` to the second, whether it lies within `margin` of a span."""
    within = np.zeros(length, bool)
    for start, end in spans:
        within[max(0, round((start - margin) * rate)) : round((end + margin) * rate)] = True
    return within
