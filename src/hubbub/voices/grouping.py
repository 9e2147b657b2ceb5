"""Grouping segments into voices, for recordings and live audio alike.

Clusters are joined in pairs, the likeliest first. No threshold on a cosine would do, as length, noise and a shared
microphone all move it. So a small network weighs the cosine against those, and against what the segmenter heard.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hubbub.base.units import Array
from hubbub.voices.diarisation import SpeakerCount
from hubbub.voices.segments import Chunk

SameVoice: TypeAlias = Callable[[Array], Array]
"""From the rows of `Clusters.pair_features` to the log odds that each pair is one voice."""

SAME_ODDS = 0.0
SURE_ODDS = 2.0  # while more audio is to come
LEAST_SECONDS = 0.8  # of a cluster that counts as a voice
MOST_CLUSTERS = 300  # carried from one chunk to the next
LONG_SECONDS = 40  # more speech than this makes a cluster no better known
NO_VOICE = -1

# The columns of `Clusters.totals`. All but the first three are sums weighted by seconds.
SECONDS, SQUARED_SECONDS, SEGMENTS, CLARITY, LEVEL, SNR, MASKED, SEGMENTED, CHANNEL = range(9)
SPECTRUM = slice(9, None)
SCALES = [0, 3, 12, 24]  # the cepstra from each of these on are compared apart: tilt, formants, detail and pitch


@dataclass(eq=False)
class Clusters:
    """Sums over each cluster's segments, one row for each cluster. Joining two adds their rows."""

    members: list[list[int]]  # the segments' numbers
    embeddings: Array  # weighted by seconds
    totals: Array
    links: Array  # [clusters, clusters, 2]: how much speech the segmenter gave to one speaker, and to two

    @staticmethod
    def of(chunk: Chunk, first_number: int = 0) -> "Clusters":
        """One cluster for each segment that has a lone speaker."""
        seconds, level = chunk.seconds, chunk.mean_db(chunk.level_db)
        snr = np.clip(level - chunk.mean_db(chunk.noise_db), -10, 30)
        segmentation = chunk.segmentation
        columns = [
            seconds,
            seconds**2,
            np.ones(len(seconds)),
            chunk.sums(chunk.clarity),
            seconds * level,
            seconds * snr,
        ]
        columns += [chunk.sums(segmentation.masked), chunk.sums(segmentation.speech), seconds * chunk.channel]
        columns.append(seconds[:, None] * chunk.spectra)
        links = np.zeros((len(seconds), len(seconds), 2), np.float32)
        for window in segmentation.windows:
            shares = np.column_stack([chunk.sums(speaker, window.steps) for speaker in window.classes[:, 1:4].T])
            links += np.stack([shares @ shares.T, shares @ (1 - np.eye(3)) @ shares.T], 2)
        members = [[first_number + row] for row in range(len(seconds))]
        embeddings = (chunk.embeddings.T * seconds).T.astype(np.float32)
        return Clusters(members, embeddings, np.column_stack(columns), links)[np.flatnonzero(~chunk.overlapped)]

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, rows: Array) -> "Clusters":
        members = [self.members[row] for row in rows]
        return Clusters(members, self.embeddings[rows], self.totals[rows], self.links[np.ix_(rows, rows)])

    def __add__(self, other: "Clusters") -> "Clusters":
        if not (self and other):
            return self or other
        links = np.pad(self.links, [(0, len(other)), (0, len(other)), (0, 0)])
        links[len(self) :, len(self) :] = other.links
        embeddings, totals = np.vstack([self.embeddings, other.embeddings]), np.vstack([self.totals, other.totals])
        return Clusters(self.members + other.members, embeddings, totals, links)

    @property
    def seconds(self) -> Array:
        return self.totals[:, SECONDS]

    def mean(self, column: int) -> Array:
        return self.totals[:, column] / self.seconds

    @property
    def channels(self) -> Array:
        return np.rint(self.mean(CHANNEL)).astype(int)

    def coherence(self) -> Array:
        """The mean cosine between two of a cluster's segments; 0 where it has only one."""
        squares = self.totals[:, SQUARED_SECONDS]
        products = np.einsum("cd,cd->c", self.embeddings, self.embeddings) - squares
        return np.where(self.totals[:, SEGMENTS] > 1, products / np.maximum(self.seconds**2 - squares, 1e-6), 0)

    def pair_features(self, first: Array, second: Array) -> Array:
        """[pairs, features]. The order within a pair does not matter."""
        swap = self.seconds[first] > self.seconds[second]
        small, large = np.where(swap, second, first), np.where(swap, first, second)
        lengths = np.linalg.norm(self.embeddings, axis=1)
        rows, position = np.unique(first, return_inverse=True)
        products = (self.embeddings[rows] @ self.embeddings.T)[position, second]
        parts = self.totals[:, SEGMENTS]
        own = [np.log(np.minimum(self.seconds, LONG_SECONDS)), np.log(self.seconds / parts), 1 / parts]
        own += [self.coherence(), self.mean(CLARITY), self.mean(SNR) / 20, self.mean(MASKED), self.mean(SEGMENTED)]
        links, spectra = self.links[first, second], self.totals[:, SPECTRUM] / self.seconds[:, None]
        return np.column_stack(
            [
                products / (lengths[first] * lengths[second]),
                products / (self.seconds[first] * self.seconds[second]),
                np.clip(self.mean(LEVEL)[small] - self.mean(LEVEL)[large], -30, 30) / 10,
                np.log(np.add.reduceat(np.square(spectra[first] - spectra[second]), SCALES, 1) + 1e-4),
                np.log1p(np.minimum(links, LONG_SECONDS)),
                (links[:, 0] - links[:, 1]) / (links.sum(1) + 0.1),
                *(values[side] for side in (small, large) for values in own),
            ]
        ).astype(np.float32)

    def odds(self, same_voice: SameVoice, first: Array, second: Array) -> Array:
        """People on different channels are different people."""
        odds = same_voice(self.pair_features(first, second))
        return np.where(self.channels[first] == self.channels[second], odds, -np.inf)

    def redundancy(self, same_voice: SameVoice) -> Array:
        """For each cluster, the sum of the probabilities that it is the same voice as a larger one."""
        larger, smaller = np.nonzero(self.seconds[:, None] > self.seconds)
        odds = self.odds(same_voice, larger, smaller) if len(larger) else np.zeros(0)
        return np.bincount(smaller, 0.5 + 0.5 * np.tanh(odds / 2), len(self))

    def joined(self, same_voice: SameVoice, least_odds: float, speakers: SpeakerCount) -> "Clusters":
        """Join the likeliest pair for as long as it is likely enough, or there are more voices than speakers."""
        if len(self) < 2:
            return self
        clusters, alive = self[np.arange(len(self))], np.ones(len(self), bool)
        odds = np.full((len(self), len(self)), -np.inf)
        first, second = np.triu_indices(len(self), 1)
        odds[first, second] = odds[second, first] = self.odds(same_voice, first, second)
        while pair := _next_pair(odds, alive & (clusters.seconds >= LEAST_SECONDS), alive.sum(), least_odds, speakers):
            kept, gone = pair
            clusters._merge(kept, gone)
            alive[gone], odds[gone], odds[:, gone] = False, -np.inf, -np.inf
            if len(others := np.flatnonzero(alive & (np.arange(len(self)) != kept))):
                odds[kept, others] = odds[others, kept] = clusters.odds(same_voice, np.full(len(others), kept), others)
        return clusters[np.flatnonzero(alive)]

    def largest(self, count: int) -> "Clusters":
        return self[np.sort(np.argsort(-self.seconds, kind="stable")[:count])]

    def pooled(self, owners: dict[int, int]) -> "Clusters":
        """One cluster for each owner of some rows, with that owner as its only member."""
        distinct = sorted(set(owners.values()))
        rows, owns = list(owners), np.equal.outer(distinct, list(owners.values())).astype(np.float32)
        links = np.zeros((len(distinct), len(distinct), 2), np.float32)
        return Clusters([[owner] for owner in distinct], owns @ self.embeddings[rows], owns @ self.totals[rows], links)

    def _merge(self, kept: int, gone: int) -> None:
        self.members[kept] = self.members[kept] + self.members[gone]
        for values in (self.embeddings, self.totals, self.links, self.links.swapaxes(0, 1)):
            values[kept] += values[gone]


