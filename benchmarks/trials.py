"""Probes, and the error rates of an identifier's answers to them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from identifiers import IDENTIFIERS, Answer

COLUMNS = """Columns, in percent:
    same, cross  the best candidate is the wrong speaker, for probes from the enrolment's session and from others
    missed       cross-session probes that do not get the right name, at default settings
    strangers    strangers' probes that get a name, at default settings
    missed@1%    `missed` at the threshold that names 1 % of the row's strangers
"""

Kind: TypeAlias = Literal["same", "cross", "stranger"]


@dataclass(frozen=True)
class Probe:
    path: Path
    speaker: str
    kind: Kind
    condition: str
    """An SNR or a place."""
    noise: str = ""


Trial: TypeAlias = tuple[Probe, Answer]


def ask(name: str, model: str, folder: Path, probes: list[Probe]) -> list[Trial]:
    return list(zip(probes, IDENTIFIERS[name](model, folder, [probe.path for probe in probes]), strict=True))


def error_rates(trials: list[Trial]) -> dict[str, float]:
    """A column for which there is no probe is left out."""
    stranger_scores = [answer.score for probe, answer in trials if probe.kind == "stranger"]
    threshold = float(np.quantile(stranger_scores or [np.inf], 0.99, method="higher"))
    errors: dict[str, tuple[Kind, Callable[[Probe, Answer], bool]]] = {
        "same": ("same", lambda probe, answer: answer.best != probe.speaker),
        "cross": ("cross", lambda probe, answer: answer.best != probe.speaker),
        "missed": ("cross", lambda probe, answer: answer.best != probe.speaker or not answer.is_named),
        "strangers": ("stranger", lambda _, answer: answer.is_named),
        "missed@1%": ("cross", lambda probe, answer: answer.best != probe.speaker or answer.score <= threshold),
    }
    rates = {}
    for column, (kind, is_error) in errors.items():
        if outcomes := [is_error(probe, answer) for probe, answer in trials if probe.kind == kind]:
            rates[column] = round(100 * float(np.mean(outcomes)), 2)
    return rates
