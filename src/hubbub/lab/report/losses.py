"""What a user loses with each engine, which noises cost the most, and the finding in a sentence."""

import math
from typing import NamedTuple

import numpy as np

from hubbub.lab.conditions import CLEAN, Condition
from hubbub.lab.experiment import Experiment
from hubbub.lab.metrics import Estimate
from hubbub.lab.report.records import engine_label


class Measure(NamedTuple):
    metric: str
    remark: str  # for the name of an engine that is shown by it


MEASURES = (
    Measure("missed", ""),
    Measure("missed_at_false_accept", " (at its best threshold)"),
    Measure("error", " (with no threshold)"),
)
"""Names missed. An engine with no threshold of its own has only the later ones, and the second needs strangers."""


class Losses:
    def __init__(self, experiment: Experiment) -> None:
        self._scores = experiment.scores
        self.metrics = {row[:3]: row.metrics for row in experiment.rows}
        self.session = self._scores.sessions[-1]  # the hardest

    def measure(self, *engines: str) -> Measure:
        """The first that all of them have."""
        rows = [self.metrics[engine, self._scores.pooled[0], self.session] for engine in engines]
        return next(m for m in MEASURES if not any(math.isnan(row[m.metric].value) for row in rows))

    def label(self, engine: str) -> str:
        return engine_label(engine, self._scores.engines) + self.measure(engine).remark

    def at(self, engine: str, condition: Condition, session: str = "") -> Estimate:
        return self.metrics[engine, condition, session or self.session][self.measure(engine).metric]

    def against_snr(self, engine: str, noise: str, session: str = "") -> list[Estimate]:
        conditions = [CLEAN if pooled == CLEAN else Condition(noise, pooled.snr_db) for pooled in self._scores.pooled]
        return [self.at(engine, condition, session) for condition in conditions]

    def worst_first(self, *engines: str) -> list[str]:
        """The noises, by the names missed at the lowest SNR. Ties go by the other SNRs, and then by the scores."""

        def harm(noise: str) -> tuple[float, float, float]:
            missed = np.array([[loss.value for loss in self.against_snr(engine, noise)] for engine in engines])
            condition = Condition(noise, self._scores.pooled[-1].snr_db)
            return missed[:, -1].mean(), missed.mean(), -sum(self._true_score(engine, condition) for engine in engines)

        return sorted(self._scores.noises, key=harm, reverse=True)

    def _true_score(self, engine: str, condition: Condition) -> float:
        scores, _, true, _ = self._scores.claims(engine, condition, self.session)
        return float(np.median(scores[true]))

    def finding(self) -> str:
        """Among engines that have the same measure, the one that loses the least comes first."""
        mildest, hardest = self._scores.pooled[0], self._scores.pooled[-1]
        engines = sorted(
            self._scores.engines, key=lambda e: (MEASURES.index(self.measure(e)), self.at(e, hardest).value)
        )

        def missed(engine: str, of: str = "") -> str:
            shares = [f"{self.at(engine, condition).value:.0f} %" for condition in (mildest, hardest)]
            more = f" and {shares[1]} {_where(hardest)}" if hardest != mildest else ""
            return f"{self.label(engine)} misses {shares[0]} {of}{_where(mildest)}{more}"

        clauses = [missed(engines[0], "of the enrolled speakers' names "), *map(missed, engines[1:])]
        sentences = [f"The engine {'; '.join(clauses)}.", self._worst_noise(), self._strangers()]
        return " ".join(filter(None, sentences))

    def _worst_noise(self) -> str:
        noises = self.worst_first(*self._scores.engines)
        return f"The noise that costs the most is {noises[0]}." if len(noises) > 1 else ""

    def _strangers(self) -> str:
        rows = [row for (_, condition, _), row in self.metrics.items() if condition in self._scores.pooled]
        named = [row["strangers_named"].value for row in rows if not math.isnan(row["strangers_named"].value)]
        if not named:
            return ""
        return f"Up to {max(named):.1f} % of strangers get a name." if any(named) else "No stranger got a name."


def _where(condition: Condition) -> str:
    return "without noise" if condition == CLEAN else f"at {condition.snr_db:g} dB"
