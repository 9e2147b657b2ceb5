"""Error rates of detection, and 95 % intervals that resample speakers.

Each metric takes `weights`, [resamples, trials]: how many times each trial counts. It gives one value per row.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.base.units import Array
from hubbub.lab.defaults import TARGET_PRIOR

RESAMPLES = 500


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, followed by the values of its resamples. Differences between estimates of one run are paired."""

    draws: Array
    unseen: float = 0
    """How large a rate could be although it never showed in so few probes, which resampling cannot tell."""
    full: float | None = None
    """The highest value of a rate: 100, or 1. A difference has none."""

    @staticmethod
    def of_rate(shares: Array, probes: int, full: float = 100.0) -> "Estimate":
        """`unseen` is the upper end of Clopper and Pearson's 95 % interval for no event in that many probes."""
        return Estimate(full * shares, full * (1 - 0.025 ** (1 / max(1, probes))), full)

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @cached_property
    def interval(self) -> tuple[float, float]:
        """That of a rate reaches at least `unseen` to each side; so does that of a difference that never varied."""
        finite = self.draws[1:][np.isfinite(self.draws[1:])]
        if not len(finite):
            return np.nan, np.nan
        low, high = map(float, np.quantile(finite, [0.025, 0.975]))
        if self.full is None:
            return (low - self.unseen, high + self.unseen) if low == high else (low, high)
        return max(0.0, min(low, self.value - self.unseen)), min(self.full, max(high, self.value + self.unseen))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.draws - other.draws, max(self.unseen, other.unseen))

    def __format__(self, spec: str) -> str:
        return "" if np.isnan(self.value) else "{1:{0}} [{2:{0}}, {3:{0}}]".format(spec, self.value, *self.interval)


def resample(speakers: int, seed: int) -> Array:
    """[1 + RESAMPLES, speakers]: how often each speaker is drawn. The first row is the sample itself."""
    counts = np.random.default_rng(seed).multinomial(speakers, np.full(speakers, 1 / speakers), RESAMPLES)
    return np.vstack([np.ones(speakers), counts]).astype(np.float32)


def rate(happened: Array, weights: Array) -> Array:
    """The weighted mean; NaN where there are no trials."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return (weights @ np.asarray(happened, float)) / weights.sum(1, dtype=float)


@dataclass(frozen=True, eq=False)
class Detection:
    """Both error rates at every threshold, from accepting nothing to accepting everything: [resamples, thresholds]."""

    false_accepts: Array
    misses: Array

    @staticmethod
    def of(scores: Array, is_target: Array, weights: Array | None = None) -> "Detection":
        """A trial whose score is -inf is never accepted."""
        weights = np.ones((1, len(scores))) if weights is None else weights
        order = np.argsort(-scores, kind="stable")
        order, target = order[np.isfinite(scores[order])], np.asarray(is_target, bool)
        last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))

        def accepted(side: Array) -> Array:
            counts = np.pad(np.cumsum(weights[:, order] * side[order], 1)[:, last_of_ties], ((0, 0), (1, 0)))
            with np.errstate(invalid="ignore", divide="ignore"):
                return counts / weights[:, side].sum(1, keepdims=True)

        return Detection(accepted(~target), 1 - accepted(target))

    def equal_error_rate(self) -> Array:
        """Where the two rates cross, along the straight line between the neighbouring thresholds."""
        false_accepts = np.pad(self.false_accepts, ((0, 0), (0, 1)), constant_values=1)
        gaps = false_accepts - np.pad(self.misses, ((0, 0), (0, 1)), "edge")
        rows, after = np.arange(len(gaps)), np.maximum(1, (gaps >= 0).argmax(1))
        with np.errstate(invalid="ignore", divide="ignore"):
            part = gaps[rows, after - 1] / (gaps[rows, after - 1] - gaps[rows, after])
        return false_accepts[rows, after - 1] * (1 - part) + false_accepts[rows, after] * part

    def min_dcf(self, prior: float = TARGET_PRIOR) -> Array:
        """The least expected cost, with both errors costing 1, over that of the better fixed answer."""
        return (prior * self.misses + (1 - prior) * self.false_accepts).min(1) / min(prior, 1 - prior)

    def missed_at(self, false_accept: float) -> Array:
        """The fewest misses at a threshold that accepts no more than this share of impostors."""
        allowed = np.where(self.false_accepts <= false_accept + 1e-7, self.misses, np.inf).min(1)
        return np.where(np.isfinite(allowed), allowed, np.nan)


def cllr(log_odds: Array, is_target: Array, weights: Array | None = None) -> Array:
    """The cost of natural-log likelihood ratios, in bits: 0 is perfect, and 1 is no better than not listening."""
    weights = np.ones((1, len(log_odds))) if weights is None else weights
    target = np.asarray(is_target, bool)
    with np.errstate(invalid="ignore"):  # an engine without a calibration gives NaN
        bits = np.logaddexp(0, np.where(target, -log_odds, log_odds)) / np.log(2)
    return (rate(bits[target], weights[:, target]) + rate(bits[~target], weights[:, ~target])) / 2


def rank_correlation(first: Array, second: Array) -> Array:
    """Spearman's, along the last axis."""
    from scipy.stats import rankdata

    a, b = (ranks - ranks.mean(-1, keepdims=True) for ranks in (rankdata(x, axis=-1) for x in (first, second)))
    with np.errstate(invalid="ignore", divide="ignore"):
        return (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
