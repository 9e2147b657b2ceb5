"""A noise report in plain types, as JSON carries it. docs/noise.md explains each field."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spectrum:
    hertz: list[float]
    db: list[float]


@dataclass(frozen=True)
class SpeakerDistance:
    amplitude: float
    cepstral: float


@dataclass(frozen=True)
class NoiseSummary:
    file: str
    verdict: str
    reading: str | None
    seconds: float
    kurtosis: float
    kurtosis_class: str
    snr_db: float | None
    between_words: bool
    masking: float
    level_db: float
    flatness: float
    fluctuation_db: float
    speech_band_share: float
    engine: str
    clip_seconds: float
    telephone: bool
    reverberation_db: float | None
    expected_error: dict[str, float]
    basis: str
    wanted_error: float
    snr_needed_db: float | None
    snr_for_added_error_db: float | None
    distances: dict[str, SpeakerDistance]
    spectrum: Spectrum
    other_reading: "NoiseSummary | None"
