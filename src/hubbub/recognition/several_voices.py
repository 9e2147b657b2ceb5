"""Noticing that a recording, taken for one person's, has several voices in it."""

import numpy as np

from hubbub.engines import Engine, separator_for
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance, describe
from hubbub.recognition.same_voice import same_voice_odds
from hubbub.speech.pieces import Speech
from hubbub.speech.profile import Profile

DIFFERENT_ODDS = 1.0  # within one recording, a single voice gets about 4 to 9
LEAST_SECONDS = 1.8  # of speech in each voice


def has_several_voices(engine: Engine, speech: Speech, voice: Utterance) -> bool:
    """Order the pieces by how their embeddings differ most, and compare the third at each end."""
    if len(speech.pieces) < 2 or voice.description is None:
        return False
    separator = separator_for(engine)
    embeddings = voice.description if separator is engine else describe(speech, separator)
    centred = unit(embeddings) - unit(embeddings).mean(0)
    order = np.argsort(np.linalg.eigh(centred @ centred.T)[1][:, -1])
    ends = order[: -(-len(order) // 3)], order[-len(order) // 3 :]
    profiles = Profile.stack([voice.profile] * 2)
    profiles.seconds[:] = [sum(speech.pieces[i].speech_seconds for i in end) for end in ends]
    if profiles.seconds.min() < LEAST_SECONDS:
        return False
    first, second = (unit(embeddings[end].sum(0)) for end in ends)
    return bool(same_voice_odds(separator, second[None] @ first, profiles[0], profiles[1:])[0] < DIFFERENT_ODDS)
