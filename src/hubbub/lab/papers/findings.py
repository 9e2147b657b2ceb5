"""What the two reproductions share: running their grids, and verdicts computed from the data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hubbub.base.progress import Progress
from hubbub.base.workers import Workers
from hubbub.corpus import Entry
from hubbub.lab.conditions import Mixer
from hubbub.lab.experiment import JOURNAL
from hubbub.lab.grid import Cell, Setup
from hubbub.lab.metrics import Estimate
from hubbub.lab.running import run
from hubbub.lab.scores import Scores
from hubbub.lab.trials import Plan


@dataclass(frozen=True)
class Job:
    entries: Sequence[Entry]
    noises: dict[str, str]
    engines: Sequence[str]  # beside the paper's own
    seed: int
    workers: Workers
    folder: Path
    on_progress: Progress | None

    def run(self, plan: Plan, mixer: Mixer, cells: Iterable[Cell]) -> Scores:
        setup = Setup(list(dict.fromkeys(cells)), mixer)
        return Scores(*run(plan, setup, self.workers, self.folder / JOURNAL, self.on_progress), self.seed)

    def noise_like(self, pattern: str) -> str | None:
        """The noise whose name has a word that fits the pattern."""
        word = re.compile(rf"(?<![a-z])({pattern})(?![a-z])", re.IGNORECASE)
        return next((name for name in self.noises if word.search(name)), None)


class Finding(NamedTuple):
    claim: str
    verdict: str  # holds, does not hold, too close to call, or untested
    evidence: str


def judge(
    claim: str, measure: str, estimate: Estimate, *, above: float | None = None, below: float | None = None
) -> Finding:
    """The claim is that the measure lies `above` one bar or `below` one."""
    low, high = estimate.interval
    if np.isnan([estimate.value, low]).any():
        return untested(claim, f"the data give no value for it ({measure})")
    sign, bar = (1, above) if above is not None else (-1, below)
    clears = [sign * (end - bar) > 0 for end in (low, high)]  # type: ignore[operator]
    verdict = "holds" if all(clears) else "too close to call" if any(clears) else "does not hold"
    digits = 1 if max(abs(low), abs(high)) > 1.5 else 2 if max(abs(low), abs(high)) > 0.2 else 4
    return Finding(
        claim, verdict, f"{measure}: {estimate:.{digits}f}; it must be {'above' if sign > 0 else 'below'} {bar:g}"
    )


def untested(claim: str, reason: str) -> Finding:
    return Finding(claim, "untested", reason)


def across(reduce: Callable[..., np.ndarray], estimates: Iterable[Estimate]) -> Estimate:
    """Apply np.mean, np.max and the like to several estimates, resample by resample."""
    estimates = list(estimates)
    return replace(estimates[0], draws=reduce([estimate.draws for estimate in estimates], axis=0))


def tally(findings: Sequence[Finding]) -> str:
    """The verdicts in a sentence."""
    counts = Counter(finding.verdict for finding in findings)
    wordings = {
        "holds": ("holds", "hold"),
        "does not hold": ("does not hold", "do not hold"),
        "too close to call": ("is too close to call", "are too close to call"),
        "untested": ("is untested", "are untested"),
    }
    parts = [
        f"{counts[verdict]} {words[counts[verdict] > 1]}" for verdict, words in wordings.items() if counts[verdict]
    ]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of the paper's {len(findings)} findings, here {listed}."
