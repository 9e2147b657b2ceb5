"""The lab's defaults. This imports nothing heavy, so that the command line can show them and still start quickly."""

import math

SNRS = (math.inf, 20, 10, 0)
ENGINE = "builtin"
ENROL_SECONDS = 24
PROBE_SECONDS = 3
PROBES = 6
STRANGERS = 1 / 3
TARGET_PRIOR = 0.01
"""The share of true claims that the detection cost assumes."""
