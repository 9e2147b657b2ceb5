"""The engine that runs an embedding network."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hubbub.base.networks import Network
from hubbub.base.units import Array, Seconds
from hubbub.engines.neural.backend import Backend, unit
from hubbub.engines.neural.front_ends import FrontEnd
from hubbub.speech.mask import Frames


@dataclass(frozen=True, eq=False)
class NeuralEngine:
    embeds: ClassVar[bool] = True
    by_word: ClassVar[bool] = False
    least_seconds: ClassVar[Seconds] = 0.3

    session: Network
    inputs: tuple[str, ...]
    front_end: FrontEnd
    spec: str
    identity: str
    fingerprint: str
    family: str | None = None
    backend: Backend | None = None

    def feed(self, piece: Frames) -> dict[str, Array]:
        """The features that the model was trained on."""
        return dict(zip(self.inputs, self.front_end.inputs(piece), strict=True))

    def embed(self, piece: Frames) -> Array:
        """A vector of length 1."""
        return unit(self.session.run(None, self.feed(piece))[0].ravel())

    def describe(self, piece: Frames) -> Array:
        """The projected embedding, as long as the seconds of speech behind it."""
        embedding = self.backend.project(self.embed(piece)) if self.backend else self.embed(piece)
        return embedding[None] * np.float32(piece.speech_seconds)

    def train(self, description: Array) -> Array:
        mean = unit(description.sum(0))
        return self.backend.weigh(mean) if self.backend else mean

    def score(self, voiceprints: Array, description: Array) -> Array:
        return voiceprints @ unit(description.sum(0))
