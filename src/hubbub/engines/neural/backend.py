"""What a known model's embeddings go through before they are compared. training/backend.py fits it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hubbub.base.units import Array

NEIGHBOURS = 3
DISCOUNT = 2


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))


@dataclass(frozen=True, eq=False)
class Backend:
    projection: Array  # plays down the directions in which sessions, rooms and mood move an embedding
    cohort: Array  # [kinds, size]: the means of clusters of voices in noise, projected

    @staticmethod
    def load(path: Path) -> "Backend":
        with np.load(path) as arrays:
            return Backend(**{name: values.astype(np.float32) for name, values in arrays.items()})

    def save(self, path: Path) -> None:
        np.savez(path, projection=self.projection.astype(np.float16), cohort=self.cohort.astype(np.float16))

    def project(self, embeddings: Array) -> Array:
        return unit(embeddings @ self.projection)

    def weigh(self, voiceprint: Array) -> Array:
        """Shorten the voiceprint of a common voice: it is near everyone's, and noise brings everyone nearer."""
        commonness = np.sort(self.cohort @ voiceprint)[-NEIGHBOURS:].mean()
        return voiceprint * np.exp(-DISCOUNT * commonness)
