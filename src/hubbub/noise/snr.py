"""Lists of SNRs, and the SNR that an error calls for."""

import math
from collections.abc import Sequence

import numpy as np

from hubbub.base.units import Decibels


def snr_label(snr_db: Decibels) -> str:
    return "clean" if snr_db == math.inf else f"{snr_db:g}"


def snr_needed(snrs: Sequence[Decibels], errors: Sequence[float], wanted: float) -> Decibels | None:
    """The lowest SNR from which the error stays at `wanted` or under. `snrs` fall; None if even the first fails."""
    worst = np.maximum.accumulate(errors)
    if not (good := int((worst <= wanted).sum())):
        return None
    if good == len(snrs):
        return snrs[-1]
    return round(float(np.interp(wanted, worst[good - 1 : good + 1], snrs[good - 1 : good + 1])), 1)
