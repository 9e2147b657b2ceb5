"""Which part of a recording a gallery may keep: its main voice, without music and without anyone else."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hubbub.audio import Audio, Excerpts, Recording
from hubbub.base.units import FRAME_RATE, Seconds, Span
from hubbub.engines import Engine, separator_for
from hubbub.errors import AudioError
from hubbub.gallery.errors import SeveralVoicesError
from hubbub.recognition.analysis import Analysis, sound_alike
from hubbub.speech.mask import analyse_stream
from hubbub.voices.describing import speech_of_each
from hubbub.voices.diarisation import total_seconds
from hubbub.voices.steps import runs

LEAST_ALONE: Seconds = 1
LONGEST_SOUND: Seconds = 3  # without speech, that is kept like any pause
QUIET = 0.01  # of the speech's power; a pause under it is kept, however long


class Part(NamedTuple):
    audio: Audio
    left_out: str


def main_voice(audio: Audio, seconds: Seconds, analysis: Analysis, engine: Engine, force: bool) -> Part | None:
    """None if the whole recording may be kept. Where no voice clearly leads, `force` takes the one heard most."""
    if analysis.rival and not (force or _probably_one_person(audio, analysis, engine)):
        raise SeveralVoicesError(f"{audio.label}: {analysis.rival}", _how_to_choose(analysis))
    if analysis.kept is None:
        return _without_music(audio, seconds, analysis)
    kept = analysis.voices[0].leading if force and total_seconds(analysis.kept) < LEAST_ALONE else analysis.kept
    if total_seconds(kept) < LEAST_ALONE:
        cause = f"{audio.label}: its main voice is hardly ever heard alone"
        raise AudioError(cause, "Record again while nobody else is talking")
    if analysis.channel and isinstance(audio, Recording):
        audio = replace(audio, channel=analysis.channel)
    return Part(Excerpts(audio, tuple(kept)), analysis.left_out or "")


def _probably_one_person(audio: Audio, analysis: Analysis, engine: Engine) -> bool:
    """Clips joined from several rooms or moods can be split into voices. The main one then serves well enough."""
    voices = [voice for voice in analysis.voices if voice.seconds >= LEAST_ALONE]
    if analysis.channel or len(voices) < 2:
        return False
    return sound_alike(list(speech_of_each(audio, voices)), separator_for(engine))


def _how_to_choose(analysis: Analysis) -> str:
    if analysis.channel:
        return "Choose one with --channel N, where 1 is the first"
    return "Choose a voice with `hubbub timeline FILE` and its --enroll, or add --force to take the one heard most"


def _without_music(audio: Audio, seconds: Seconds, analysis: Analysis) -> Part | None:
    """Long, loud stretches with no speech play no part in the voiceprint, but another release might enrol them."""
    if seconds - sum(map(len, analysis.speech.pieces)) / FRAME_RATE < LONGEST_SOUND:
        return None
    if not (sounds := _long_sounds(audio)):
        return None
    edges = [0, *(edge for sound in sounds for edge in sound), seconds]
    kept = tuple((start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start > 0.1)
    return Part(Excerpts(audio, kept), f"{total_seconds(sounds):.1f} s of music or other sound without speech")


def _long_sounds(audio: Audio) -> list[Span]:
    windows = [(frames.near_speech(), frames.samples.var(1)) for frames in analyse_stream(audio.blocks())]
    near_speech, power = map(np.concatenate, zip(*windows, strict=True))
    return [
        (first / FRAME_RATE, end / FRAME_RATE)
        for first, end in runs(~near_speech)
        if end - first >= LONGEST_SOUND * FRAME_RATE and power[first:end].mean() > QUIET * power[near_speech].mean()
    ]
