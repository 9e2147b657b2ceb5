"""Santana, Zão and Coelho's recogniser: one Gaussian mixture of MFCC per speaker.

A Gaussian's log density is linear in (1, x, products of x), so a voiceprint is a matrix of weights on those terms.
Both steps of EM, and the scores of all speakers, are then single matrix products.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from hubbub.base.units import Array
from hubbub.engines.cepstral import CepstralEngine, in_chunks, nearest, refine
from hubbub.features import deltas, mfcc
from hubbub.speech.mask import Frames

MOST_ROUNDS = 100
TOLERANCE = 1e-3  # in log-likelihood per frame
VARIANCE_FLOOR = 0.01  # of the speaker's overall variance


@dataclass(frozen=True)
class GmmEngine(CepstralEngine):
    name: ClassVar[str] = "gmm"

    components: int = 32
    covariance: Literal["diagonal", "full"] = "diagonal"
    deltas: int = 0  # the W of x[i] - x[i - W]; 0 for none
    seed: int = 0

    def __post_init__(self) -> None:
        self.check("components", 1 <= self.components <= 1024, "from 1 to 1024")
        self.check("covariance", self.covariance in ("diagonal", "full"), "diagonal or full")
        self.check("deltas", 0 <= self.deltas <= 50, "a width from 0 to 50 frames")
        self.check("seed", self.seed >= 0, "0 or more")

    def describe(self, piece: Frames) -> Array:
        cepstra = mfcc(piece.samples.ravel())
        return np.hstack([cepstra, deltas(cepstra, self.deltas)]) if self.deltas else cepstra

    def train(self, description: Array) -> Array:
        """[components, terms], by EM from a k-means start."""
        frames = self.thinned(description)
        terms, floor = self._terms(frames), VARIANCE_FLOOR * frames.var(0) + 1e-4
        centres = refine(frames, _spread_centres(frames, self.components, np.random.default_rng(self.seed)), rounds=10)
        shares = (nearest(frames, centres) == np.arange(self.components)[:, None]).astype(np.float32)
        before = -np.inf
        for _ in range(MOST_ROUNDS):
            weights = self._maximise(shares @ terms, floor)
            shares = weights @ terms.T
            likelihood = _log_sum(shares).mean()
            if likelihood - before < TOLERANCE:
                break
            shares /= shares.sum(0)
            before = likelihood
        return weights

    def score(self, voiceprints: Array, description: Array) -> Array:
        """Each speaker's mean log-likelihood per frame."""
        speakers, components, size = voiceprints.shape
        weights, total = voiceprints.reshape(-1, size), np.zeros(speakers)
        for frames in in_chunks(description, len(weights)):
            densities = (weights @ self._terms(frames).T).reshape(speakers, components, -1)
            total += _log_sum(densities).sum(1, dtype=float)
        return total / len(description)

    def _terms(self, frames: Array) -> Array:
        rows, columns = self._pairs(frames.shape[1])
        return np.hstack([np.ones((len(frames), 1), np.float32), frames, frames[:, rows] * frames[:, columns]])

    def _pairs(self, size: int) -> tuple[Array, ...]:
        return np.triu_indices(size) if self.covariance == "full" else np.diag_indices(size)

    def _maximise(self, sums: Array, floor: Array) -> Array:
        """From each component's sums of the terms, the weights of its log density."""
        size = len(floor)
        rows, columns = self._pairs(size)
        counts = sums[:, :1].astype(float) + 1e-10
        means = sums[:, 1 : 1 + size] / counts
        moments = sums[:, 1 + size :] / counts - means[:, rows] * means[:, columns]
        if self.covariance == "full":
            covariances = np.zeros((len(sums), size, size))
            covariances[:, rows, columns] = covariances[:, columns, rows] = moments
            precisions = np.linalg.inv(covariances + np.diag(floor))
            linear, log_precision = np.einsum("kij,kj->ki", precisions, means), np.linalg.slogdet(precisions)[1]
            quadratic = -precisions[:, rows, columns] * np.where(rows == columns, 0.5, 1)
        else:
            precisions = 1 / np.maximum(moments, floor)
            linear, log_precision, quadratic = precisions * means, np.log(precisions).sum(1), -0.5 * precisions
        constant = np.log(counts[:, 0] / counts.sum())
        constant += 0.5 * (log_precision - size * np.log(2 * np.pi) - (linear * means).sum(1))
        return np.column_stack([constant, linear, quadratic]).astype(np.float32)


def _log_sum(densities: Array) -> Array:
    """log(sum(exp)) over the components of [..., components, frames], leaving the scaled exponentials in place."""
    highest = densities.max(-2, keepdims=True)
    densities -= highest
    np.maximum(densities, -40, out=densities)  # subnormal numbers are slow
    np.exp(densities, out=densities)
    return np.log(densities.sum(-2)) + highest[..., 0, :]


def _spread_centres(frames: Array, count: int, random: "np.random.Generator") -> Array:
    """k-means++ on a sample: each centre is drawn in proportion to its squared distance from the earlier ones."""
    frames = frames[:: max(1, len(frames) // (16 * count))]
    chosen, distances = [], np.full(len(frames), 1e12)
    for draw in random.random(count):
        reach = np.cumsum(distances)
        chosen.append(frames[np.searchsorted(reach, draw * reach[-1])])
        distances = np.minimum(distances, np.square(frames - chosen[-1]).sum(1))
    return np.array(chosen)
