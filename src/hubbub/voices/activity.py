"""When each voice is active, once the voices are known.

A small network sets each voice against the others at every step. It reads the segmenter, the mask, the levels, and
how much the segment there sounds like that voice. So it can follow overlap, and leave out babble or a faint echo.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hubbub.base.units import Array
from hubbub.engines.neural.backend import unit
from hubbub.voices.grouping import CLARITY, LEVEL, LONG_SECONDS, NO_VOICE, SEGMENTED, SEGMENTS, Clusters, SameVoice
from hubbub.voices.segments import NO_SEGMENT, Chunk
from hubbub.voices.steps import STEP_RATE, smoothed
from hubbub.voices.turns import Activity

MEMBER = 0  # the feature that tells whether a step's segment was grouped with the voice


def activity_features(
    chunks: Sequence[Chunk], voices: Clusters, same_voice: SameVoice
) -> Iterator[tuple[Array, Array]]:
    """For each chunk, the rows of the voices heard in it, and their features as [voices, features, steps]."""
    counts = [len(chunk.overlapped) for chunk in chunks]
    labels, redundancy = np.full(sum(counts), NO_VOICE), voices.redundancy(same_voice)
    for row, members in enumerate(voices.members):
        labels[members] = row
    for chunk, own in zip(chunks, np.split(labels, np.cumsum(counts)[:-1]), strict=True):
        rows = np.flatnonzero(voices.channels == chunk.channel) if len(own) else np.zeros(0, int)
        if len(rows):
            loudest_db = voices.mean(LEVEL)[rows].max()
            rows = rows[np.isin(rows, own)] if np.isin(rows, own).any() else rows
            yield rows, chunk_features(chunk, voices[rows], rows[:, None] == own, redundancy[rows], loudest_db)
        else:
            yield rows, np.zeros((0, 0, len(chunk.segment)), np.float32)


def chunk_features(chunk: Chunk, voices: Clusters, is_member: Array, redundancy: Array, loudest_db: float) -> Array:
    """`is_member` is [voices, segments]. Levels count against that of the loudest voice."""
    segmentation, covered = chunk.segmentation, chunk.segment != NO_SEGMENT

    def at_steps(values: Array) -> Array:
        return values[..., chunk.segment] * covered

    cosines, member = _cosines(chunk, voices, is_member), at_steps(is_member.astype(np.float32))
    voice_db = voices.mean(LEVEL)[:, None]
    features: list[Any] = [
        member,
        *(segmentation.masked, segmentation.speech, segmentation.overlap, segmentation.changes),
        *(_log_odds(segmentation.speech), _log_odds(segmentation.overlap), bool(segmentation.windows)),
        *(chunk.clarity, _scaled(chunk.level_db - loudest_db), _scaled(chunk.noise_db - loudest_db)),
        *(covered, at_steps(chunk.seconds), at_steps(chunk.overlapped)),
        *(at_steps(cosines), at_steps(cosines - cosines.max(0)), _by_segmenter(chunk, member)),
        *(np.array([smoothed(row, seconds * STEP_RATE) for row in member]) for seconds in (2, 8)),
        *(_scaled(chunk.level_db - voice_db), _scaled(voice_db - loudest_db)),
        *(redundancy[:, None], _log_odds(redundancy.clip(max=1))[:, None]),
        *(values[:, None] for values in (voices.coherence(), voices.mean(CLARITY), voices.mean(SEGMENTED))),
        *(np.log(np.minimum(voices.seconds, LONG_SECONDS))[:, None], 1 / voices.totals[:, SEGMENTS, None]),
    ]
    return np.stack([np.broadcast_to(values, member.shape) for values in features], 1, dtype=np.float32)


def with_every_voice(activity: Activity, features: Array) -> Activity:
    """For a user who knows how many people speak: a voice that the network would drop keeps its own segments."""
    is_member = features[:, MEMBER] > 0
    dropped = (is_member & (activity.turns > 0)).sum(1) < is_member.sum(1) / 2
    kept = is_member & dropped[:, None]
    return Activity(*(np.where(kept, 1, np.where(kept.any(0), -1, odds)) for odds in activity))


def _cosines(chunk: Chunk, voices: Clusters, is_member: Array) -> Array:
    """[voices, segments]. A segment is left out of its own voice, unless it is all of it."""
    cosines = unit(voices.embeddings) @ chunk.embeddings.T
    rows, segments = np.nonzero(is_member & (voices.totals[:, SEGMENTS, None] > 1))
    rest = voices.embeddings[rows] - chunk.seconds[segments, None] * chunk.embeddings[segments]
    cosines[rows, segments] = np.einsum("sd,sd->s", unit(rest), chunk.embeddings[segments])
    return cosines


def _by_segmenter(chunk: Chunk, member: Array) -> Array:
    """Each voice's activity, if each window's speakers are those voices whose segments they cover."""
    activities = []
    for window in chunk.segmentation.windows:
        steps = member[:, window.steps] @ window.classes[:, 1:4]
        activities.append(steps / (steps.sum(0) + 2) @ window.activity.T)
    return np.array([chunk.segmentation.averaged([own[row] for own in activities]) for row in range(len(member))])


def _log_odds(probabilities: Array) -> Array:
    return np.log((probabilities + 1e-3) / (1 + 1e-3 - probabilities)) / 4


def _scaled(levels_db: Array) -> Array:
    return np.clip(levels_db, -50, 20) / 20
