"""The trials of a run, summed up."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.base.units import Array
from hubbub.lab import metrics
from hubbub.lab.conditions import ALL, CLEAN, Condition
from hubbub.lab.defaults import TARGET_PRIOR
from hubbub.lab.grid import Cell
from hubbub.lab.metrics import Detection, Estimate
from hubbub.lab.running import Trial
from hubbub.lab.trials import Plan, Probe

METRICS = {
    "error": "the share of probes whose best candidate is the wrong speaker, or that have none, in %",
    "missed": "the share of enrolled speakers' probes that do not get the right name, in %",
    "strangers_named": "the share of strangers' probes that get a name, in %",
    "missed_at_false_accept": "the share missed if the threshold were set afterwards to name the wanted share of this"
    " row's strangers, in %",
    "eer": "the equal error rate of verification, in %",
    "min_dcf": f"the least detection cost of verification, at a target prior of {TARGET_PRIOR}",
    "cllr": "the cost of verification's log-likelihood ratios, in bits",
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
        decided = (enrolled, strangers) if self.has_threshold(engine) else ([], [])
        scores, odds, true, weights = self.claims(engine, condition, session)
        verifying, probes = Detection.of(scores, true, weights), _distinct(enrolled)
        return {
            "error": self.error(engine, condition, session),
            "missed": self._percent(decided[0], lambda p, t: t.outcome != "match" or t.best != p.entry.speaker),
            "strangers_named": self._percent(decided[1], lambda _, trial: trial.outcome == "match"),
            "missed_at_false_accept": Estimate.of_rate(
                self._naming(enrolled, strangers).missed_at(false_accept), probes
            ),
            "eer": Estimate.of_rate(verifying.equal_error_rate(), probes),
            "min_dcf": Estimate.of_rate(verifying.min_dcf(), probes, full=1.0),
            "cllr": Estimate(metrics.cllr(odds, true, weights)),
        }

    def has_threshold(self, engine: str) -> bool:
        """An engine has none if it has no calibration, or needs a larger gallery. It then names nobody."""
        return engine in self._with_threshold

    @cached_property
    def _with_threshold(self) -> set[str]:
        return {cell.engine for cell, own in self.trials.items() if any(t.confidence is not None for t in own)}

    def _naming(self, enrolled: list[tuple[Probe, Trial]], strangers: list[tuple[Probe, Trial]]) -> Detection:
        """At every threshold on the best candidate's score. A wrong candidate is a miss at all of them."""
        right = [t.score if t.best == p.entry.speaker else None for p, t in enrolled]
        best = np.array([-np.inf if score is None else score for score in right + [t.score for _, t in strangers]])
        return Detection.of(best, np.arange(len(best)) < len(enrolled), self._weights(enrolled + strangers))

    def claims(self, engine: str, condition: Condition, session: str) -> tuple[Array, Array, Array, Array]:
        """Verification trials: scores, log odds, whether each claim is true, and weights.

        A claim on a probe that could not be scored, or that holds a rival voice, is refused and carries no evidence.
        """
        pairs, rows = [], []
        for probe, trial in self._pairs(engine, condition, lambda p: p.kind in (session, "stranger")):
            claims = [(c.score, np.nan if c.log_odds is None else c.log_odds, c.claimed) for c in trial.claims]
            if trial.has_rival:
                claims = [(-np.inf, 0, claim.claimed) for claim in trial.claims]
            if not claims and probe.kind != "stranger":
                claims = [(-np.inf, 0, probe.entry.speaker)]
            pairs += [(probe, trial)] * len(claims)
            rows += [(score, odds, claimed == probe.entry.speaker) for score, odds, claimed in claims]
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
        shares = metrics.rate(np.array([test(*pair) for pair in pairs]), self._weights(pairs))
        return Estimate.of_rate(shares, _distinct(pairs))


def _distinct(pairs: Sequence[tuple[Probe, Trial]]) -> int:
    """A probe in several noises counts once."""
    return len({trial.probe for _, trial in pairs})


def _of(probe: Probe, session: str | None = None) -> bool:
    return probe.kind != "stranger" and session in (None, probe.kind)
