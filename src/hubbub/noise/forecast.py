"""The errors to expect in one noise, and what they come to in a sentence."""

import math
from dataclasses import dataclass

from hubbub.base.units import Decibels
from hubbub.noise.place import Place
from hubbub.noise.snr import snr_needed

SEARCHED_SNRS = tuple(map(float, range(40, -11, -1)))


@dataclass(frozen=True, eq=False)
class Forecast:
    errors: dict[Decibels, float]
    """The share of clips that miss their name: with no noise, at the `SEARCHED_SNRS`, and at any others."""
    place: Place
    wanted_error: float

    @property
    def severity(self) -> float:
        """The mean error over the SNRs, by which noises are ranked."""
        return sum(self.errors[snr] for snr in SEARCHED_SNRS) / len(SEARCHED_SNRS)

    @property
    def snr_needed_db(self) -> Decibels | None:
        return self._snr_for(self.wanted_error)

    @property
    def snr_for_added_error_db(self) -> Decibels | None:
        """From which the noise adds no more than the wanted error to that without it."""
        return self._snr_for(self.errors[math.inf] + self.wanted_error)

    def verdict(self, recorded_snr_db: Decibels | None) -> str:
        """`recorded_snr_db` is that of a speaker in the recording, and must be among the `errors`."""
        clips, wanted = f"{self.place.clip_seconds:g} s clips{self._where()}", f"{100 * self.wanted_error:g}"
        if recorded_snr_db is not None:
            missed, clean = percent(self.errors[recorded_snr_db]), percent(self.errors[math.inf])
            return (
                f"At this recording's SNR of {round(recorded_snr_db)} dB, about {missed} of {clips} will miss"
                f" their name, against {clean} without the noise."
            )
        if self.snr_needed_db is not None:
            return f"At most {wanted} % of {clips} will miss their name {_while(self.snr_needed_db)}."
        verdict = f"About {percent(self.errors[math.inf])} of {clips} will miss their name even without noise"
        if (snr_db := self.snr_for_added_error_db) is None or self.errors[math.inf] + self.wanted_error >= 1:
            return f"{verdict}."
        return f"{verdict}, and at most {wanted} points more {_while(snr_db)}."

    def _where(self) -> str:
        return " in this room" * bool(self.place.room) + " by telephone" * self.place.telephone

    def _snr_for(self, error: float) -> Decibels | None:
        return snr_needed(SEARCHED_SNRS, [self.errors[snr] for snr in SEARCHED_SNRS], error)


def percent(share: float) -> str:
    return f"{100 * share:.0f} %"


def _while(snr_db: Decibels) -> str:
    if (whole_db := round(snr_db)) > 0:
        return f"if the speaker is at least {whole_db} dB louder than this noise"
    if whole_db == 0:
        return "if the speaker is at least as loud as this noise"
    return f"even if this noise is {-whole_db} dB louder than the speaker"
