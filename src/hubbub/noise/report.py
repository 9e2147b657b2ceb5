"""`hubbub noise`: everything that can be said of one recording's noise."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hubbub.audio import Recording, Source
from hubbub.audio.mixing import Noise
from hubbub.audio.recording import to_mono
from hubbub.base.units import RATE, Array, Decibels, Seconds
from hubbub.corpus import read_corpus
from hubbub.errors import AudioError, InputError
from hubbub.gallery import Gallery
from hubbub.noise.distance import pick_utterances, speaker_distances
from hubbub.noise.expected import OwnVoices, snr_needed, typical_error, typical_family
from hubbub.noise.kurtosis import Moments, kurtosis_class
from hubbub.noise.measures import HERTZ, LEAST_SAMPLES, Measures
from hubbub.speech.mask import analyse, windows
from hubbub.speech.pieces import even_sample
from hubbub.speech.quality import Quality

SNRS = (20.0, 15.0, 10.0, 5.0, 0.0)
GAP_MARGIN = 4  # frames between the words and the noise that is measured
LEAST_SPEECH = 0.5


@dataclass(frozen=True, eq=False)
class NoiseReport:
    file: str
    seconds: Seconds
    kurtosis: float
    """Of the whole file, at its own rate."""
    snr_db: Decibels | None
    """If there is speech in it."""
    between_words: bool
    """Whether all that follows is of the pauses alone."""
    samples: Array
    measures: Measures
    errors: dict[Decibels, float]
    """The share of 3 s clips expected to miss their name, by SNR; an infinite SNR is no noise."""
    basis: str
    """Where those errors come from."""
    wanted_error: float
    snr_needed_db: Decibels | None
    distances: dict[Decibels, tuple[float, float]]
    """The mean Bhattacharyya distance between speakers by SNR: of amplitudes, and of cepstra."""

    @property
    def kurtosis_class(self) -> str:
        return kurtosis_class(self.kurtosis)

    @property
    def masking(self) -> float:
        """The share of a voice that it covers at 0 dB SNR. Of all these measures, it predicts errors best."""
        return self.measures.masking()

    def to_dict(self) -> dict[str, Any]:
        measures, picks = self.measures, np.unique(np.geomspace(1, len(HERTZ), 80).astype(int)) - 1
        bands = np.add.reduceat(10 ** (measures.spectrum_db / 10), picks) / np.diff(picks, append=len(HERTZ))
        return {
            "file": self.file,
            "seconds": round(self.seconds, 2),
            "kurtosis": round(self.kurtosis, 6),
            "kurtosis_class": self.kurtosis_class,
            "snr_db": None if self.snr_db is None else round(self.snr_db, 1),
            "between_words": self.between_words,
            "masking": round(self.masking, 3),
            "level_db": round(measures.level_db, 1),
            "flatness": round(measures.flatness, 4),
            "fluctuation_db": round(measures.fluctuation_db, 2),
            "speech_band_share": round(measures.speech_band_share, 4),
            "expected_error": {snr_label(snr): round(error, 3) for snr, error in self.errors.items()},
            "basis": self.basis,
            "wanted_error": self.wanted_error,
            "snr_needed_db": self.snr_needed_db,
            "distances": {
                snr_label(snr): {"amplitude": round(amplitude, 5), "cepstral": round(cepstral, 4)}
                for snr, (amplitude, cepstral) in self.distances.items()
            },
            "spectrum": {"hertz": HERTZ[picks].round().tolist(), "db": (10 * np.log10(bands)).round(1).tolist()},
        }


def snr_label(snr_db: Decibels) -> str:
    return "clean" if snr_db == math.inf else f"{snr_db:g}"


class NoiseAnalyst:
    """Reads the gallery and the corpus once, for any number of noises. `analyse_noise` explains the options."""

    def __init__(
        self,
        gallery: Gallery | None = None,
        speech: str | os.PathLike[str] | None = None,
        snrs: Sequence[Decibels] = SNRS,
        wanted_error: float = 0.1,
    ) -> None:
        if not 0 < wanted_error < 1:
            raise InputError(f"The error wanted must lie between 0 and 1, not at {wanted_error:g}", "10 % is 0.1")
        if not all(abs(snr) <= 100 or snr == math.inf for snr in snrs):
            raise InputError("Each SNR must lie within ±100 dB")
        self._snrs, self._wanted = sorted({math.inf, *snrs}, reverse=True), wanted_error
        self._utterances = pick_utterances(read_corpus(speech)) if speech else []
        self._own = OwnVoices.of(gallery) if gallery else None
        self._family = typical_family(gallery.recogniser().engine.family if gallery and gallery.speakers() else None)

    def __call__(self, recording: Recording, whole: bool = False) -> NoiseReport:
        moments, rate = Moments(), recording.own_rate()
        analysed = [analyse(window) for window in even_sample(windows(to_mono(_counted(recording, rate, moments))))]
        if moments.variance < 1e-24:
            raise AudioError(f"{recording.label}: it is silent, so there is no noise to measure")
        quality = sum((Quality.of(frames[frames.near_speech()]) for frames in analysed), Quality.none())
        seconds = sum(map(len, analysed)) / 100
        spoken = not whole and quality.speech_seconds >= max(LEAST_SPEECH, seconds / 20) and not quality.drowned
        samples = np.concatenate([frames.samples for frames in analysed]).ravel()
        gaps = [_without_joins(frames.samples, ~frames.near_speech(GAP_MARGIN)) for frames in analysed]
        if between_words := spoken and len(pauses := np.concatenate(gaps)) >= LEAST_SAMPLES and pauses.std() > 0:
            samples = pauses
        if len(samples) < LEAST_SAMPLES or not samples.std():
            raise AudioError(f"{recording.label}: it has too little sound to measure", "Record a second or more")
        measures, noise = Measures.of(samples), Noise(samples, RATE, recording.label)
        errors, basis, needed = self._expected(noise, measures)
        distances = {
            snr: speaker_distances(self._utterances, noise if snr < math.inf else None, snr)
            for snr in (self._snrs if self._utterances else ())
        }
        return NoiseReport(
            file=recording.label,
            seconds=moments.count / rate,
            kurtosis=moments.kurtosis,
            snr_db=quality.snr_db if spoken else None,
            between_words=bool(between_words),
            samples=samples,
            measures=measures,
            errors=errors,
            basis=basis,
            wanted_error=self._wanted,
            snr_needed_db=needed,
            distances={snr: (float(d.amplitude.mean()), float(d.cepstral.mean())) for snr, d in distances.items()},
        )

    def _expected(self, noise: Noise, measures: Measures) -> tuple[dict[Decibels, float], str, Decibels | None]:
        if own := self._own:
            snrs = sorted({*self._snrs, 30, -5}, reverse=True)
            errors = dict(zip(snrs, [own.clean_error, *own.errors(noise, snrs[1:])], strict=True))
            basis = (
                f"measured with {own.recogniser.engine.spec}{' --closed-set' * own.closed_set}"
                f" on {len(own.probes)} clips of your own speakers, held out from their voiceprints;"
                " another day or microphone will be worse"
            )
        else:
            snrs = sorted({*self._snrs, *range(-10, 41)}, reverse=True)
            errors = {snr: typical_error(measures, snr, self._family) for snr in snrs}
            basis = f"typical of {self._family}, among 49 enrolled speakers heard on another day"
        needed = snr_needed(snrs[1:], [errors[snr] for snr in snrs[1:]], self._wanted)
        return {snr: errors[snr] for snr in self._snrs}, basis, needed


def analyse_noise(
    source: Source,
    *,
    gallery: Gallery | None = None,
    speech: str | os.PathLike[str] | None = None,
    snrs: Sequence[Decibels] = SNRS,
    wanted_error: float = 0.1,
    whole: bool = False,
    sample_rate: int | None = None,
) -> NoiseReport:
    """How bad is this noise for identifying speakers?

    With a `gallery`, errors are measured on its voices. With a corpus as `speech`, the distances between its speakers
    are given too. Speech in the recording is set aside, unless `whole` says that it is part of the noise.
    """
    return NoiseAnalyst(gallery, speech, snrs, wanted_error)(Recording.of(source, sample_rate), whole)


def _counted(recording: Recording, rate: int, moments: Moments) -> Iterator[tuple[Array, int]]:
    for block in recording.blocks(rate):
        moments.add(block)
        yield block[:, None], rate


def _without_joins(rows: Array, keep: Array) -> Array:
    """The kept 10 ms rows end to end. Each run fades in and out, as a step would click in every band."""
    runs = np.split(rows, np.flatnonzero(np.diff(keep)) + 1)[int(not keep[:1].any()) :: 2]
    fade = np.sin(np.linspace(0, np.pi / 2, 80, dtype=np.float32)) ** 2
    faded = [
        run.ravel() * np.concatenate([fade, np.ones(run.size - 160, np.float32), fade[::-1]])
        for run in runs
        if len(run) >= 5
    ]
    return np.concatenate([np.zeros(0, np.float32), *faded])
