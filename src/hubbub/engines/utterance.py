"""A recording as an engine has heard it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.base.parallel import in_parallel
from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.speech.pieces import Speech
from hubbub.speech.profile import Profile
from hubbub.speech.quality import Quality


def describe(speech: Speech, engine: Engine) -> Array:
    return np.concatenate(list(in_parallel(engine.describe, speech.pieces)))


@dataclass(frozen=True, eq=False)
class Utterance:
    description: Array | None  # None if there is too little speech
    quality: Quality

    @staticmethod
    def of(speech: Speech, engine: Engine) -> "Utterance":
        if speech.quality.speech_seconds < engine.least_seconds:
            return Utterance(None, speech.quality)
        return Utterance(describe(speech, engine), speech.quality)

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.quality)
