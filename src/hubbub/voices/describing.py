"""Each voice's speech without the others', and what an engine makes of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hubbub.audio import Audio, Recording
from hubbub.base.units import RATE, Array, Seconds, Span
from hubbub.engines import Engine, separator_for
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance, describe
from hubbub.speech.pieces import Speech, find_speech
from hubbub.voices.diarisation import Voice, total_seconds

MOST_SECONDS: Seconds = 40  # of a voice; more would hardly change its description
PART_SECONDS: Seconds = 4
ENOUGH_ALONE: Seconds = 3


def speech_of_each(audio: Audio, voices: Sequence[Voice]) -> Iterator[Speech]:
    """In one pass over each channel. Of a voice that says much, it is an even sample."""
    samples: dict[Voice, list[Array]] = {voice: [] for voice in voices}
    for channel in {voice.channel for voice in voices}:
        side = replace(audio, channel=channel) if channel and isinstance(audio, Recording) else audio
        own = [voice for voice in voices if voice.channel == channel]
        wanted = [(round(a * RATE), round(b * RATE), voice) for voice in own for a, b in _sample_of(voice)]
        position = 0
        for block in side.blocks():
            for first, end, voice in wanted:
                if first < position + len(block) and end > position:
                    samples[voice].append(block[max(0, first - position) : end - position].copy())
            position += len(block)
    return (find_speech(samples.pop(voice)) for voice in voices)


def described(voice: Voice, speech: Speech, engine: Engine) -> Voice:
    separator, utterance = separator_for(engine), Utterance.of(speech, engine).with_narrow(engine)
    if utterance.description is None:
        return replace(voice, utterance=utterance)
    rows = utterance.description if engine is separator else describe(speech, separator)
    return replace(voice, utterance=utterance, embedding=unit(rows.sum(0)))


def _sample_of(voice: Voice) -> list[Span]:
    """A voice that is hardly ever alone, as over a television, must be judged on all of its turns."""
    spans = voice.alone if total_seconds(voice.alone) >= min(ENOUGH_ALONE, voice.seconds / 2) else voice.turns
    parts: list[Span] = []
    for start, end in spans:
        edges = np.linspace(start, end, 1 + max(1, round((end - start) / PART_SECONDS))).tolist()
        parts += pairwise(edges)
    return parts[:: int(np.ceil(total_seconds(parts) / MOST_SECONDS))]
