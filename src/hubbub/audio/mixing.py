"""Speech plus noise at an exact SNR."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import numpy as np

from hubbub.audio import channel as transmission
from hubbub.audio.recording import Recording, Source
from hubbub.base.limits import WIDEST_SNR
from hubbub.base.units import RATE, Array, Decibels
from hubbub.errors import AudioError, InputError

GENERATED = {"white": 0.0, "pink": 0.5}
"""Noises that need no file, with the exponent by which their amplitude falls with frequency."""
GENERATED_SECONDS = 60
CROSSFADE_SECONDS = 0.05
PEAK = 0.99


class SnrRule(StrEnum):
    """Which two powers the SNR compares."""

    SEGMENT = "segment"
    """The whole speech clip's over that of the stretch of noise added to it (Santana et al.)."""
    LONG_TERM = "long-term"
    """The whole speech clip's over that of the whole noise recording (Openshaw et al.)."""
    ACTIVE = "active"
    """That of the speech without its pauses over that of the stretch of noise added to it."""


def is_generated(noise: str) -> bool:
    return noise.lower() in GENERATED and not Path(noise).is_file()


def snr_rule(name: str) -> SnrRule:
    if name.lower() not in tuple(SnrRule):
        raise InputError(f"No SNR rule is called {name!r}", f"Choose from {', '.join(SnrRule)}")
    return SnrRule(name.lower())


