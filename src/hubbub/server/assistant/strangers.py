"""Cutting the voices that are not enrolled out of an utterance.

Diarisation finds the strangers who have a turn of their own. One who says a single word, or only talks over others,
is no `Voice`; so the segmenter is asked for interruptions too, and what is left is checked against the voiceprints.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from hubbub.audio import Recording
from hubbub.base.units import RATE, Array, Seconds, Span
from hubbub.engines.utterance import Utterance
from hubbub.recognition.recogniser import Recogniser
from hubbub.speech.mask import analyse
from hubbub.speech.pieces import find_speech
from hubbub.voices import Voice, diarise
from hubbub.voices.segmenters import best_segmenter
from hubbub.voices.steps import STEP_RATE, runs

Confidence: TypeAlias = Callable[[Array, Seconds], float]
"""How sure it is that some samples are an enrolled speaker's; 1 if they hold less speech than the seconds given."""

ENROLLED_MARGIN: Seconds = 0.15
STRANGER_MARGIN: Seconds = 0.1
INTERRUPTING = 0.4  # the segmenter's probability that someone else speaks
OVERLAPPING = 0.2  # and that two speak at once
SHORTEST_INTERRUPTION: Seconds = 0.25
PART: Seconds = 1
LEAST_IN_PART: Seconds = 0.6  # of speech, to judge it
DOUBTFUL, UNLIKE = 0.5, 0.1  # confidences


def without_strangers(samples: Array, speaker: str | None, recogniser: Recogniser, false_accept: float) -> Array:
    """All of it if only enrolled people speak; otherwise their turns, less any time when a stranger speaks too.

    `speaker` is the name that the whole utterance got, which stands for a lone voice.
    """
    voices = diarise(Recording(samples, RATE), recogniser.engine).voices
    names = [recogniser.identify(voice.utterance, false_accept=false_accept).speaker for voice in voices]
    names = [speaker] if names == [None] else names
    enrolled = {voice: name for voice, name in zip(voices, names, strict=True) if name}
    if not (speakers := set(enrolled.values()) & set(recogniser.names)):  # `speaker` may just have been erased
        return samples[:0]
    confidence = partial(_confidence, recogniser, speakers)
    unwanted = [turn for voice in voices if voice not in enrolled for turn in voice.turns]
    unwanted += _interruptions(samples, enrolled, confidence)
    if unwanted:
        wanted = _within((turn for voice in enrolled for turn in voice.turns), len(samples), RATE, ENROLLED_MARGIN)
        samples = samples[wanted & ~_within(unwanted, len(samples), RATE, STRANGER_MARGIN)]
    return samples[~_within(_unlike_parts(samples, confidence), len(samples), RATE)]


def _interruptions(samples: Array, enrolled: Iterable[Voice], confidence: Confidence) -> Iterator[Span]:
    """Where the segmenter hears someone else. It can take a change of tone for that, so the voiceprints have a say."""
    segmentation = best_segmenter()(analyse(samples))
    speaking = np.array([_within(voice.turns, len(segmentation.masked), STEP_RATE) for voice in enrolled])
    others = []
    for window in segmentation.windows:
        shared = speaking[:, window.steps] @ window.activity  # [enrolled voices, the window's speakers]
        known = shared.argmax(1)[shared.any(1)]
        others.append(np.delete(window.activity, known, 1).sum(1))
    for first, last in runs(segmentation.averaged(others) > INTERRUPTING):
        start, end = first / STEP_RATE, last / STEP_RATE
        if end - start < SHORTEST_INTERRUPTION:
            continue
        overlaps = segmentation.overlap[first:last].max() > OVERLAPPING
        if overlaps or confidence(_between(samples, start, end), 0) < DOUBTFUL:
            yield start, end


def _unlike_parts(samples: Array, confidence: Confidence) -> Iterator[Span]:
    for start in np.arange(0, len(samples) / RATE - PART / 2, PART / 2).tolist():
        if confidence(_between(samples, start, start + PART), LEAST_IN_PART) < UNLIKE:
            yield start, start + PART


def _confidence(recogniser: Recogniser, speakers: Collection[str], samples: Array, least: Seconds) -> float:
    speech = find_speech([samples])
    if speech.quality.speech_seconds < least:
        return 1
    utterance = Utterance.of(speech, recogniser.engine)
    results = [recogniser.verify(recogniser.names.index(name), utterance) for name in speakers]
    return max(1 if result.confidence is None else result.confidence for result in results)


def _between(samples: Array, start: Seconds, end: Seconds) -> Array:
    return samples[round(start * RATE) : round(end * RATE)]


def _within(spans: Iterable[Span], length: int, rate: int, margin: Seconds = 0) -> Array:
    """For each of `length` moments, `rate` to the second, whether it lies within `margin` of a span."""
    within = np.zeros(length, bool)
    for start, end in spans:
        within[max(0, round((start - margin) * rate)) : round((end + margin) * rate)] = True
    return within
