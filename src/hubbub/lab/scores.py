"""The trials of a run, summed up."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.base.units import Array
from hubbub.lab import metrics
from hubbub.lab.conditions import ALL, CLEAN, Condition
from hubbub.lab.metrics import Detection, Estimate
from hubbub.lab.running import Cell, Trial
from hubbub.lab.trials import Plan, Probe

METRICS = {
    "error": "The best candidate is the wrong speaker, or there is none, %",
    "missed": "Not given the right name at the threshold, %",
    "strangers_named": "Strangers given a name at the threshold, %",
    "missed_at_false_accept": "Missed at the threshold that names the wanted share of this row's strangers, %",
    "eer": "Equal error rate of verification, %",
    "min_dcf": "Least detection cost of verification, at a target prior of 0.01",
    "cllr": "Cost of verification's log-likelihood ratios, in bits",
}


@dataclass(frozen=True, eq=False)
class Scores:
    """A condition whose noise is "all" stands for every noise at its SNR."""

    plan: Plan
    trials: dict[Cell, list[Trial]]
    seed: int

    @cached_property
    def engines(self) -> list[str]:
        return list(dict.fromkeys(cell.engine for cell in self.trials))

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(dict.fromkeys(cell.condition for cell in self.trials))

    @cached_property
    def noises(self) -> list[str]:
        return list(dict.fromkeys(condition.noise for condition in self.conditions if condition != CLEAN))

    @cached_property
    def pooled(self) -> list[Condition]:
        """One condition per SNR, from the highest."""
        snrs = sorted({condition.snr_db for condition in self.conditions}, reverse=True)
        return [CLEAN if snr == CLEAN.snr_db else Condition(ALL, snr) for snr in snrs]

    @cached_property
    def sessions(self) -> list[str]:
        return [kind for kind in ("same", "cross") if any(probe.kind == kind for probe in self.plan.probes)]

    def error(self, engine: str, condition: Condition, session: str | None = None, word: str | None = None) -> Estimate:
        """Of closed-set identification, in percent."""
        pairs = self._pairs(engine, condition, lambda p: _of(p, session) and word in (None, p.entry.word))
        return self._percent(pairs, lambda probe, trial: trial.best != probe.entry.speaker)

    def summary(self, engine: str, condition: Condition, session: str, false_accept: float) -> dict[str, Estimate]:
        """Each of `METRICS`; NaN where the trials cannot give it."""
        enrolled = self._pairs(engine, condition, lambda probe: _of(probe, session))
        strangers = self._pairs(engine, condition, lambda probe: probe.kind == "stranger")
        found = [
            (t.best == p.entry.speaker or p.kind == "stranger") and t.score is not None for p, t in enrolled + strangers
        ]
        best = np.where(found, [trial.score or 0 for _, trial in enrolled + strangers], -np.inf)
        naming = Detection.of(best, np.arange(len(best)) < len(enrolled), self._weights(enrolled + strangers))
        scores, odds, true, weights = self.claims(engine, condition, session)
        verifying = Detection.of(scores, true, weights)
        return {
            "error": self.error(engine, condition, session),
            "missed": self._percent(enrolled, lambda p, t: t.outcome != "match" or t.best != p.entry.speaker),
            "strangers_named": self._percent(strangers, lambda _, trial: trial.outcome == "match"),
            "missed_at_false_accept": Estimate(100 * naming.missed_at(false_accept)),
            "eer": Estimate(100 * verifying.equal_error_rate()),
            "min_dcf": Estimate(verifying.min_dcf()),
            "cllr": Estimate(metrics.cllr(odds, true, weights)),
        }

    def claims(self, engine: str, condition: Condition, session: str) -> tuple[Array, Array, Array, Array]:
        """Verification trials: scores, log odds, whether each claim is true, and weights.

        A true claim on a probe that could not be scored is a miss that carries no evidence.
        """
        pairs, rows = [], []
        for probe, trial in self._pairs(engine, condition, lambda p: p.kind in (session, "stranger")):
            unscored = [(probe.entry.speaker, -np.inf, 0.0)] * (probe.kind != "stranger")
            for name, score, odds in trial.claims or unscored:
                pairs.append((probe, trial))
                rows.append((score, np.nan if odds is None else odds, name == probe.entry.speaker))
        scores, odds, true = np.array(rows).reshape(-1, 3).T
        return scores, odds, true.astype(bool), self._weights(pairs)

    def count(self, engine: str, condition: Condition, session: str) -> int:
        return len(self._pairs(engine, condition, lambda probe: _of(probe, session)))

    def confusions(self, engine: str) -> Iterator[tuple[str, str, int, int]]:
        """(speaker, taken for, how often, of how many trials), most frequent first."""
        pairs = [pair for condition in self.conditions for pair in self._pairs(engine, condition, _of)]
        totals = Counter(probe.entry.speaker for probe, _ in pairs)
        wrong = Counter((p.entry.speaker, t.best) for p, t in pairs if t.best and t.best != p.entry.speaker)
        return ((speaker, other, count, totals[speaker]) for (speaker, other), count in wrong.most_common())

    def _pairs(self, engine: str, condition: Condition, keep: Callable[[Probe], bool]) -> list[tuple[Probe, Trial]]:
        noises = self.noises if condition.noise == ALL else [condition.noise]
        trials = (t for noise in noises for t in self.trials[Cell(engine, Condition(noise, condition.snr_db))])
        return [(probe, trial) for trial in trials if keep(probe := self.plan.probes[trial.probe])]

    @cached_property
    def _resamples(self) -> tuple[dict[str, int], Array]:
        speakers = sorted({probe.entry.speaker for probe in self.plan.probes})
        return {speaker: index for index, speaker in enumerate(speakers)}, metrics.resample(len(speakers), self.seed)

    def _weights(self, pairs: Sequence[tuple[Probe, Trial]]) -> Array:
        positions, counts = self._resamples
        return counts[:, [positions[probe.entry.speaker] for probe, _ in pairs]]

    def _percent(self, pairs: Sequence[tuple[Probe, Trial]], test: Callable[[Probe, Trial], bool]) -> Estimate:
        return Estimate(100 * metrics.rate(np.array([test(*pair) for pair in pairs]), self._weights(pairs)))


def _of(probe: Probe, session: str | None = None) -> bool:
    return probe.kind != "stranger" and session in (None, probe.kind)
