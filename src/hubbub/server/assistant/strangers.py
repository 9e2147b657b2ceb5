"""Cutting the voices that are not enrolled out of an utterance."""

from collections.abc import Iterable, Iterator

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

ENROLLED_MARGIN: Seconds = 0.15
STRANGER_MARGIN: Seconds = 0.1
INTERRUPTING = 0.4  # the segmenter's probability that someone else speaks
SHORTEST_INTERRUPTION: Seconds = 0.25
PART: Seconds = 1
LEAST_TO_JUDGE: Seconds = 0.6  # of speech in a part
UNLIKE = 0.1  # the confidence under which a part is not a speaker's


def without_strangers(samples: Array, recogniser: Recogniser, false_accept: float) -> Array:
    """All of it if only enrolled people speak; otherwise their turns, less any time when a stranger speaks too."""
    voices = diarise(Recording(samples, RATE), recogniser.engine).voices
    results = {voice: recogniser.identify(voice.utterance, false_accept=false_accept) for voice in voices}
    enrolled = {voice: result.speaker for voice, result in results.items() if result.speaker}
    if not enrolled:
        return samples[:0]
    unwanted = [turn for voice in voices if voice not in enrolled for turn in voice.turns]
    unwanted += _interruptions(samples, enrolled)
    if unwanted:
        wanted = _within((turn for voice in enrolled for turn in voice.turns), len(samples), RATE, ENROLLED_MARGIN)
        samples = samples[wanted & ~_within(unwanted, len(samples), RATE, STRANGER_MARGIN)]
    return samples[~_within(_unlike(samples, recogniser, set(enrolled.values())), len(samples), RATE)]


def _interruptions(samples: Array, enrolled: Iterable[Voice]) -> list[Span]:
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


def _unlike(samples: Array, recogniser: Recogniser, speakers: set[str]) -> Iterator[Span]:
    """The parts that are clearly none of these speakers'. Diarisation does not know voiceprints, and may miss them."""
    seconds = len(samples) / RATE
    for start in np.arange(0, seconds - PART / 2, PART / 2).tolist():
        speech = find_speech([samples[round(start * RATE) : round((start + PART) * RATE)]])
        if speech.quality.speech_seconds < LEAST_TO_JUDGE:
            continue
        part = Utterance.of(speech, recogniser.engine)
        confidences = [recogniser.verify(recogniser.names.index(name), part).confidence for name in speakers]
        if all(confidence is not None and confidence < UNLIKE for confidence in confidences):
            yield start, start + PART


def _within(spans: Iterable[Span], length: int, rate: int, margin: Seconds = 0) -> Array:
    """For each of `length` moments, `rate` to the second, whether it lies within `margin` of a span."""
    within = np.zeros(length, bool)
    for start, end in spans:
        within[max(0, round((start - margin) * rate)) : round((end + margin) * rate)] = True
    return within
