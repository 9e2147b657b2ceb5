"""From what an engine made of a speaker's clips to that speaker's voiceprints."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hubbub.base.parallel import single_threaded_blas
from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance, describe
from hubbub.speech.pieces import Speech
from hubbub.speech.profile import Profile

VERSION = 3
"""Raise it when the same audio and engine would give other descriptions or voiceprints. Galleries then rebuild."""
WIDE = "wide"
"""The band of audio as it was recorded. Every speaker has a voiceprint in every band."""
NARROW = "narrow"
"""The telephone's band, which only engines that embed have."""
LEAST_WIDE_SECONDS = 3
"""Of a speaker's speech in wide clips, from which their telephone calls are kept out of the wide voiceprint."""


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

    @staticmethod
    def of(voiceprints: Mapping[str, Voiceprint]) -> "VoiceprintStack":
        values = np.array([own.values for own in voiceprints.values()])
        return VoiceprintStack(list(voiceprints), values, Profile.stack(own.profile for own in voiceprints.values()))

    def only(self, indices: Array) -> "VoiceprintStack":
        return VoiceprintStack([self.names[index] for index in indices], self.values[indices], self.profiles[indices])


def describe_clip(speech: Speech, engine: Engine, word: str = "") -> list[Description]:
    """One description for each band, the wide one first, however little speech there is."""
    return describe_utterance(Utterance.described(describe(speech, engine), speech), engine, word)


def describe_utterance(utterance: Utterance, engine: Engine, word: str = "") -> list[Description]:
    """The same from an utterance. One with too little speech gives none."""
    bands = {WIDE: utterance.description, NARROW: utterance.with_narrow(engine).narrow}
    return [Description(word, rows, utterance.profile, band) for band, rows in bands.items() if rows is not None]


def train_voiceprints(engine: Engine, clips: Sequence[Description]) -> list[Voiceprint]:
    """One speaker's voiceprints, in each band: one for any word and, if the engine goes by words, one for each."""
    words = sorted({clip.word for clip in clips} | {""}) if engine.by_word else [""]
    bands = dict.fromkeys(clip.band for clip in clips)
    with single_threaded_blas():
        return [_train(engine, clips, word, band) for band in bands for word in words]


def _train(engine: Engine, clips: Sequence[Description], word: str, band: str) -> Voiceprint:
    own = [clip for clip in clips if clip.band == band and word in ("", clip.word)]
    wide = [clip for clip in own if not clip.profile.is_narrow]
    if engine.embeds and band == WIDE and sum(clip.profile.seconds for clip in wide) >= LEAST_WIDE_SECONDS:
        own = wide
    values = engine.train(np.concatenate([clip.rows for clip in own]))
    return Voiceprint(word, values, Profile.merged([clip.profile for clip in own]), band)


def voiceprints_of(engine: Engine, utterances: Iterable[tuple[str, Utterance]]) -> list[Voiceprint]:
    """The same from utterances, each with its word. Those with too little speech are passed over."""
    clips = [clip for word, utterance in utterances for clip in describe_utterance(utterance, engine, word)]
    return train_voiceprints(engine, clips)