@dataclass(frozen=True, eq=False)
class Noise:
    """A recording of noise to take stretches from."""

    samples: Array
    rate: int = RATE
    name: str = "noise"

    @staticmethod
    def load(source: Source, rate: int = RATE, sample_rate: int | None = None, channel: int | None = None) -> "Noise":
        """A recording, or "white" or "pink" where no file has that name."""
        if isinstance(source, str) and is_generated(source):
            return Noise(generate(source.lower(), GENERATED_SECONDS * rate, rate), rate, source.lower())
        recording = Recording.of(source, sample_rate, channel)
        return Noise(recording.read(rate), rate, recording.label)

    @cached_property
    def power(self) -> float:
        return power(self.samples)

    @cached_property
    def over_telephone(self) -> "Noise":
        return Noise(transmission.telephone(self.samples, self.rate), transmission.TELEPHONE_RATE, self.name)

    def stretch(self, length: int, seed: int) -> Array:
        """From a random place. A recording that is too short is looped, with its ends cross-faded."""
        random = np.random.default_rng(seed)
        if length <= len(self.samples):
            return self.samples[random.integers(len(self.samples) - length + 1) :][:length]
        fade = min(round(CROSSFADE_SECONDS * self.rate), len(self.samples) // 4)
        loop = self.samples[: len(self.samples) - fade].copy()
        angle = np.linspace(0, np.pi / 2, fade)
        loop[:fade] = loop[:fade] * np.sin(angle) + self.samples[len(loop) :] * np.cos(angle)
        return np.resize(np.roll(loop, random.integers(len(loop))), length)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The two parts of a mix, as they are in it."""

    speech: Array
    noise: Array
    rate: int

    @property
    def samples(self) -> Array:
        return self.speech + self.noise

    @property
    def recording(self) -> Recording:
        return Recording(self.samples, self.rate)


def mix(
    speech: Source,
    noise: Source,
    snr_db: Decibels,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    rule: SnrRule | str = SnrRule.SEGMENT,
    room: Source | None = None,
    telephone: bool = False,
    seed: int = 0,
) -> Mixture:
    """Add a recorded noise, or "white" or "pink", to speech, at the speech's own sample rate.

    `room` is an impulse response for the speech. With `telephone`, both parts are band-passed to 8 kHz before the SNR
    is set. A mix that would clip is scaled down as a whole. `sample_rate` is that of any arrays, and `channel`
    picks one of the speech's channels.
    """
    recording = Recording.of(speech, sample_rate, channel)
    rate = recording.own_rate()
    return mix_samples(
        recording.read(rate),
        Noise.load(noise, rate, sample_rate),
        snr_db,
        rate=rate,
        rule=snr_rule(rule),
        room=None if room is None else Recording.of(room, sample_rate).read(rate),
        telephone=telephone,
        seed=seed,
    )


def mix_samples(
    speech: Array,
    noise: Noise | None,
    snr_db: Decibels,
    *,
    rate: int = RATE,
    rule: SnrRule = SnrRule.SEGMENT,
    room: Array | None = None,
    telephone: bool = False,
    seed: int = 0,
) -> Mixture:
    """`mix` on audio that is already decoded at `rate`. Without a noise, only the room and the line apply."""
    if room is not None:
        speech = transmission.reverberate(speech, room)
    if telephone:
        speech, rate = transmission.telephone(speech, rate), transmission.TELEPHONE_RATE
        noise = noise and noise.over_telephone
    added = np.zeros_like(speech) if noise is None else _at_snr(speech, noise, snr_db, rule, seed)
    if (peak := _peak(speech + added)) > PEAK:
        speech = speech * np.float32(PEAK / peak)
        added *= np.float32(PEAK / peak)
    return Mixture(speech, added, rate)


def _peak(samples: Array) -> float:
    return max(samples.max(initial=0), -samples.min(initial=0))


def _at_snr(speech: Array, noise: Noise, snr_db: Decibels, rule: SnrRule, seed: int) -> Array:
    if not abs(snr_db) <= WIDEST_SNR:
        raise InputError(f"The SNR must lie within ±{WIDEST_SNR} dB, not at {snr_db}")
    if seed < 0:
        raise InputError(f"The seed cannot be negative, as {seed} is")
    if not speech.any():
        raise AudioError("The speech is silent, so it has no SNR")
    if not noise.power:
        raise AudioError(f"{noise.name}: it is silent, so no gain gives the SNR")
    added = noise.stretch(len(speech), seed)
    if rule != SnrRule.LONG_TERM and power(added) < noise.power * 1e-6:
        # The stretch fell into a silent gap of the recording; one that holds its peak cannot.
        first = max(0, min(int(np.abs(noise.samples).argmax()) - len(speech) // 2, len(noise.samples) - len(speech)))
        added = noise.samples[first : first + len(speech)]
    speech_power = active_power(speech, noise.rate) if rule == SnrRule.ACTIVE else power(speech)
    noise_power = noise.power if rule == SnrRule.LONG_TERM else power(added)
    return added * np.float32(np.sqrt(speech_power / noise_power / 10 ** (snr_db / 10)))


def power(samples: Array) -> float:
    return float(np.einsum("i,i->", samples, samples, dtype=float)) / max(1, len(samples))


def active_power(speech: Array, rate: int = RATE) -> float:
    """The mean power of those 20 ms frames that lie within 15.9 dB of it, the margin of ITU-T P.56."""
    length = min(len(speech), rate // 50)
    powers = np.square(speech[: len(speech) // length * length], dtype=float).reshape(-1, length).mean(1)
    loudest_first = np.sort(powers)[::-1]
    means = np.cumsum(loudest_first) / np.arange(1, len(powers) + 1)
    return float(means[np.flatnonzero(loudest_first >= means / 10**1.59)[-1]]) or power(speech)


def generate(kind: str, length: int, rate: int = RATE) -> Array:
    """Gaussian noise, always the same, with nothing below 20 Hz if it is coloured."""
    hertz = np.fft.rfftfreq(length, 1 / rate)
    shape = np.maximum(hertz, 20) ** -GENERATED[kind] * (hertz >= 20 if GENERATED[kind] else 1)
    samples = np.fft.irfft(np.fft.rfft(np.random.default_rng(0).standard_normal(length)) * shape, length)
    return (0.1 * samples / samples.std()).astype(np.float32)
