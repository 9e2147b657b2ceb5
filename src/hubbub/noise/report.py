"""`hubbub noise`: everything that can be said of one recording's noise."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hubbub.audio import Recording, Source
from hubbub.audio.blocks import to_mono
from hubbub.audio.mixing import Noise
from hubbub.base.limits import WIDEST_SNR
from hubbub.base.parallel import in_parallel
from hubbub.base.units import Array, Decibels, Seconds
from hubbub.corpus import read_corpus
from hubbub.errors import AudioError, InputError
from hubbub.gallery import Gallery
from hubbub.noise.distance import pick_utterances, speaker_distances
from hubbub.noise.expected import ErrorModel
from hubbub.noise.forecast import SEARCHED_SNRS, Forecast
from hubbub.noise.kurtosis import Moments, kurtosis_class
from hubbub.noise.measures import HERTZ, LEAST_SAMPLES, Measures
from hubbub.noise.place import CLIP_SECONDS, Place
from hubbub.noise.readings import Reading, readings_of
from hubbub.noise.room import Room
from hubbub.noise.snr import snr_label
from hubbub.noise.summary import NoiseSummary, SpeakerDistance, Spectrum
from hubbub.speech.mask import Frames, analyse, windows
from hubbub.speech.pieces import even_sample

SNRS = (20.0, 15.0, 10.0, 5.0, 0.0)


@dataclass(frozen=True, eq=False)
class NoiseReport:
    file: str
    verdict: str
    """What it all comes to, in one sentence."""
    reading: str | None
    """What was made of the speech in it, if there is any."""
    seconds: Seconds
    kurtosis: float
    """Of the whole file, at its own rate."""
    snr_db: Decibels | None
    """If there is speech in it."""
    between_words: bool
    """Whether all that follows is of the speaker's pauses alone."""
    samples: Array
    measures: Measures
    errors: dict[Decibels, float]
    """The share of clips expected to miss their name at each SNR that was asked for; an infinite SNR is no noise."""
    forecast: Forecast
    engine: str
    basis: str
    """Where the errors come from."""
    distances: dict[Decibels, SpeakerDistance]
    """The mean Bhattacharyya distance between speakers, by SNR."""
    other_reading: "NoiseReport | None" = None
    """Where a voice may be either noise or the speaker, the milder of the two readings."""

    @property
    def kurtosis_class(self) -> str:
        return kurtosis_class(self.kurtosis)

    @property
    def masking(self) -> float:
        """The share of a voice that it covers at 0 dB SNR. Of all these measures, it predicts errors best."""
        return self.measures.masking()

    @property
    def snr_needed_db(self) -> Decibels | None:
        return self.forecast.snr_needed_db

    @property
    def readings(self) -> list["NoiseReport"]:
        return [self, self.other_reading] if self.other_reading else [self]

    @property
    def reading_label(self) -> str:
        """Tells two readings apart."""
        return "voice as speaker" if self.between_words else "voice as noise"

    def summary(self) -> NoiseSummary:
        measures, place = self.measures, self.forecast.place
        return NoiseSummary(
            file=self.file,
            verdict=self.verdict,
            reading=self.reading,
            seconds=round(self.seconds, 2),
            kurtosis=round(self.kurtosis, 6),
            kurtosis_class=self.kurtosis_class,
            snr_db=self.snr_db,
            between_words=self.between_words,
            masking=round(self.masking, 3),
            level_db=round(measures.level_db, 1),
            flatness=round(measures.flatness, 4),
            fluctuation_db=round(measures.fluctuation_db, 2),
            speech_band_share=round(measures.speech_band_share, 4),
            engine=self.engine,
            clip_seconds=place.clip_seconds,
            telephone=place.telephone,
            reverberation_db=round(place.room.reverberation_db, 1) if place.room else None,
            expected_error={snr_label(snr): round(error, 3) for snr, error in self.errors.items()},
            basis=self.basis,
            wanted_error=self.forecast.wanted_error,
            snr_needed_db=self.snr_needed_db,
            snr_for_added_error_db=self.forecast.snr_for_added_error_db,
            distances={snr_label(snr): distance for snr, distance in self.distances.items()},
            spectrum=_coarse_spectrum(measures),
            other_reading=self.other_reading.summary() if self.other_reading else None,
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.summary())


def worst_first(reports: Sequence[NoiseReport]) -> list[NoiseReport]:
    return sorted(reports, key=lambda report: (-report.forecast.severity, -report.masking))