def _next_pair(odds: Array, is_voice: Array, alive: int, least_odds: float, speakers: SpeakerCount) -> list[int] | None:
    if alive <= speakers.least:
        return None
    both_voices = np.outer(is_voice, is_voice)
    if is_voice.sum() <= speakers.least:
        odds = np.where(both_voices, -np.inf, odds)
    if odds.max() <= least_odds and is_voice.sum() > speakers.most:
        odds, least_odds = np.where(both_voices, odds, -np.inf), -np.inf
    return sorted(divmod(int(odds.argmax()), len(odds))) if odds.max() > least_odds else None


def group(chunks: Sequence[Chunk], same_voice: SameVoice, speakers: SpeakerCount) -> Clusters:
    """The voices of a recording. Its segments are numbered through all chunks."""
    clusters, number = Clusters.of(chunks[0]), len(chunks[0].overlapped)
    for chunk in chunks[1:]:
        clusters = clusters.joined(same_voice, SURE_ODDS, SpeakerCount(speakers.least)).largest(MOST_CLUSTERS)
        clusters += Clusters.of(chunk, number)
        number += len(chunk.overlapped)
    clusters = clusters.joined(same_voice, SAME_ODDS, speakers)
    voices = int((clusters.seconds >= LEAST_SECONDS).sum())
    return clusters.largest(min(max(voices, speakers.least), speakers.most))
