"""From what an engine made of a speaker's clips to that speaker's voiceprints."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance, describe
from hubbub.speech.pieces import Speech
from hubbub.speech.profile import Profile

VERSION = 1
"""Raise it when the same audio and engine would give other descriptions or voiceprints. Galleries then rebuild."""
WIDE = "wide"
"""The band of audio as it was recorded. Every speaker has a voiceprint in every band."""


class Description(NamedTuple):
    """What an engine made of one clip, and how good that clip is."""

    word: str
    rows: Array
    profile: Profile
    band: str = WIDE


class Voiceprint(NamedTuple):
    word: str
    values: Array
    profile: Profile
    band: str = WIDE


class VoiceprintStack(NamedTuple):
    """The voiceprints of all speakers for one word and band."""

    names: Sequence[str]
    values: Array
    profiles: Profile


def describe_clip(speech: Speech, engine: Engine, word: str = "") -> list[Description]:
    """One description for each band, the wide one first."""
    return [Description(word, describe(speech, engine), Profile.of(speech.quality))]


def train_voiceprints(engine: Engine, clips: Sequence[Description]) -> list[Voiceprint]:
    """One speaker's voiceprint for any word and, if the engine goes by words, one for each of theirs."""
    words = sorted({clip.word for clip in clips} | {""}) if engine.by_word else [""]
    groups = {word: [clip for clip in clips if word in ("", clip.word)] for word in words}
    return [
        Voiceprint(word, engine.train(np.concatenate([c.rows for c in own])), Profile.merged([c.profile for c in own]))
        for word, own in groups.items()
    ]


def voiceprints_of(engine: Engine, utterances: Iterable[tuple[str, Utterance]]) -> list[Voiceprint]:
    """The same from utterances, each with its word. Those with too little speech are passed over."""
    clips = [Description(word, v.description, v.profile) for word, v in utterances if v.description is not None]
    return train_voiceprints(engine, clips) if clips else []
