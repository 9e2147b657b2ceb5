"""Who is speaking in audio that is still arriving.

The last few seconds are segmented and grouped afresh at each update, as a recording's chunk would be, together with
one cluster for each voice that was heard before them.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from hubbub.base.units import Array
from hubbub.engines.neural.engine import NeuralEngine
from hubbub.features import kaldi
from hubbub.speech.mask import OVERLAP, WINDOW_FRAMES, Frames, analyse
from hubbub.voices.activity import chunk_features
from hubbub.voices.diarisation import ANY_NUMBER
from hubbub.voices.grouping import LEVEL, SAME_ODDS, Clusters
from hubbub.voices.models import VoiceModels
from hubbub.voices.segmenters import best_segmenter
from hubbub.voices.segments import Chunk
from hubbub.voices.steps import STEP, STEP_RATE
from hubbub.voices.turns import Activity

# Lengths are in steps.
LEAST_CONTEXT, MOST_CONTEXT = 4 * STEP_RATE, 8 * STEP_RATE
REVISED = 2 * STEP_RATE  # the mask's newest frames, which it judges again when it has heard what follows
LEAST_SECONDS = 0.5  # of a new voice


@dataclass(frozen=True, eq=False)
class Update:
    """The last few seconds. A voice keeps its number from one update to the next."""

    first: int  # the step at which the frames begin
    frames: Frames
    voices: list[int]
    activity: Activity
    expiring: int  # so many steps at the start are in no later update
    merged: dict[int, int]  # voices that have turned out to be others

    @property
    def end(self) -> int:
        return self.first + self.activity.turns.shape[1]


class Tracker:
    def __init__(self, separator: NeuralEngine) -> None:
        self._segmenter = best_segmenter()
        self._samples = np.zeros(OVERLAP, np.float32)
        self._frames, self._first = analyse(self._samples), 0
        self._numbers = count(-1, -1)
        self.start_afresh(separator)

    def start_afresh(self, separator: NeuralEngine) -> None:
        """Forget every voice, as the embeddings of two separators cannot be compared."""
        self._separator, self._models = separator, VoiceModels.of(separator.family)
        self._earlier: Clusters | None = None  # each has one member, its voice's number, which is negative
        self._last: Update | None = None

    def update(self, samples: Array) -> Update:
        """The samples must be a whole number of steps, and no more than two seconds."""
        frames = self._extend(samples)
        chunk = Chunk.of(frames, self._segmenter(frames), self._separator)
        parts = Clusters.of(chunk) + self._earlier if self._earlier else Clusters.of(chunk)
        clusters = parts.joined(self._models.same_voice, SAME_ODDS, ANY_NUMBER)
        is_heard = np.array([max(members) >= 0 for members in clusters.members], bool)
        is_heard |= chunk.overlapped.any()  # anyone may be the second talker
        clusters = clusters[np.flatnonzero(is_heard & (clusters.seconds >= LEAST_SECONDS))]
        activity = self._activity(chunk, clusters)
        voices = self._numbered(clusters, activity.turns)
        steps = len(chunk.segment)
        expiring = steps - LEAST_CONTEXT if steps >= MOST_CONTEXT else 0
        merged = (
            self._remember(parts, dict(zip(voices, clusters.members, strict=True)), chunk, expiring) if expiring else {}
        )
        self._last = Update(self._first, frames, voices, activity, expiring, merged)
        self._frames, self._first = frames[STEP * expiring :], self._first + expiring
        return self._last

    def forget(self, voice: int) -> None:
        if self._earlier:
            self._earlier = self._earlier[np.flatnonzero([own != [voice] for own in self._earlier.members])]

    def _extend(self, samples: Array) -> Frames:
        self._samples = np.concatenate([self._samples, samples])[-WINDOW_FRAMES * kaldi.HOP - OVERLAP :]
        newest = analyse(self._samples)[-STEP * REVISED :]
        return Frames.join([self._frames[: len(self._frames) + len(samples) // kaldi.HOP - len(newest)], newest])

    def _activity(self, chunk: Chunk, clusters: Clusters) -> Activity:
        if not clusters:
            return Activity(*np.zeros((2, 0, len(chunk.segment))))
        is_member = np.array([np.isin(np.arange(len(chunk.overlapped)), members) for members in clusters.members])
        redundancy, loudest_db = clusters.redundancy(self._models.same_voice), clusters.mean(LEVEL).max()
        return self._models.activity_of(chunk_features(chunk, clusters, is_member, redundancy, loudest_db))

    def _numbered(self, clusters: Clusters, odds: Array) -> list[int]:
        """A cluster is the oldest earlier voice in it; or else whoever had most of its time in the last update."""
        voices = [max((number for number in members if number < 0), default=0) for members in clusters.members]
        taken = {number for members in (self._earlier.members if self._earlier else []) for number in members}
        for row in np.argsort(-clusters.seconds):
            if not voices[row]:
                voices[row] = self._continued(odds[row] > 0, taken.union(voices)) or next(self._numbers)
        return voices

    def _continued(self, active: Array, taken: set[int]) -> int | None:
        last = self._last
        if last is None or not last.voices:
            return None
        before = last.activity.turns[:, last.expiring :] > 0
        shared = (before & active[: before.shape[1]]).sum(1) * [voice not in taken for voice in last.voices]
        return last.voices[shared.argmax()] if shared.max() else None

    def _remember(self, parts: Clusters, voices: dict[int, list[int]], chunk: Chunk, expiring: int) -> dict[int, int]:
        """Add the expiring segments to their voices' clusters. Returns the earlier voices that are now others."""
        is_expiring = 2 * chunk.sums(np.arange(len(chunk.segment)) < expiring) > chunk.seconds
        voice_of = {member: voice for voice, members in voices.items() for member in members}
        owners = {}
        for row, (member,) in enumerate(parts.members):
            if member < 0 or (is_expiring[member] and member in voice_of):
                owners[row] = voice_of.get(member, member)
        self._earlier = parts.pooled(owners) if owners else None
        return {member: voice for member, voice in voice_of.items() if member < 0 and member != voice}
