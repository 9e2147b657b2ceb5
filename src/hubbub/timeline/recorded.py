"""The timeline of a recording, a few minutes at a time.

In each chunk: embed a sliding window; cut where the voice changes; group the segments, with each other and with the
voices of earlier chunks; then let each tenth of a second choose among those voices, at a cost for every switch.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from hubbub.audio import Recording
from hubbub.base.parallel import in_parallel
from hubbub.base.units import FRAME_RATE, Array
from hubbub.engines.neural.backend import unit
from hubbub.recognition.decision import check_false_accept
from hubbub.recognition.recogniser import Recogniser
from hubbub.speech.mask import Frames, analyse_stream
from hubbub.speech.quality import DEEMPHASIS, Quality
from hubbub.timeline.clusters import Cluster, Clustering
from hubbub.timeline.turns import LEVEL_RATE, Timeline, Turn

# Lengths are in frames.
CHUNK = 180 * FRAME_RATE
WINDOW, HOP, STEP = 120, 40, 10
LEAST_SPEECH = 25
LONGEST_SEGMENT = 500
LONGEST_PAUSE = 110  # within a stretch of talk
BREAK = 30
MARGIN = 10  # around a stretch of talk
SWITCH_COST = 1.0  # in cosine times steps; less where nobody speaks
FAINT, UNCLEAR = 0.03, 0.8  # of the usual level and clarity: an unclear sound that is faint or brief is no turn
NOBODY = 0.4  # of the usual cosine: a sound that is less like every voice is left unlabelled
MINOR_SECONDS, DISTINCT_ODDS = 3.0, -3.0  # a voice with less speech must be this unlike the others to count


@dataclass(frozen=True, eq=False)
class _Talk:
    """Speech with no long pause in it."""

    first: int
    frames: Frames
    centres: Array  # of the windows
    embeddings: Array


def diarise(recording: Recording, recogniser: Recogniser, false_accept: float) -> Timeline:
    check_false_accept(false_accept)
    clustering = Clustering(recogniser, false_accept)
    spans: list[tuple[int, int, Cluster]] = []
    levels, origin = [], 0
    for chunk in _chunks(analyse_stream(recording.blocks())):
        spans += [
            (origin + start, origin + end, cluster) for start, end, cluster in _label(_foreground(chunk), clustering)
        ]
        peaks = np.maximum(chunk.samples.max(1), -chunk.samples.min(1))
        levels.append(np.maximum.reduceat(peaks, np.arange(0, len(peaks), FRAME_RATE // LEVEL_RATE)))
        origin += len(chunk)
    return Timeline(recording, origin / FRAME_RATE, _turns(spans, clustering), np.concatenate([np.zeros(0), *levels]))


def _chunks(stream: Iterable[Frames]) -> Iterator[Frames]:
    held: list[Frames] = []
    for window in stream:
        held.append(window)
        if sum(map(len, held)) >= CHUNK + 10 * FRAME_RATE:  # the last chunk is never a scrap
            joined, held = Frames.join(held[:-2]), held[-2:]
            yield joined
    if len(last := Frames.join(held)):
        yield last


def _label(chunk: Frames, clustering: Clustering) -> list[tuple[int, int, Cluster]]:
    talks = [talk for first, end in _stretches(chunk) if (talk := _embed_windows(first, chunk[first:end], clustering))]
    segments = [talk.frames[start:end] for talk in talks for start, end in pairwise(_cuts(talk))]
    known = list(clustering.clusters)
    clustering.admit(map(clustering.candidate, in_parallel(clustering.hear, filter(_has_speech, segments))))
    _dismiss_minor(clustering, known)
    if not (clustering.clusters and talks):
        return []
    voices = unit(np.array([cluster.sample.embedding for cluster in clustering.clusters]))
    floor = NOBODY * np.median(np.concatenate([(talk.embeddings @ voices.T).max(1) for talk in talks]))
    return [
        (talk.first + start, talk.first + end, clustering.clusters[index])
        for talk in talks
        for start, end, index in _choose(talk, voices, floor)
        if index < len(voices)
    ]


def _has_speech(frames: Frames) -> bool:
    return frames.speaking.sum() >= LEAST_SPEECH and not _drowned(frames)


def _drowned(frames: Frames) -> bool:
    return Quality.of(frames[frames.near_speech()]).drowned


def _foreground(chunk: Frames) -> Frames:
    """Without what the mask takes for speech in babble, in rustling, or from the next room."""
    speaking = chunk.speaking.copy()
    for first in range(0, len(chunk), 4 * FRAME_RATE):
        if _drowned(chunk[first : first + 4 * FRAME_RATE]):
            speaking[first : first + 4 * FRAME_RATE] = False
    if speaking.any():
        levels, shares = np.einsum("tb,tb,b->t", chunk.power, chunk.share, DEEMPHASIS), chunk.share.mean(1)
        loud, clear = np.quantile(levels[speaking], 0.9), np.quantile(shares[speaking], 0.9)
        for run in _runs(speaking, gap=10):
            slight = len(run) < LEAST_SPEECH or np.quantile(levels[run], 0.9) < loud * FAINT
            if slight and np.quantile(shares[run], 0.9) < clear * UNCLEAR:
                speaking[run] = False
    return replace(chunk, speaking=speaking)


def _runs(speaking: Array, gap: int) -> list[Array]:
    spoken = np.flatnonzero(speaking)
    return np.split(spoken, np.flatnonzero(np.diff(spoken) > gap) + 1)


def _stretches(chunk: Frames) -> Iterator[tuple[int, int]]:
    for run in _runs(chunk.speaking, LONGEST_PAUSE):
        if len(run) >= LEAST_SPEECH:
            yield max(0, int(run[0]) - MARGIN), min(len(chunk), int(run[-1]) + 1 + MARGIN)


def _embed_windows(first: int, frames: Frames, clustering: Clustering) -> _Talk | None:
    starts = np.linspace(0, max(0, len(frames) - WINDOW), max(1, round((len(frames) - WINDOW) / HOP) + 1)).astype(int)
    # A window stops at a pause, which is where speakers most often change.
    breaks = np.array([0, *(run[0] - BREAK // 2 for run in _runs(frames.speaking, BREAK)[1:]), len(frames)])
    after = np.searchsorted(breaks, starts + WINDOW // 2, "right").clip(1, len(breaks) - 1)
    firsts, ends = np.maximum(starts, breaks[after - 1]), np.minimum(starts + WINDOW, breaks[after])
    windows = {(first, end): frames[first:end] for first, end in zip(firsts, ends, strict=True)}
    windows = {span: window for span, window in windows.items() if window.speaking.sum() >= LEAST_SPEECH}
    if not windows:
        return None
    rows = in_parallel(lambda window: clustering.separator.describe(window[window.near_speech()]), windows.values())
    centres = np.array([start + np.flatnonzero(window.speaking).mean() for (start, _), window in windows.items()])
    return _Talk(first, frames, np.maximum.accumulate(centres), unit(np.concatenate(list(rows))))


def _cuts(talk: _Talk) -> list[int]:
    """Wherever the windows on either side are least alike. Too many cuts do little harm."""
    reach = WINDOW // HOP
    alike = (
        np.einsum("id,id->i", talk.embeddings[:-reach], talk.embeddings[reach:]) if len(talk.centres) > reach else []
    )
    cuts = [0, len(talk.frames)]
    for index in np.argsort(alike):
        place = int(talk.centres[index] + talk.centres[index + reach]) // 2
        before, after = max(cut for cut in cuts if cut <= place), min(cut for cut in cuts if cut > place)
        dips = alike[index] <= np.min(alike[max(0, index - 2) : index + 3])
        if min(place - before, after - place) >= 2 * HOP and (dips or after - before > LONGEST_SEGMENT):
            cuts.append(place)
    return sorted(cuts)


def _dismiss_minor(clustering: Clustering, known: Sequence[Cluster]) -> None:
    """A segment that straddles a change of speaker, or holds a cough, looks like a new voice with little to say."""
    for cluster in sorted(clustering.clusters, key=lambda cluster: cluster.sample.quality.speech_seconds):
        seconds = cluster.sample.quality.speech_seconds
        if seconds < MINOR_SECONDS and not cluster.name and cluster not in known:
            odds = clustering.affinities(cluster, [other for other in clustering.clusters if other is not cluster])
            if len(odds) and (seconds < 1 or odds.max() > DISTINCT_ODDS):
                clustering.clusters.remove(cluster)


def _choose(talk: _Talk, voices: Array, floor: float) -> Iterator[tuple[int, int, int]]:
    """The best path through the voices, by Viterbi's algorithm, as (start, end, voice). One more is nobody's."""
    starts = np.arange(0, len(talk.frames), STEP)
    spoken = np.add.reduceat(talk.frames.speaking.astype(float), starts) / STEP
    cosines = np.vstack([voices @ talk.embeddings.T, np.full(len(talk.centres), floor)])
    gains = np.array([np.interp(starts + STEP / 2, talk.centres, row) for row in cosines]).T * (0.2 + spoken)[:, None]
    totals, leaders, stayed = np.zeros(len(cosines)), [], []
    for gain, cost in zip(gains, SWITCH_COST * (0.6 + 0.4 * spoken), strict=True):
        leaders.append(leader := totals.argmax())
        stayed.append(totals >= totals[leader] - cost)
        totals = np.maximum(totals, totals[leader] - cost) + gain
    path = [int(totals.argmax())]
    for leader, stays in zip(leaders[:0:-1], stayed[:0:-1], strict=True):
        path.append(path[-1] if stays[path[-1]] else int(leader))
    position = 0
    for voice, run in groupby(reversed(path)):
        start, position = position, min(len(talk.frames), position + STEP * len(list(run)))
        yield start, position, voice


def _turns(spans: Sequence[tuple[int, int, Cluster]], clustering: Clustering) -> list[Turn]:
    turns: list[Turn] = []
    for start, end, cluster in spans:
        first = start / FRAME_RATE
        if (
            turns
            and turns[-1].speaker == clustering.label(cluster)
            and first - turns[-1].end <= LONGEST_PAUSE / FRAME_RATE
        ):
            first = turns.pop().start
        turns.append(clustering.turn(cluster, first, end / FRAME_RATE))
    return turns
