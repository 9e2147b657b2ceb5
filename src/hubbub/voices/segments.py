"""Cutting a few minutes of audio into short segments of one speaker each, and embedding them."""

from dataclasses import dataclass

import numpy as np

from hubbub.base.parallel import in_parallel
from hubbub.base.units import Array
from hubbub.engines.neural.engine import NeuralEngine
from hubbub.features import kaldi
from hubbub.speech.mask import Frames
from hubbub.speech.quality import DEEMPHASIS
from hubbub.voices.segmenters import Segmentation
from hubbub.voices.steps import STEP_RATE, frames_of, per_step, runs

# Lengths are in steps.
SHORTEST = 7
LONGEST = 50
LONGEST_BLIND, CONTEXT = 15, 8  # where changes are not heard, segments are shorter and borrow from their neighbours
PAUSE = 5
CHANGE = 0.25  # the share of the windows that must hear a change of speaker
NO_SEGMENT = -1
CEPSTRA = 36
COSINES = np.cos(np.outer(np.arange(kaldi.BANDS) + 0.5, np.arange(1, CEPSTRA + 1)) * np.pi / kaldi.BANDS) / kaldi.BANDS


@dataclass(frozen=True, eq=False)
class Chunk:
    """All that grouping needs of a few minutes of audio. It holds no samples, and is small enough to keep."""

    segmentation: Segmentation
    level_db: Array  # [steps], of the speech
    noise_db: Array  # [steps]
    clarity: Array  # [steps]
    segment: Array  # [steps]: the row of `embeddings` that each step belongs to, or NO_SEGMENT
    embeddings: Array  # [segments, size]
    spectra: Array  # [segments, CEPSTRA]: the shape of the mean spectrum, which tells of a seat or a microphone too
    overlapped: Array  # [segments], bool
    channel: int = 0  # 0 for all channels together

    @staticmethod
    def of(frames: Frames, segmentation: Segmentation, separator: NeuralEngine, channel: int = 0) -> "Chunk":
        speech = per_step(np.einsum("tb,tb,b->t", frames.power, frames.share, DEEMPHASIS))
        noise = per_step(frames.power @ DEEMPHASIS) - speech
        cuts = _cut_at_changes(segmentation) if segmentation.windows else _cut_blindly(segmentation)
        segment = np.full(len(speech), NO_SEGMENT)
        for row, (own, _) in enumerate(cuts):
            segment[own] = row
        embeddings = np.array(list(in_parallel(lambda cut: separator.embed(frames[frames_of(cut[1])]), cuts)))
        overlapped = np.array([segmentation.talkers[own[0]] == 2 for own, _ in cuts], bool)
        level_db, noise_db = [10 * np.log10(np.maximum(power, 1e-20)) for power in (speech, noise)]
        clarity = per_step(frames.share.mean(1))
        spectra = np.array([_spectrum(frames, frames_of(own)) for own, _ in cuts]).reshape(-1, CEPSTRA)
        return Chunk(segmentation, level_db, noise_db, clarity, segment, embeddings, spectra, overlapped, channel)

    def sums(self, values: Array, steps: slice = slice(None)) -> Array:
        """For each segment, the integral in seconds of the values at its steps."""
        return np.bincount(self.segment[steps] + 1, values, len(self.overlapped) + 1)[1:] / STEP_RATE

    @property
    def seconds(self) -> Array:
        """Of each segment."""
        return self.sums(np.ones(len(self.segment)))

    def mean_db(self, levels_db: Array) -> Array:
        """For each segment, the level of its mean power."""
        return 10 * np.log10(self.sums(10 ** (levels_db.astype(float) / 10)) / self.seconds)


def _spectrum(frames: Frames, rows: Array) -> Array:
    """The cube root keeps the loudest frames from deciding alone."""
    mean = np.cbrt(frames.power[rows] * frames.share[rows]).mean(0)
    return 3 * np.log(mean + 0.02 * mean.mean() + 1e-20) @ COSINES


def _cut_at_changes(segmentation: Segmentation) -> list[tuple[Array, Array]]:
    """Each segment's own steps, and those to embed."""
    alone = np.flatnonzero(segmentation.talkers == 1)
    starts_afresh = (segmentation.changes[alone] > CHANGE) | (np.diff(alone, prepend=alone[:1]) > PAUSE)
    stretches = np.split(alone, np.flatnonzero(starts_afresh))
    stretches += [np.arange(first, end) for first, end in runs(segmentation.talkers == 2)]
    return [(own, own) for stretch in stretches for own in _parts(stretch, LONGEST)]


def _cut_blindly(segmentation: Segmentation) -> list[tuple[Array, Array]]:
    spoken = np.flatnonzero(segmentation.talkers)
    return [
        (own, stretch[(stretch >= own[0] - CONTEXT) & (stretch <= own[-1] + CONTEXT)])
        for stretch in np.split(spoken, np.flatnonzero(np.diff(spoken) > PAUSE) + 1)
        for own in _parts(stretch, LONGEST_BLIND)
    ]


def _parts(stretch: Array, longest: int) -> list[Array]:
    return np.array_split(stretch, -(-len(stretch) // longest)) if len(stretch) >= SHORTEST else []
