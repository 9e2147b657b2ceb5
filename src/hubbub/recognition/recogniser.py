"""The enrolled voiceprints in memory, and the decisions about them. The gallery, timeline and lab all ask it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.recognition import explanation
from hubbub.recognition.decision import (
    LEAST_FOR_NORMALISING,
    Calibration,
    check_false_accept,
    decision_factors,
    trust_in,
)
from hubbub.recognition.voiceprints import NARROW, WIDE, Voiceprint, VoiceprintStack, voiceprints_of
from hubbub.results import Candidate, Outcome, Result
from hubbub.speech.profile import Profile
from hubbub.speech.quality import is_drowned

RIVALS = 8  # who can take a share of the confidence
MOST_CONFIDENT_MISS = 0.9
"""The log odds hold for strangers of the usual kinds. Where the bar allows for a harder kind, more is not claimed."""


class Claims(NamedTuple):
    """The verdicts on some claims. With no calibration, the scores are the engine's and nothing is accepted."""

    scores: Array
    log_odds: Array | None
    threshold: float | None
    accepted: Array
    vetoed: Array
    """Whether `identify` would name someone else. The score then lies under the threshold."""


@dataclass(frozen=True, eq=False)
class Recogniser:
    engine: Engine
    calibration: Calibration | None
    names: Sequence[str]
    voiceprints: Array
    profiles: Profile
    narrow: VoiceprintStack | None = None
    """The same speakers in the telephone's band."""

    @staticmethod
    def of(
        engine: Engine, calibration: Calibration | None, speakers: Mapping[str, Sequence[Voiceprint]], word: str = ""
    ) -> "Recogniser":
        bands: dict[str, dict[str, Voiceprint]] = defaultdict(dict)
        for name, voiceprints in speakers.items():
            for voiceprint in voiceprints:
                if voiceprint.word == word:
                    bands[voiceprint.band][name] = voiceprint
        stacks = {band: VoiceprintStack.of(own) for band, own in bands.items()}
        return Recogniser.from_stacks(engine, calibration, stacks)

    @staticmethod
    def from_stacks(
        engine: Engine, calibration: Calibration | None, bands: Mapping[str, VoiceprintStack]
    ) -> "Recogniser":
        """Every band lists the same names in the same order. With nobody enrolled, there are no bands."""
        narrow = None if calibration and not calibration.narrow_band else bands.get(NARROW)
        return Recogniser(engine, calibration, *bands.get(WIDE, VoiceprintStack.of({})), narrow)

    @staticmethod
    def of_one(engine: Engine, calibration: Calibration | None, name: str, utterance: Utterance) -> "Recogniser":
        return Recogniser.of(engine, calibration, {name: voiceprints_of(engine, [("", utterance)])})

    def __len__(self) -> int:
        return len(self.names)

    def only(self, indices: Array) -> "Recogniser":
        wide = VoiceprintStack(self.names, self.voiceprints, self.profiles).only(indices)
        return Recogniser(self.engine, self.calibration, *wide, self.narrow and self.narrow.only(indices))

    @cached_property
    def _lengths(self) -> Array:
        """An engine that embeds may give a common voice a shorter voiceprint."""
        if not self.engine.embeds:
            return np.ones(len(self), np.float32)
        return np.sqrt(np.einsum("sd,sd->s", self.voiceprints, self.voiceprints))

    @cached_property
    def _weights(self) -> Array:
        """Lengths count only against each other, and little among few: there they would just favour one speaker."""
        return (self._lengths / self._lengths.mean()) ** trust_in(len(self))

    @cached_property
    def _gains(self) -> Array:
        """What the engine's scores are multiplied by."""
        return self._weights / self._lengths

    @cached_property
    def _narrow_gains(self) -> Array:
        assert self.narrow
        return self._weights / np.linalg.norm(self.narrow.values, axis=1)

    @cached_property
    def _enrolled_by_telephone(self) -> Array:
        return np.flatnonzero(self.profiles.is_narrow) if self.narrow else np.zeros(0, int)

    @cached_property
    def likeness(self) -> float | None:
        """The mean cosine between voiceprints, which a shared microphone raises."""
        if not self.engine.embeds:
            return None
        total = (1 / self._lengths) @ self.voiceprints
        return float(total @ total - len(self)) / (len(self) * (len(self) - 1)) if len(self) > 1 else 0

    @property
    def obstacle(self) -> str | None:
        """Why scores cannot be turned into decisions, if they cannot."""
        if self.calibration is None:
            return "this model has no calibration: run `hubbub calibrate`, or use --closed-set"
        if not self.engine.embeds and len(self) < LEAST_FOR_NORMALISING:
            return (
                f"the gallery is too small: {self.engine.spec} needs {LEAST_FOR_NORMALISING} enrolled speakers to tell"
                f" a stranger and has {len(self)}; enrol more, or use --closed-set"
            )
        return None

    def score(self, utterance: Utterance) -> Array:
        """The engine's score for each speaker, in the band that both sides have. The utterance needs a description."""
        assert utterance.description is not None
        if self.narrow and utterance.profile.is_narrow:
            return self.engine.score(self.narrow.values, utterance.description) * self._narrow_gains
        scores = self.engine.score(self.voiceprints, utterance.description)
        if len(callers := self._enrolled_by_telephone):
            narrow = utterance.with_narrow(self.engine).narrow
            assert narrow is not None
            scores[callers] = self.engine.score(self.voiceprints[callers], narrow)
        return scores * self._gains

    def evidence(self, scores: Array, chosen: Array, probes: Profile) -> tuple[Array, Array]:
        """`decision_factors` for the chosen candidate of each probe."""
        return decision_factors(
            scores, chosen, probes, self._enrolled(chosen, probes), self.likeness, self._weights[chosen]
        )

    def _enrolled(self, chosen: Array, probes: Profile) -> Profile:
        """The profile of the voiceprint that each probe met."""
        if self.narrow and probes.is_narrow.any():
            return self.narrow.profiles[chosen].where(probes.is_narrow, self.profiles[chosen])
        return self.profiles[chosen]

    def identify(
        self,
        utterance: Utterance,
        *,
        top: int = 3,
        closed_set: bool = False,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
    ) -> Result:
        if utterance.description is None or not self.names:
            return self._unscored(utterance)
        options = {"top": top, "closed_set": closed_set, "false_accept": false_accept}
        return self.decide(self.score(utterance)[None], utterance.profile[None], **options)[0]  # type: ignore[arg-type]

    def decide(
        self,
        scores: Array,
        probes: Profile,
        *,
        top: int = 3,
        closed_set: bool = False,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
    ) -> list[Result]:
        """`identify` for many probes, from their scores, [probes, speakers], and their profiles."""
        check_false_accept(false_accept)
        order = _best_first(scores, max(top, RIVALS))
        ranked = np.take_along_axis(scores, order, 1).astype(float)
        confidences: Sequence[float | None] = [None] * len(scores)
        threshold = None
        if self.calibration and not self.obstacle:
            rule, (factors, scale) = self.calibration.best, self.evidence(scores, order[:, 0], probes)
            best, odds = rule.judge(factors)
            behind = (ranked - ranked[:, :1]) * (rule.slope(factors) * scale)[:, None]
            ranked, crowding = best[:, None] + behind, rule.crowding(len(self))
            stranger = 0 if closed_set else crowding * np.exp(np.minimum(-odds, 700))
            confidences = (1 / (stranger + np.exp(rule.odds[0] * behind[:, :RIVALS]).sum(1))).tolist()
            threshold = None if closed_set else rule.threshold(false_accept / crowding)
        return [
            self._result(probes[row], indices[:top], values[:top], confidence, threshold, closed_set=closed_set)
            for row, (indices, values, confidence) in enumerate(zip(order, ranked, confidences, strict=True))
        ]

    def verify(self, claimed: int, utterance: Utterance, *, false_accept: float = DEFAULT_FALSE_ACCEPT) -> Result:
        """`claimed` is a position in `names`."""
        check_false_accept(false_accept)
        if utterance.description is None:
            return self._unscored(utterance)
        probe, chosen = utterance.profile, np.array([claimed])
        claims = self.judge_claims(self.score(utterance)[None], chosen, probe[None], false_accept=false_accept)
        confidence = None if claims.log_odds is None else 0.5 + 0.5 * np.tanh(claims.log_odds[0] / 2)
        result = self._result(probe, chosen, claims.scores, confidence, claims.threshold, claimed=True)
        return replace(result, **explanation.VETOED._asdict()) if claims.vetoed[0] else result

    def judge_claims(
        self, scores: Array, claimed: Array, probes: Profile, *, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> Claims:
        """`verify` for many claims: each has a row of `scores`, a position in `claimed` and a profile in `probes`."""
        own, nobody = scores[np.arange(len(scores)), claimed], np.zeros(len(scores), bool)
        if not self.calibration or self.obstacle:
            return Claims(own, None, None, nobody, nobody)
        threshold = self.calibration.claim.threshold(false_accept)
        calibrated, odds = self.calibration.claim.judge(self.evidence(scores, claimed, probes)[0])
        rule = self.calibration.best
        rival, rival_odds = rule.judge(self.evidence(scores, scores.argmax(1), probes)[0])
        lead = rival - rule.threshold(DEFAULT_FALSE_ACCEPT / rule.crowding(len(self)))
        vetoed = (scores.max(1) > own) & (lead > 0)
        calibrated = np.where(vetoed, np.minimum(calibrated, threshold - lead), calibrated)
        odds = np.where(vetoed, np.minimum(odds, -rival_odds), odds)
        accepted = (calibrated > threshold) & ~is_drowned(probes.snr_db, probes.clarity)
        return Claims(calibrated, odds, threshold, accepted, vetoed)

    def _unscored(self, utterance: Utterance) -> Result:
        seconds, snr = round(utterance.quality.speech_seconds, 2), round(utterance.quality.snr_db or 0, 1)
        if not seconds:
            return Result("", Outcome.NO_SPEECH, **explanation.NO_SPEECH._asdict())
        outcome, why = Outcome.UNKNOWN, explanation.NOBODY_ENROLLED
        if utterance.description is None:
            outcome, why = Outcome.TOO_SHORT, explanation.too_short(seconds, self.engine.least_seconds)
        return Result("", outcome, speech_seconds=seconds, snr_db=snr, reason=why.reason, advice=why.advice)

    def _result(
        self,
        probe: Profile,
        indices: Array,
        scores: Array,
        confidence: float | None,
        threshold: float | None,
        *,
        closed_set: bool = False,
        claimed: bool = False,
    ) -> Result:
        candidates = [Candidate(self.names[i], round(float(s), 3)) for i, s in zip(indices, scores, strict=True)]
        miss = None
        if closed_set:
            pass
        elif is_drowned(probe.snr_db, probe.clarity):
            miss = explanation.drowned(probe.snr_db)
        elif threshold is None or confidence is None:
            miss = explanation.Explanation(str(self.obstacle))
        elif scores[0] <= threshold:
            enrolled = (self.narrow.profiles if self.narrow and probe.is_narrow else self.profiles)[indices[0]]
            miss = explanation.under_threshold(candidates[0].speaker, confidence, probe, enrolled, claimed)
        if miss and confidence is not None:
            confidence = min(confidence, MOST_CONFIDENT_MISS)
        return Result(
            file="",
            outcome=Outcome.UNKNOWN if miss else Outcome.MATCH,
            speaker=None if miss else candidates[0].speaker,
            confidence=None if confidence is None else round(float(confidence), 4),
            speech_seconds=round(float(probe.seconds), 2),
            snr_db=round(float(probe.snr_db), 1),
            candidates=tuple(candidates),
            threshold=None if threshold is None else round(threshold, 3) + 0,
            reason=miss.reason if miss else None,
            advice=miss.advice if miss else None,
        )


def _best_first(scores: Array, count: int) -> Array:
    """The positions of each row's `count` highest scores."""
    if scores.shape[1] <= max(count, 64):
        return np.argsort(-scores, 1, kind="stable")[:, :count]
    highest = np.sort(np.argpartition(scores, -count, 1)[:, -count:], 1)
    return np.take_along_axis(highest, np.argsort(-np.take_along_axis(scores, highest, 1), 1, kind="stable"), 1)
