"""Cutting the voices that are not enrolled out of an utterance."""

from collections.abc import Iterable

import numpy as np

from hubbub.audio import Recording
from hubbub.base.units import RATE, Array, Seconds
from hubbub.recognition.recogniser import Recogniser
from hubbub.voices import Voice, diarise

ENROLLED_MARGIN = 0.15
STRANGER_MARGIN = 0.1


def without_strangers(samples: Array, recogniser: Recogniser, false_accept: float) -> Array:
    """All of it if only enrolled people speak; otherwise their turns, less any time when a stranger speaks too."""
    voices = diarise(Recording(samples, RATE), recogniser.engine).voices
    enrolled = [voice for voice in voices if recogniser.identify(voice.utterance, false_accept=false_accept)]
    strangers = [voice for voice in voices if voice not in enrolled]
    if enrolled and not strangers:
        return samples
    kept = _speaking(enrolled, ENROLLED_MARGIN, len(samples)) & ~_speaking(strangers, STRANGER_MARGIN, len(samples))
    return samples[kept]


def _speaking(voices: Iterable[Voice], margin: Seconds, length: int) -> Array:
    """For each sample, whether it lies within `margin` of a turn of any of these voices."""
    speaking = np.zeros(length, bool)
    for start, end in (turn for voice in voices for turn in voice.turns):
        speaking[max(0, round((start - margin) * RATE)) : round((end + margin) * RATE)] = True
    return speaking
