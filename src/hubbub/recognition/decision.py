"""From an engine's scores and the quality of the audio to a calibrated score, a threshold and a confidence.

No fixed threshold on a cosine will do: noise lowers every score, and a shared microphone raises every score. So a
logistic model first weighs the score against the rest of the gallery's and against the audio's quality. From that
is taken the bar: what 1 % of strangers reach in such conditions, by quantile regression. docs/confidence.md has more.
Everything here works on many trials at once, for the lab and the fit.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property

import numpy as np

from hubbub.base.folders import DATA
from hubbub.base.units import Array
from hubbub.errors import InputError
from hubbub.speech.profile import Profile

LEAST_FOR_NORMALISING = 5
"""Scores that are not cosines mean something only beside those of at least four other speakers."""
MOST_IN_REST = 1000

FACTORS = (
    "one",
    "score",
    "rivals",  # the mean of the highest scores in the rest of the gallery, times `trust`
    "spread",  # the logarithm of the rest's deviation, where scores are not cosines
    "likeness",  # the mean cosine between voiceprints, times `trust`
    "trust",  # in the rest of the gallery: 0 with one enrolled, nearly 1 with many
    "log_enrolled",
    "clarity",
    "snr",
    "brevity",
    "narrow",
    "reverberation",
    "enrolled_noise",
    "enrolled_brevity",
    "enrolled_narrow",
    "enrolled_reverberation",
    "noise_distance",  # between the spectra of the noise on both sides; it is small on a shared microphone
    "weight",  # of the voiceprint beside the gallery's mean, in dB; the score is already multiplied by it
)


def columns(terms: Iterable[str]) -> Array:
    """[terms, 3] positions in `FACTORS`, from terms such as "score*clarity"."""
    return np.array([[FACTORS.index(factor) for factor in [*term.split("*"), "one", "one"][:3]] for term in terms])


def decision_factors(
    scores: Array, chosen: Array, probes: Profile, enrolled: Profile, likeness: float | None, weights: Array | float = 1
) -> tuple[Array, Array]:
    """What is known of the chosen candidate in each trial, [trials, FACTORS], and the scale of its `score`.

    `scores` is [trials, speakers]; `probes` and `enrolled` are the profiles of both sides of each trial. `likeness` is
    None where scores are not cosines; they are then normalised against the rest. `weights` are the chosen voiceprints'.
    """
    trials, count = scores.shape
    score = scores[np.arange(trials), chosen].astype(float)
    rest = _rest(scores, chosen)
    rivals = rest[:, -max(4, rest.shape[1] // 12) :].mean(1) if count > 1 else np.zeros(trials)
    scale, spread = np.ones(trials), np.zeros(trials)
    if likeness is None:
        mean, deviation = rest.mean(1), rest.std(1) + 1e-6
        scale, spread, likeness = 0.1 / deviation, np.log(deviation), 0
        score, rivals = (score - mean) * scale, (rivals - mean) * scale
    trust = trust_in(count)
    values: tuple[Array | float, ...] = (
        *(1, score, rivals * trust, spread, likeness * trust, trust, np.log(count)),
        *(probes.clarity, np.clip(probes.snr_db, -5, 20) / 20),
        *(_brevity(probes), probes.narrowness, _reverberation(probes)),
        *(1 - enrolled.clarity, _brevity(enrolled), enrolled.narrowness, _reverberation(enrolled)),
        np.log(np.clip(probes.noise_distance(enrolled), 1, 12)) - 1,
        10 * np.log10(weights),
    )
    factors = np.empty((trials, len(FACTORS)))
    for column, value in enumerate(values):
        factors[:, column] = value
    return factors, scale


def trust_in(enrolled: int) -> float:
    return (enrolled - 1) / (enrolled + 1)


def _rest(scores: Array, chosen: Array) -> Array:
    """The other speakers' scores in rising order; in a large gallery, an even sample of them."""
    others = np.arange(0, scores.shape[1] - 1, max(1, scores.shape[1] // MOST_IN_REST))
    return np.sort(np.take_along_axis(scores, others + (others >= chosen[:, None]), 1), 1)


def _brevity(profiles: Profile) -> Array:
    return np.clip(profiles.seconds, 0.25, 30) ** -0.5


def _reverberation(profiles: Profile) -> Array:
    return (profiles.reverberation_db + 20) / 10


@dataclass(frozen=True)
class Rule:
    """The fitted decision for one kind of question."""

    weights: dict[str, float]  # on products of FACTORS: the log odds that the candidate is the speaker, but for `odds`
    bar: dict[str, float]  # likewise
    odds: tuple[float, float]  # the slope and offset that bring those log odds to an even prior
    tail: list[tuple[float, float]]  # (false-accept rate, threshold), by rising rate
    most_enrolled: int  # in the fit

    def judge(self, factors: Array) -> tuple[Array, Array]:
        """Each trial's calibrated score, which 1 % of strangers get above 0, and its log odds."""
        factors, column = factors.copy(), FACTORS.index("log_enrolled")
        factors[:, column] = np.minimum(factors[:, column], np.log(self.most_enrolled))
        support, bar = (factors[:, positions].prod(2) @ weights for positions, weights in self._compiled[:2])
        return support - bar, self.odds[0] * support + self.odds[1]

    def slope(self, factors: Array) -> Array:
        """How much the calibrated score grows with the factor `score`."""
        positions, weights = self._compiled[2]
        return np.maximum(factors[:, positions].prod(2) @ weights, 1)

    @cached_property
    def _compiled(self) -> list[tuple[Array, Array]]:
        slopes = {term.replace("score", "one"): weight for term, weight in self.weights.items() if "score" in term}
        return [(columns(terms), np.array(list(terms.values()))) for terms in (self.weights, self.bar, slopes)]

    def crowding(self, enrolled: int) -> float:
        """How many times more chances a stranger has than in the largest gallery of the fit."""
        return max(1, enrolled / self.most_enrolled)

    def threshold(self, false_accept: float) -> float:
        """Below the lowest rate measured, the tail is taken to go on falling exponentially."""
        rates, thresholds = np.log([rate for rate, _ in self.tail]), [threshold for _, threshold in self.tail]
        beyond = max(0, rates[0] - np.log(false_accept))
        steepness = (thresholds[0] - thresholds[2]) / (rates[2] - rates[0])
        return float(np.interp(np.log(false_accept), rates, thresholds) + beyond * steepness)


@dataclass(frozen=True)
class Calibration:
    best: Rule  # is the best candidate the speaker?
    claim: Rule  # is the claimed one?
    narrow_band: bool = True  # whether it was fitted with the telephone's voiceprints; one stored by 0.2.0 was not

    def raised(self, amount: float) -> "Calibration":
        """With the bar of both rules higher by this much."""
        best, claim = (
            replace(r, bar=r.bar | {"one": round(r.bar["one"] + amount, 4)}) for r in (self.best, self.claim)
        )
        return replace(self, best=best, claim=claim)

    def same_voice(self, cosines: Array, first: Profile, second: Profile) -> tuple[Array, Array]:
        """`compare` for many pairs of voices: each pair's calibrated score, a match above 0, and its log odds.

        Either side may be one profile or a stack. The side with more speech stands as the enrolled one.
        """
        shorter = first.seconds <= second.seconds
        probes, enrolled = first.where(shorter, second), second.where(shorter, first)
        factors, _ = decision_factors(cosines[:, None], np.zeros(len(cosines), int), probes, enrolled, 0)
        return self.claim.judge(factors)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @staticmethod
    def from_json(text: str | bytes) -> "Calibration":
        stored = json.loads(text)
        return Calibration(Rule(**stored["best"]), Rule(**stored["claim"]), stored.get("narrow_band", False))


@cache
def shipped(family: str | None) -> Calibration | None:
    return Calibration.from_json((DATA / f"calibration/{family}.json").read_bytes()) if family else None


def check_false_accept(rate: float) -> None:
    if not 1e-9 <= rate <= 0.5:
        raise InputError(f"The false-accept rate must lie from 1e-9 to 0.5, not at {rate:g}", "For 1 %, write 0.01")
