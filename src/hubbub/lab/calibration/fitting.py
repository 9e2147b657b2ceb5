"""Fitting a decision rule to trials whose answers are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import Array
from hubbub.recognition.decision import Calibration, Rule, columns

CONDITIONS = (
    *("trust", "likeness", "snr", "brevity", "narrow", "reverberation"),
    *("enrolled_brevity", "enrolled_noise", "enrolled_narrow", "enrolled_reverberation", "noise_distance"),
)
CONDITION_TERMS = ("one", "log_enrolled", *CONDITIONS, *map("*".join, combinations_with_replacement(CONDITIONS, 2)))
"""The bar depends on these alone: on the conditions, and not on how this one probe scored."""
TERMS = (
    *CONDITION_TERMS,
    *("score", "score*clarity", "score*brevity", "score*narrow", "score*reverberation"),
    *("rivals", "rivals*trust", "spread", "clarity"),
    *(f"{a}*{b}" for a in ("score", "rivals") for b in ("narrow*enrolled_narrow", "enrolled_noise")),
    "weight*likeness",  # on a shared microphone a rare voice is near strangers too, so its weight must count for less
)
STRANGER_SHARE = 0.9  # of the weight, so that the fit is best near a low false-accept rate
PULL = 3e-6
TAIL_RATES = (0.001, 0.003, DEFAULT_FALSE_ACCEPT, 0.03, 0.1, 0.25, 0.5)

Loss = Callable[[Array], tuple[float, Array, Array]]
"""From each trial's prediction to the cost, and its first and second derivatives by each prediction."""


@dataclass(frozen=True, eq=False)
class Trials:
    factors: Array
    stranger: Array  # whether the probe's speaker is missing from the gallery
    right: Array  # whether the candidate is the probe's speaker
    enrolled: Array
    aim: Array  # the share of strangers in such trials that the bar should let through

    @staticmethod
    def join(parts: Sequence["Trials"]) -> "Trials":
        return Trials(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Trials)))

    def __getitem__(self, rows: Array) -> "Trials":
        return Trials(*(getattr(self, field.name)[rows] for field in fields(self)))


def fit_calibration(
    trials: Sequence[tuple[Trials, Trials]], prior: Calibration | None = None, pull: float = PULL
) -> Calibration:
    """From trials of the best candidate, and of a claim. `pull` draws the weights to the prior's, or to zero."""
    best, claim = (Trials.join(parts) for parts in zip(*trials, strict=True))
    priors = (prior.best, prior.claim) if prior else (None, None)
    return Calibration(fit_rule(best, priors[0], pull), fit_rule(claim, priors[1], pull))


def fit_rule(trials: Trials, prior: Rule | None, pull: float) -> Rule:
    # The shipped rules of gmm and vq lack the terms for reverberation and noise distance.
    start = np.array([prior.weights.get(term, 0) if prior else 0 for term in TERMS])
    terms = np.column_stack([trials.factors[:, factors].prod(1) for factors in columns(TERMS)])
    weights = _minimise(terms, _logistic(trials, STRANGER_SHARE), start, pull)
    support = terms @ weights
    odds = _minimise(np.column_stack([support, np.ones(len(support))]), _logistic(trials, 0.5), np.array([1, 0]), pull)
    conditions, strangers = terms[trials.stranger, : len(CONDITION_TERMS)], support[trials.stranger]
    start = np.array([prior.bar.get(term, 0) if prior else 0 for term in CONDITION_TERMS])
    bar = _minimise(conditions, _pinball(strangers, trials.aim[trials.stranger]), start, 30 * pull)
    # The tail keeps the proportion between the trials' aims.
    weight = DEFAULT_FALSE_ACCEPT / trials.aim[trials.stranger]
    order = np.argsort(conditions @ bar - strangers)
    tail = np.interp(TAIL_RATES, np.cumsum(weight[order]) / len(order), (strangers - conditions @ bar)[order])
    if prior:
        # Few speakers hold few look-alikes, so their tail is taken to be at least as long as the prior's.
        shape = np.array([prior.threshold(rate) for rate in TAIL_RATES]) - prior.threshold(0.5)
        tenth = TAIL_RATES.index(0.1)
        tail = np.maximum(tail, tail[-1] + shape * (tail[tenth] - tail[-1]) / shape[tenth])
    default = tail[TAIL_RATES.index(DEFAULT_FALSE_ACCEPT)]
    bar[CONDITION_TERMS.index("one")] += default
    tail -= default
    return Rule(
        weights=dict(zip(TERMS, weights.round(4).tolist(), strict=True)),
        bar=dict(zip(CONDITION_TERMS, bar.round(4).tolist(), strict=True)),
        odds=(round(float(odds[0]), 4), round(float(odds[1]), 4)),
        tail=list(zip(TAIL_RATES, tail.round(3).tolist(), strict=True)),
        most_enrolled=int(trials.enrolled.max()),
    )


def _logistic(trials: Trials, stranger_share: float) -> Loss:
    stranger, right = trials.stranger, trials.right
    weight = np.where(stranger, stranger_share / stranger.sum(), (1 - stranger_share) / (~stranger).sum())

    def loss(odds: Array) -> tuple[float, Array, Array]:
        chance = expit(odds)
        cost = weight @ np.logaddexp(0, np.where(right, -odds, odds))
        return cost, weight * (chance - right), weight * chance * (1 - chance)

    return loss


def _pinball(values: Array, aims: Array, softness: float = 0.2) -> Loss:
    """Least where the aimed-at share of the values lie above the prediction."""
    weight = 10 / len(values)

    def loss(prediction: Array) -> tuple[float, Array, Array]:
        excess = values - prediction
        above = expit(excess / softness)
        cost = softness * np.logaddexp(0, excess / softness) - aims * excess
        return weight * cost.sum(), weight * (aims - above), weight * above * (1 - above) / softness

    return loss


def _minimise(terms: Array, loss: Loss, start: Array, pull: float) -> Array:
    """A linear model under a ridge, by Newton's method. A term that hardly varies keeps its start."""
    constant, deviation = (terms == 1).all(0), terms.std(0)
    ridge = pull * np.where(constant, 1e-6, np.maximum(deviation, 0.1) ** 2)
    ridge[(deviation < 0.02) & ~constant] = 1

    def objective(change: Array) -> tuple[float, Array]:
        cost, slope, _ = loss(terms @ (start + change))
        return cost + float(change @ (ridge * change)), slope @ terms + 2 * ridge * change

    def curvature(change: Array) -> Array:
        scaled = terms * np.sqrt(loss(terms @ (start + change))[2])[:, None]
        return scaled.T @ scaled + np.diag(2 * ridge)

    return start + minimize(objective, np.zeros(len(start)), jac=True, hess=curvature, method="trust-exact", tol=1e-6).x
