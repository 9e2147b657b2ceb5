"""A recording as an engine describes it: as it was recorded, and as a telephone line would carry it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.audio.channel import TELEPHONE_BAND, TELEPHONE_RATE
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array
from hubbub.engines import Engine
from hubbub.engines.neural.backend import unit
from hubbub.speech.mask import Frames
from hubbub.speech.pieces import Speech, find_speech
from hubbub.speech.profile import Profile
from hubbub.speech.quality import Quality

MOST_NARROWED = 3  # pieces; more cost time and gain little
NARROWED_WEIGHT = 1.5  # of the narrowed copy's embedding, beside the recording's own


def describe(speech: Speech, engine: Engine) -> Array:
    return np.concatenate(list(in_parallel(engine.describe, speech.pieces)))


@dataclass(frozen=True, eq=False)
class Utterance:
    description: Array | None  # None if there is too little speech
    quality: Quality
    pieces: Sequence[Frames] = ()
    """A few of its pieces, until `with_narrow` has used them."""
    narrow: Array | None = None
    """The description for comparing it with telephone speech, once `with_narrow` has made it."""

    @staticmethod
    def of(speech: Speech, engine: Engine) -> "Utterance":
        if speech.quality.speech_seconds < engine.least_seconds:
            return Utterance(None, speech.quality)
        return Utterance.described(describe(speech, engine), speech)

    @staticmethod
    def described(description: Array, speech: Speech) -> "Utterance":
        step = max(3, -(-len(speech.pieces) // MOST_NARROWED))
        return Utterance(description, speech.quality, speech.pieces[::step])

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.quality)

    def with_narrow(self, engine: Engine) -> "Utterance":
        """With its narrow description, and holding no audio. Only engines that embed have a narrow band."""
        narrow = self.narrow
        if narrow is None and self.description is not None and engine.embeds:
            narrow = self.description if self.profile.is_narrow else _narrowed(self.description, self.pieces, engine)
        return Utterance(self.description, self.quality, narrow=narrow)


def _narrowed(description: Array, pieces: Sequence[Frames], engine: Engine) -> Array:
    """One row that blends both bands. Lines differ in what they pass, and a blend serves all better than the copy."""
    copies = [copy for piece in pieces for copy in find_speech([_telephone_band(piece.samples.ravel())]).pieces]
    direction = unit(description.sum(0))
    if copies:
        narrowed = np.concatenate([engine.describe(copy) for copy in copies])
        direction = unit(direction + NARROWED_WEIGHT * unit(narrowed.sum(0)))
    return direction[None] * np.linalg.norm(description.sum(0))


def _telephone_band(samples: Array) -> Array:
    """With a handset's gentle slopes. The sharp edges of `channel.telephone` lose the pitch, which real lines keep."""
    hertz, (low, high) = np.fft.rfftfreq(len(samples), 1 / RATE), TELEPHONE_BAND
    power = hertz**8 / (hertz**8 + float(low) ** 8) / (1 + (hertz / high) ** 32) * (hertz < TELEPHONE_RATE / 2)
    return np.fft.irfft(np.fft.rfft(samples) * np.sqrt(power).astype(np.float32), len(samples))
