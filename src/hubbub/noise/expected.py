"""The error to expect of a gallery in a noise and a place: its engine's curve, and a test of its own speakers."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from hubbub.audio.mixing import Noise
from hubbub.base.units import Array, Decibels
from hubbub.engines.neural.known_models import BEST
from hubbub.gallery import Gallery
from hubbub.noise.held_out import HeldOutSpeech
from hubbub.noise.place import Place
from hubbub.noise.typical import GalleryTraits, NoiseTraits, shipped_curves
from hubbub.recognition.decision import shipped

TESTED_SNRS = (20, 10, 0, -10)  # errors at the others are interpolated
NOISELESS_DB = 40
CURVE_WORTH = 1  # the typical curve weighs as much as a test of so many speakers


class ErrorModel:
    """Reads the gallery once, for any number of noises and places with this length of clip."""

    def __init__(self, gallery: Gallery, clip_length: int) -> None:
        recogniser = gallery.recogniser()
        family, curves = recogniser.engine.family, shipped_curves()
        self.engine = family or recogniser.engine.spec
        self._curve_engine = family if family in curves else BEST.name
        self._curve = curves[self._curve_engine]
        self._curve_fits = family in curves and recogniser.calibration == shipped(family) and not recogniser.obstacle
        self._traits = GalleryTraits.of(gallery)
        self._is_empty = not recogniser.names
        self._held_out = HeldOutSpeech.of(gallery, clip_length)
        self._clean_error = cache(lambda place: self._tested(place, None, math.inf))

    @property
    def basis(self) -> str:
        """Where the errors come from, in words."""
        if not (held_out := self._held_out):
            return self._typical_basis()
        tested = f"measured with {self.engine}{' --closed-set' * held_out.closed_set}"
        tested += f" on {held_out.seconds:.0f} s of your own speakers, held out from their voiceprints"
        if not self._curve_fits:
            return f"{tested}; another day or microphone will be worse"
        return f"{tested}, then corrected for another day and averaged with the engine's typical error"

    def errors(self, samples: Array, place: Place, snrs: Sequence[Decibels]) -> list[float]:
        """The share of clips that miss their name in this noise, at each of the falling `snrs`."""
        noise = Noise(place.through_line(samples))
        traits = NoiseTraits.of(noise)
        errors = np.array([self._curve.error(traits, snr, place, self._traits) for snr in snrs])
        if self._held_out:
            speakers = len(self._held_out.audio)
            weight = speakers / (speakers + CURVE_WORTH) if self._curve_fits else 1
            errors += weight * (self._tested_at_each(place, noise, snrs) - errors)
        return np.maximum.accumulate(errors).tolist()

    def _typical_basis(self) -> str:
        basis = f"typical of {self._curve_engine}, for speakers heard on another day"
        if self._curve_engine != self.engine:
            basis += f"; {self.engine} has no curve of its own"
        return basis if self._is_empty else f"{basis}; your gallery has too little speech to measure on"

    def _tested_at_each(self, place: Place, noise: Noise, snrs: Sequence[Decibels]) -> Array:
        tested = sorted({*TESTED_SNRS, min(*snrs, *TESTED_SNRS)})
        errors = [*(self._tested(place, noise, snr) for snr in tested), self._clean_error(place)]
        return np.interp(snrs, [*tested, NOISELESS_DB], errors)

    def _tested(self, place: Place, noise: Noise | None, snr_db: Decibels) -> float:
        assert self._held_out
        leads = self._held_out.leads(place, noise, snr_db)
        return self._curve.error_on_another_day(leads) if self._curve_fits else float(np.mean(leads <= 0))
