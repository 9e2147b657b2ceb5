import numpy as np
import pytest

from hubbub.lab.calibration.fitting import PULL, Trials, fit_rule
from hubbub.recognition.decision import FACTORS


def make_trials(seed, count=12_000):
    """Strangers score higher, and spread wider, the more reverberant the probe is."""
    random, factors = np.random.default_rng(seed), np.zeros((count, len(FACTORS)))
    stranger, reverberation = random.random(count) < 0.75, random.random(count)
    score = np.where(stranger, 0.2 * reverberation, 0.6) + random.normal(0, 0.08, count) * (1 + reverberation / 2)
    for name, values in (("one", 1), ("score", score), ("reverberation", reverberation)):
        factors[:, FACTORS.index(name)] = values
    return Trials(factors, stranger, ~stranger, np.ones(count), np.full(count, 0.01))


@pytest.fixture(scope="module")
def rule():
    return fit_rule(make_trials(0), None, PULL)


@pytest.mark.parametrize("rate", [0.01, 0.1])
@pytest.mark.parametrize("reverberant", [False, True])
def test_new_strangers_pass_at_the_chosen_rate_in_any_place(rule, rate, reverberant):
    trials = make_trials(1)
    strangers = trials[trials.stranger & ((trials.factors[:, FACTORS.index("reverberation")] > 0.5) == reverberant)]
    assert (rule.judge(strangers.factors)[0] > rule.threshold(rate)).mean() == pytest.approx(rate, rel=0.5)


def test_most_members_pass(rule):
    trials = make_trials(1)
    assert (rule.judge(trials[trials.right].factors)[0] > 0).mean() > 0.9
