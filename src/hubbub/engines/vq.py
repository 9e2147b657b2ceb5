"""Openshaw, Mason and Oglesby's recogniser: one codebook of telephone-band cepstra per speaker and word."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal
from weakref import WeakKeyDictionary

import numpy as np

from hubbub.audio.channel import TELEPHONE_RATE, telephone
from hubbub.base.units import Array, Seconds
from hubbub.engines.cepstral import CepstralEngine, in_chunks, refine
from hubbub.features import mfcc, plp
from hubbub.speech.mask import Frames

# Pre-emphasis does for MFCC what equal loudness does for PLP; without it, the offset would bury the upper formants.
FEATURES: dict[str, Callable[..., Array]] = {"mfcc": partial(mfcc, preemphasis=0.97), "plp": plp}
TRIM_DB = 30
SPLIT = 0.05  # of each cepstrum's deviation

# The lab sets one piece before many sizes of codebook. An entry goes when its piece does.
_cepstra: WeakKeyDictionary[Frames, dict[tuple[str, float], Array]] = WeakKeyDictionary()


@dataclass(frozen=True)
class VqEngine(CepstralEngine):
    name: ClassVar[str] = "vq"
    by_word: ClassVar[bool] = True
    least_seconds: ClassVar[Seconds] = 0.08

    features: Literal["mfcc", "plp"] = "mfcc"
    size: int = 8
    offset: float = 0

    def __post_init__(self) -> None:
        self.check("features", self.features in FEATURES, "mfcc or plp")
        self.check("size", 1 <= self.size <= 1024 and self.size.bit_count() == 1, "a power of two up to 1024")
        self.check("offset", 0 <= self.offset <= 1e12, "from 0 to 1e12")

    def describe(self, piece: Frames) -> Array:
        known, key = _cepstra.setdefault(piece, {}), (self.features, self.offset)
        if key not in known:
            known[key] = FEATURES[self.features](telephone(_trimmed(piece)), TELEPHONE_RATE, offset=self.offset)
        return known[key]

    def train(self, description: Array) -> Array:
        """[size, cepstra], by Linde, Buzo and Gray: split every codeword in two, refine, and repeat."""
        frames = self.thinned(description)
        codebook, step = frames.mean(0, keepdims=True), SPLIT * frames.std(0)
        while len(codebook) < self.size:
            codebook = refine(frames, np.concatenate([codebook - step, codebook + step]), rounds=20)
        return codebook

    def score(self, voiceprints: Array, description: Array) -> Array:
        """Minus the logarithm of each speaker's mean squared distance to the nearest codeword."""
        codewords, total = voiceprints.reshape(-1, voiceprints.shape[2]), np.zeros(len(voiceprints))
        norms = np.square(codewords).sum(1, keepdims=True)
        for frames in in_chunks(description, len(codewords)):
            distances = (norms - 2 * codewords @ frames.T).reshape(len(voiceprints), self.size, -1)
            total += distances.min(1).sum(1, dtype=float) + np.square(frames).sum(dtype=float)
        return -np.log(np.maximum(total / len(description), 1e-6))


def _trimmed(piece: Frames) -> Array:
    """The samples from the first loud frame of speech to the last."""
    level = np.square(piece.samples).sum(1) * piece.speaking
    loud = np.flatnonzero(level >= level.max() / 10 ** (TRIM_DB / 10))
    return piece.samples[max(0, loud[0] - 1) : loud[-1] + 2].ravel()
