"""MFCC, PLP and deltas, as Santana et al. and Openshaw et al. use them."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from hubbub.base.units import RATE, Array
from hubbub.errors import InputError
from hubbub.features.spectra import FilterBank, fft_size_for, mel_filters

FRAME_SECONDS = 0.02
SPEECH_POWER = 10_000.0
"""Each recording is scaled to this mean band power, which gives the offset k its unit."""
LEAST_OFFSET = 1e-6  # keeps digital silence finite


def mfcc(
    samples: Array, rate: int = RATE, *, count: int = 12, bands: int = 26, offset: float = 0, preemphasis: float = 0
) -> Array:
    """Mel cepstra c_1 to c_count, [frames, count], of 20 ms Hamming frames that overlap by half.

    c_j = sum over k of log(P_k + offset) cos(j (k - 1/2) pi / bands), with P_k the power in mel filter k.
    `preemphasis` is the a of x[n] - a x[n - 1]. The result does not depend on the recording's gain.
    """
    _check(samples, count, bands, offset)
    power = _levelled(_mel_bank(rate, bands, preemphasis)(samples), offset)
    return np.log(power, out=power) @ _cosines(bands, count)


def plp(samples: Array, rate: int = RATE, *, count: int = 12, offset: float = 0) -> Array:
    """Perceptual linear prediction cepstra c_1 to c_count, [frames, count], on the frames of `mfcc`.

    After Hermansky (1990): critical bands about a Bark apart; equal loudness, plus `offset`; a cube root; an
    all-pole model of order `count`; and that model's cepstrum.
    """
    bank, loudness = _bark_bank(rate)
    _check(samples, count, len(loudness), offset)
    auditory = np.cbrt(_levelled(bank(samples) * loudness, offset))
    # The outermost bands reach past 0 Hz and the Nyquist frequency, and take their neighbours' values.
    auditory[:, 0], auditory[:, -1] = auditory[:, 1], auditory[:, -2]
    autocorrelation = _inverse_dft(len(loudness), count) @ auditory.T
    return all_pole_cepstra(levinson(autocorrelation)).T.astype(np.float32)


def deltas(features: Array, width: int) -> Array:
    """x[i] - x[i - width] along the first axis; frames before the start count as the first frame."""
    if width < 1:
        raise InputError(f"The width of a delta must be at least 1, not {width}")
    return features - features[np.maximum(np.arange(len(features)) - width, 0)]


def levinson(autocorrelation: Array) -> Array:
    """From lags 0 to p, [p + 1, frames], the predictor a_1 to a_p, [p, frames], of x[n] = sum of a_k x[n - k]."""
    order = len(autocorrelation) - 1
    predictor = np.zeros((order, autocorrelation.shape[1]))
    error = autocorrelation[0].astype(float)
    for i in range(order):
        reflection = (autocorrelation[i + 1] - np.einsum("kf,kf->f", predictor[:i], autocorrelation[i:0:-1])) / error
        predictor[:i] -= reflection * predictor[:i][::-1]
        predictor[i] = reflection
        error *= 1 - reflection * reflection
    return predictor


def all_pole_cepstra(predictor: Array) -> Array:
    """c_1 to c_p of the filter 1 / (1 - sum of a_k z^-k), both [p, frames]."""
    orders = np.arange(1, len(predictor) + 1)[:, None]
    weighted = predictor * orders  # becomes n c_n
    for n in range(1, len(predictor)):
        weighted[n] += np.einsum("kf,kf->f", weighted[:n], predictor[:n][::-1])
    return weighted / orders


def bark(hertz: Array | float) -> Array:
    return 6 * np.arcsinh(np.asarray(hertz) / 600)


def _check(samples: Array, count: int, bands: int, offset: float) -> None:
    if np.ndim(samples) != 1:
        raise InputError(f"Expected mono samples, not an array of shape {np.shape(samples)}")
    if not 0 < count < bands:
        raise InputError(f"{bands} bands give from 1 to {bands - 1} cepstra, not {count}")
    if not 0 <= offset < np.inf:
        raise InputError(f"The offset must be zero or more, not {offset}")


def _levelled(power: Array, offset: float) -> Array:
    """Frames within 30 dB of the loudest count as speech, so that pauses do not move the level."""
    level = power.sum(1)
    if not np.isfinite(loudest := level.max(initial=0)):
        raise InputError("The samples are not all finite")
    if loudest > 1e-30:
        power *= np.float32(SPEECH_POWER * power.shape[1] / level[level >= loudest / 1000].mean())
    power += np.float32(max(offset, LEAST_OFFSET))
    return power


def _bank(rate: int, filters: Array) -> FilterBank:
    length = round(FRAME_SECONDS * rate)
    return FilterBank(np.hamming(length), length // 2, filters.astype(np.float32))


def _fft_size(rate: int) -> int:
    return fft_size_for(round(FRAME_SECONDS * rate))


@lru_cache(16)
def _mel_bank(rate: int, bands: int, preemphasis: float) -> FilterBank:
    return replace(_bank(rate, mel_filters(bands, _fft_size(rate), rate, 0, rate / 2)), preemphasis=preemphasis)


@lru_cache(16)
def _bark_bank(rate: int) -> tuple[FilterBank, Array]:
    """Hermansky's masking curves, and his equal-loudness weight at each one's centre."""
    centres = np.linspace(0, bark(rate / 2), int(np.ceil(bark(rate / 2))) + 1)
    above = bark(np.fft.rfftfreq(_fft_size(rate), 1 / rate))[:, None] - centres
    curves = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5))) * ((above >= -2.5) & (above <= 1.3))
    omega2 = (2 * np.pi * 600 * np.sinh(centres / 6)) ** 2
    loudness = (omega2 + 56.8e6) * omega2**2 / ((omega2 + 6.3e6) ** 2 * (omega2 + 0.38e9))
    return _bank(rate, curves), loudness.astype(np.float32)


@lru_cache(16)
def _cosines(bands: int, count: int) -> Array:
    return np.cos(np.outer(np.arange(bands) + 0.5, np.arange(1, count + 1)) * np.pi / bands).astype(np.float32)


@lru_cache(16)
def _inverse_dft(bands: int, order: int) -> Array:
    """[order + 1, bands]: from a power spectrum to its autocorrelation."""
    return np.fft.irfft(np.eye(bands), axis=0)[: order + 1]