class NoiseAnalyst:
    """Reads the gallery and the corpus once, for any number of noises. `analyse_noise` explains the options."""

    def __init__(
        self,
        gallery: Gallery,
        place: Place,
        *,
        speech: str | os.PathLike[str] | None = None,
        snrs: Sequence[Decibels] = SNRS,
        wanted_error: float = 0.1,
        whole: bool = False,
        signal: bool = False,
    ) -> None:
        if not 0 < wanted_error < 1:
            raise InputError(f"The error wanted must lie between 0 and 1, not at {wanted_error:g}", "10 % is 0.1")
        if not all(abs(snr) <= WIDEST_SNR or snr == math.inf for snr in snrs):
            raise InputError(f"Each SNR must lie within ±{WIDEST_SNR} dB")
        if whole and signal:
            raise InputError("The speech cannot be both noise (whole) and the speaker's (signal)", "Choose one")
        self._gallery, self._place, self._whole, self._signal = gallery, place, whole, signal
        self._snrs, self._wanted_error = sorted({math.inf, *snrs}, reverse=True), wanted_error
        self._utterances = pick_utterances(read_corpus(speech)) if speech else []
        self._model = ErrorModel(gallery, place.clip_length)

    def __call__(self, recording: Recording) -> NoiseReport:
        moments, rate = Moments(), recording.own_rate()
        sample = even_sample(windows(to_mono(_counted(recording, rate, moments))))
        if moments.variance < 1e-24:
            raise AudioError(f"{recording.label}: it is silent, so there is no noise to measure")
        frames = Frames.join(list(in_parallel(analyse, sample)))
        whole = Reading(frames.samples.ravel(), self._place)
        if len(whole.samples) < LEAST_SAMPLES or not whole.samples.std():
            raise AudioError(f"{recording.label}: it has too little sound to measure", "Record a second or more")
        readings = [whole] if self._whole else readings_of(frames, whole, self._gallery, self._signal)
        reports = [self._report(recording.label, moments.count / rate, moments.kurtosis, own) for own in readings]
        worse, *milder = worst_first(reports)
        return replace(worse, other_reading=milder[0]) if milder else worse

    def _report(self, file: str, seconds: Seconds, kurtosis: float, reading: Reading) -> NoiseReport:
        snr_db = None if reading.snr_db is None else round(reading.snr_db, 1)
        snrs = sorted({*self._snrs, *SEARCHED_SNRS, snr_db or 0}, reverse=True)
        errors = dict(zip(snrs, self._model.errors(reading.samples, reading.place, snrs), strict=True))
        forecast = Forecast(errors, reading.place, self._wanted_error)
        return NoiseReport(
            file=file,
            verdict=forecast.verdict(snr_db if reading.between_words else None),
            reading=reading.explanation,
            seconds=seconds,
            kurtosis=kurtosis,
            snr_db=snr_db,
            between_words=reading.between_words,
            samples=reading.samples,
            measures=Measures.of(reading.samples),
            errors={snr: errors[snr] for snr in self._snrs},
            forecast=forecast,
            engine=self._model.engine,
            basis=self._model.basis,
            distances={snr: self._distance(reading.samples, snr) for snr in self._snrs if self._utterances},
        )

    def _distance(self, samples: Array, snr_db: Decibels) -> SpeakerDistance:
        pairs = speaker_distances(self._utterances, Noise(samples) if snr_db < math.inf else None, snr_db)
        return SpeakerDistance(round(float(pairs.amplitude.mean()), 5), round(float(pairs.cepstral.mean()), 4))


def analyse_noise(
    source: Source,
    *,
    gallery: Gallery | None = None,
    room: Source | None = None,
    telephone: bool = False,
    clip_seconds: Seconds = CLIP_SECONDS,
    speech: str | os.PathLike[str] | None = None,
    snrs: Sequence[Decibels] = SNRS,
    wanted_error: float = 0.1,
    whole: bool = False,
    signal: bool = False,
    sample_rate: int | None = None,
    channel: int | None = None,
) -> NoiseReport:
    """How many clips will miss their name in this noise?

    The errors are those of the `gallery`, or of a household with the default engine. `room` is an impulse response,
    or a recording of speech made in the room. With a corpus as `speech`, the distances between its speakers are given.

    An enrolled voice in the recording is the speaker, and any other is noise. Where nobody enrolled is heard, both
    readings are given, unless `whole` says that all speech is noise, or `signal` that the main voice is the speaker.
    `sample_rate` is that of any arrays, and `channel` picks one of the source's.
    """
    place = Place(None if room is None else Room.read(Recording.of(room, sample_rate)), telephone, clip_seconds)
    analyst = NoiseAnalyst(
        gallery or Gallery(None), place, speech=speech, snrs=snrs, wanted_error=wanted_error, whole=whole, signal=signal
    )
    return analyst(Recording.of(source, sample_rate, channel))


def _counted(recording: Recording, rate: int, moments: Moments) -> Iterator[tuple[Array, int]]:
    for block in recording.blocks(rate):
        moments.add(block)
        yield block[:, None], rate


def _coarse_spectrum(measures: Measures) -> Spectrum:
    """In bands of about equal width on a logarithmic axis."""
    firsts = np.unique(np.geomspace(1, len(HERTZ), 80).astype(int)) - 1
    bands = np.add.reduceat(10 ** (measures.spectrum_db / 10), firsts) / np.diff(firsts, append=len(HERTZ))
    return Spectrum(HERTZ[firsts].round().tolist(), (10 * np.log10(bands)).round(1).tolist())
