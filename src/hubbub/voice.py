"""A recording as an engine has heard it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub import profile
from hubbub.engines import Engine
from hubbub.parallel import in_parallel
from hubbub.speech import Quality, Speech
from hubbub.units import Array


def describe(speech: Speech, engine: Engine) -> Array:
    return np.concatenate(list(in_parallel(engine.describe, speech.pieces)))


@dataclass(frozen=True, eq=False)
class Voice:
    description: Array | None  # None if there is too little speech
    quality: Quality

    @staticmethod
    def of(speech: Speech, engine: Engine) -> "Voice":
        if speech.quality.speech_seconds < engine.least_seconds:
            return Voice(None, speech.quality)
        return Voice(describe(speech, engine), speech.quality)

    @cached_property
    def profile(self) -> Array:
        return profile.of(self.quality)
