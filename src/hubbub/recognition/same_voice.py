"""Whether two stretches of one recording hold the same voice."""

import numpy as np

from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.recognition.decision import decision_factors, shipped
from hubbub.speech.profile import Profile


def same_voice_odds(separator: Engine, cosines: Array, own: Profile, profiles: Profile) -> Array:
    """The log odds that one voice, with the profile `own`, is each of some others: `compare`, for many at once."""
    calibration = shipped(separator.family)
    assert calibration, "separator_for gives only calibrated engines"
    shorter = (profiles.seconds < own.seconds)[:, None]
    first = np.zeros(len(cosines), int)
    sides = profiles.to_array(), own.to_array()
    probes, enrolled = (Profile.from_array(np.where(shorter, *pair)) for pair in (sides, sides[::-1]))
    factors, _ = decision_factors(cosines[:, None], first, probes, enrolled, 0)
    return calibration.claim.judge(factors)[1]
