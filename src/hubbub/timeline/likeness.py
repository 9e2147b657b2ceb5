"""Whether two stretches of one recording hold the same voice."""

import numpy as np

from hubbub import profile
from hubbub.decision import gather, shipped
from hubbub.engines import Engine
from hubbub.units import Array


def same_voice_odds(separator: Engine, cosines: Array, own: Array, profiles: Array) -> Array:
    """The log odds that one voice, with the profile `own`, is each of some others: `compare`, for many at once."""
    calibration = shipped(separator.family)
    assert calibration, "separator_for gives only calibrated engines"
    shorter = (profiles[:, profile.SECONDS] < own[profile.SECONDS])[:, None]
    first = np.zeros(len(profiles), int)
    factors, _ = gather(cosines[:, None], first, np.where(shorter, profiles, own), np.where(shorter, own, profiles), 0)
    return calibration.claim.judge(factors)[1]
