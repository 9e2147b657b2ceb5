import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import log_loss, roc_curve

from hubbub.lab.metrics import Detection, Estimate, cllr, rank_correlation, rate, resample
from hubbub.lab.papers.findings import judge

TRIALS = st.lists(st.tuples(st.integers(-5, 5), st.booleans(), st.integers(1, 3)), min_size=2).filter(
    lambda trials: len({target for _, target, _ in trials}) == 2
)


def test_a_case_worked_on_paper():
    detection = Detection.of(np.array([9, 8, 6, 2, 7, 5, 4, 3.0]), np.arange(8) < 4)
    assert detection.equal_error_rate() == 0.25
    assert detection.missed_at(0) == 0.5
    assert detection.missed_at(0.25) == 0.25
    assert detection.min_dcf() == pytest.approx(0.5)
    assert cllr(np.zeros(4), np.arange(4) < 1) == pytest.approx(1)
    assert cllr(np.log([3, 1 / 3]), np.array([True, False])) == pytest.approx(np.log2(4 / 3))


def test_a_trial_with_no_score_is_never_accepted():
    assert Detection.of(np.array([1, -np.inf, 0, -np.inf]), np.arange(4) < 2).missed_at(1) == 0.5


@given(TRIALS)
def test_metrics_agree_with_scikit_learn(trials):
    scores, targets, weights = np.array(trials, float).T
    false_accepts, hits, _ = roc_curve(targets, scores, sample_weight=weights, drop_intermediate=False)
    detection, steps = Detection.of(scores, targets, weights[None]), np.arange(len(hits))
    np.testing.assert_allclose([detection.false_accepts[0], detection.misses[0]], [false_accepts, 1 - hits], atol=1e-12)
    crossing = brentq(lambda step: np.interp(step, steps, false_accepts + hits - 1), 0, steps[-1])
    assert detection.equal_error_rate()[0] == pytest.approx(np.interp(crossing, steps, false_accepts), abs=1e-9)
    assert detection.min_dcf()[0] == pytest.approx(min(1 - hits + 99 * false_accepts))
    balanced = weights / np.where(targets, weights @ targets, weights @ (1 - targets))
    expected = log_loss(targets, expit(scores), sample_weight=balanced) / np.log(2)
    assert cllr(scores, targets, weights[None])[0] == pytest.approx(expected)


def test_intervals_resample_speakers_not_trials():
    wrong, speaker = np.repeat(np.arange(100) < 20, 50), np.repeat(np.arange(100), 50)
    estimate = Estimate(rate(wrong, resample(100, seed=0)[:, speaker]))
    assert estimate.value == 0.2
    assert estimate.interval == pytest.approx((0.2 - 1.96 * 0.04, 0.2 + 1.96 * 0.04), abs=0.02)
    assert (estimate - estimate).interval == (0, 0)


@pytest.mark.parametrize("errors", [0, 40])
def test_a_rate_that_never_varied_has_the_exact_interval(errors):
    estimate = Estimate.of_rate(rate(np.arange(40) < errors, resample(40, seed=0)), probes=40)
    exact = 100 * np.array(scipy.stats.binomtest(errors, 40).proportion_ci())
    assert estimate.interval == pytest.approx(exact)
    assert (estimate - estimate).interval == pytest.approx((-np.ptp(exact), np.ptp(exact)))


def test_rank_correlation_agrees_with_scipy():
    first, second = np.random.default_rng(0).integers(9, size=(2, 30))
    assert rank_correlation(first, second) == pytest.approx(scipy.stats.spearmanr(first, second).statistic)


@pytest.mark.parametrize(
    ("bar", "verdict"),
    [
        ({"above": 0}, "holds"),
        ({"above": 2}, "too close to call"),
        ({"above": 4}, "does not hold"),
        ({"below": 4}, "holds"),
    ],
)
def test_verdicts_follow_the_interval(bar, verdict):
    assert judge("claim", "measure", Estimate(np.array([2, *np.linspace(1, 3, 100)])), **bar).verdict == verdict
