"""Who spoke when in a recording of any length.

The audio is read a few minutes at a time. Each such chunk is segmented and embedded, and its samples are then dropped.
Once all are read, the segments are grouped into voices, and each voice's activity is decided.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hubbub.audio import Audio, Recording
from hubbub.base.progress import Progress
from hubbub.base.units import FRAME_RATE, Array, Seconds, Span
from hubbub.engines import Engine, separator_for
from hubbub.speech.mask import Frames, analyse_stream
from hubbub.voices.activity import activity_features, with_every_voice
from hubbub.voices.channels import find_sides
from hubbub.voices.describing import described, speech_of_each
from hubbub.voices.diarisation import ANY_NUMBER, LEVEL_RATE, Diarisation, SpeakerCount, Voice, total_seconds
from hubbub.voices.grouping import LEVEL, Clusters, group
from hubbub.voices.models import VoiceModels
from hubbub.voices.segmenters import best_segmenter
from hubbub.voices.segments import Chunk
from hubbub.voices.steps import STEP, STEP_RATE
from hubbub.voices.turns import leading_spans, spans_above, tidied

CHUNK_FRAMES = 120 * FRAME_RATE
LEAST_CHUNK_FRAMES = 15 * FRAME_RATE
LEAST_MASKED = 0.25  # the share of a voice's turns in which the mask must hear speech


def diarise(
    audio: Audio, engine: Engine, *, speakers: SpeakerCount = ANY_NUMBER, on_progress: Progress | None = None
) -> Diarisation:
    """Who spoke when, with each voice described so that it can be named.

    Progress is in seconds, out of 0 where the length is not known beforehand.
    """
    found = separate(audio, engine, speakers=speakers, on_progress=on_progress)
    speeches = speech_of_each(audio, found.voices)
    return replace(found, voices=[described(*pair, engine) for pair in zip(found.voices, speeches, strict=True)])


def separate(
    audio: Audio, engine: Engine, *, speakers: SpeakerCount = ANY_NUMBER, on_progress: Progress | None = None
) -> Diarisation:
    """`diarise` without describing the voices, which saves a second pass over the audio."""
    separator, sides = separator_for(engine), find_sides(audio)
    sides = sides if 1 < len(sides) <= speakers.most else {0: audio}
    total = audio.expected_seconds() if on_progress and isinstance(audio, Recording) else 0
    segmenter, chunks, levels, frames_done = best_segmenter(), [], [], 0
    for channel, side in sides.items():
        peaks = [np.zeros(0)]
        for frames in _in_chunks(analyse_stream(side.blocks())):
            chunks.append(Chunk.of(frames, segmenter(frames), separator, channel))
            peaks.append(_peaks(frames))
            frames_done += len(frames)
            if on_progress:
                done = round(frames_done / FRAME_RATE / len(sides))
                on_progress(done, max(done, round(total)) if total else 0)
        levels.append(np.concatenate(peaks))
    voices = find_voices(chunks, VoiceModels.of(separator.family), speakers)
    return Diarisation(
        frames_done // len(sides) / FRAME_RATE, voices, np.max(levels, 0), _stray_seconds(chunks, voices)
    )


def find_voices(chunks: Sequence[Chunk], models: VoiceModels, speakers: SpeakerCount) -> list[Voice]:
    """The chunks of one channel follow on from each other."""
    if not chunks or not (clusters := group(chunks, models.same_voice, speakers)):
        return []
    turns, alone = _activity(chunks, clusters, models, speakers)
    masked, levels_db, channels = _masked(chunks), clusters.mean(LEVEL).tolist(), clusters.channels.tolist()
    turns = [own if _is_spoken(own, masked[channel]) else [] for own, channel in zip(turns, channels, strict=True)]
    leading = leading_spans(turns)
    voices = [
        Voice(turns[row], leading[row], alone[row], levels_db[row], channels[row] or None)
        for row in range(len(clusters))
        if turns[row]
    ]
    return sorted(voices, key=lambda voice: voice.turns[0])


def _activity(
    chunks: Sequence[Chunk], clusters: Clusters, models: VoiceModels, speakers: SpeakerCount
) -> tuple[list[list[Span]], list[list[Span]]]:
    """Each voice's turns, and the parts of them in which it is alone."""
    turns: list[list[Span]] = [[] for _ in clusters.members]
    alone: list[list[Span]] = [[] for _ in clusters.members]
    positions: Counter[int] = Counter()
    for chunk, (rows, features) in zip(chunks, activity_features(chunks, clusters, models.same_voice), strict=True):
        if len(rows):
            activity = models.activity_of(features)
            if 1 < len(clusters) <= speakers.least:
                activity = with_every_voice(activity, features)
            for row, own, own_alone in zip(rows, *activity, strict=True):
                turns[row] += spans_above(own, positions[chunk.channel])
                alone[row] += spans_above(own_alone, positions[chunk.channel])
        positions[chunk.channel] += len(chunk.segment)
    return list(map(tidied, turns)), [tidied(own, 1 / STEP_RATE) for own in alone]


def _masked(chunks: Sequence[Chunk]) -> dict[int, Array]:
    """For each channel, the share of each step that the mask takes for speech."""
    return {
        channel: np.concatenate([chunk.segmentation.masked for chunk in chunks if chunk.channel == channel])
        for channel in {chunk.channel for chunk in chunks}
    }


def _steps_of(turn: Span) -> slice:
    return slice(round(turn[0] * STEP_RATE), round(turn[1] * STEP_RATE))


def _is_spoken(turns: list[Span], masked: Array) -> bool:
    """Music can fool the segmenter for a long time, but the mask's gate only for moments."""
    return sum(masked[_steps_of(turn)].sum() for turn in turns) / STEP_RATE > LEAST_MASKED * total_seconds(turns)


def _stray_seconds(chunks: Sequence[Chunk], voices: Sequence[Voice]) -> Seconds:
    masked = _masked(chunks)
    for voice in voices:
        for turn in voice.turns:
            masked[voice.channel or 0][_steps_of(turn)] = 0
    return sum(float(own.sum()) for own in masked.values()) / STEP_RATE


def _in_chunks(stream: Iterable[Frames]) -> Iterator[Frames]:
    """The last chunk is never a scrap."""
    held: list[Frames] = []
    for window in stream:
        held.append(window)
        if sum(map(len, held)) >= CHUNK_FRAMES + LEAST_CHUNK_FRAMES:
            joined = Frames.join(held)
            held = [joined[np.arange(CHUNK_FRAMES, len(joined))]]
            yield joined[:CHUNK_FRAMES]
    if len(last := Frames.join(held)) >= STEP:
        yield last


def _peaks(frames: Frames) -> Array:
    peaks = np.maximum(frames.samples.max(1), -frames.samples.min(1))
    return np.maximum.reduceat(peaks, np.arange(0, len(peaks), FRAME_RATE // LEVEL_RATE))
