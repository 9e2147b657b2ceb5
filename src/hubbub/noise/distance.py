"""The Bhattacharyya distance between speakers, which noise shrinks."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hubbub.audio import first_seconds
from hubbub.audio.mixing import Noise, mix_samples
from hubbub.base.units import RATE, Array, Decibels
from hubbub.corpus import Entry
from hubbub.errors import InputError
from hubbub.features import mfcc

SPEAKERS = 5  # as in the paper
UTTERANCE_SECONDS = 5
EDGES = np.linspace(-8, 8, 161)  # in standard deviations


class Distances(NamedTuple):
    """One value for each pair of speakers."""

    amplitude: Array
    cepstral: Array


def bhattacharyya(first: Array, second: Array) -> float:
    """-ln of the sum of sqrt(p q), for two histograms on the same bins."""
    overlap = np.sqrt(first / first.sum() * second / second.sum()).sum()
    return max(0.0, -float(np.log(overlap))) if overlap else np.inf


def gaussian_distance(first: tuple[Array, Array], second: tuple[Array, Array]) -> float:
    """The closed form, for two Gaussians given as (mean, covariance)."""
    gap, own = np.atleast_1d(np.subtract(first[0], second[0])), [np.atleast_2d(first[1]), np.atleast_2d(second[1])]
    between = (own[0] + own[1]) / 2
    joint, *apart = np.linalg.slogdet([between, *own])[1]
    return float(gap @ np.linalg.solve(between, gap) / 8 + (joint - np.mean(apart)) / 2)


def amplitude_distance(first: Array, second: Array) -> float:
    """Between the distributions of two waveforms' samples, as they are: level them first if gain should not count."""
    both = np.concatenate([first, second])
    edges = both.mean() + both.std() * EDGES
    return bhattacharyya(*(np.histogram(np.clip(x, edges[0], edges[-1]), edges)[0] for x in (first, second)))


def cepstral_distance(first: Array, second: Array, rate: int = RATE) -> float:
    """Between full-covariance Gaussians fitted to two waveforms' MFCC."""
    cepstra = [mfcc(samples, rate) for samples in (first, second)]
    return gaussian_distance(*((c.mean(0), np.cov(c.T) + 1e-6 * np.eye(c.shape[1])) for c in cepstra))


def pick_utterances(entries: Sequence[Entry]) -> list[Array]:
    """A few seconds by each of five speakers, spread evenly over the corpus."""
    speakers = list(dict.fromkeys(entry.speaker for entry in entries))
    if len(speakers) < 2:
        raise InputError("The distance between speakers needs at least two of them", "Give each a folder of their own")
    utterances = []
    for index in np.linspace(0, len(speakers) - 1, min(SPEAKERS, len(speakers))).round().astype(int):
        samples = first_seconds((e.recording for e in entries if e.speaker == speakers[index]), UTTERANCE_SECONDS)
        if len(samples) < RATE // 4 or not samples.std():
            raise InputError(f"The recordings of {speakers[index]} are silent, or shorter than a quarter of a second")
        utterances.append(samples)
    return utterances


def speaker_distances(utterances: Sequence[Array], noise: Noise | None, snr_db: Decibels) -> Distances:
    """With each utterance in its own stretch of the noise, and all at one level."""
    mixes = [mix_samples(utterance, noise, snr_db, seed=seed).samples for seed, utterance in enumerate(utterances)]
    pairs = list(combinations([(samples - samples.mean()) / samples.std() for samples in mixes], 2))
    return Distances(*(np.array([form(*pair) for pair in pairs]) for form in (amplitude_distance, cepstral_distance)))
