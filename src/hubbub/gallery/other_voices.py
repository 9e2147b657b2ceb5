"""Noticing, before anything is saved, that a clip is clearly not of the speaker that it is given for.

The same person in another room, on the telephone or on another day is often `unknown`, and those are the clips that a
gallery gains most from. So the evidence must speak against the clip; a lack of evidence for it is not enough.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hubbub.engines import Engine, separator_for
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance
from hubbub.gallery.clips import PreparedClip, utterance_of_stored
from hubbub.gallery.store import StoredRecording
from hubbub.recognition.analysis import ALIKE
from hubbub.recognition.decision import shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import WIDE, Description, describe_utterance, train_voiceprints

LEAST_TO_JUDGE = 1.0  # seconds of speech, on each side
MOST_COMPARED = 8  # recordings of a speaker, where their audio must be analysed again
DIFFERENT = 0.1  # the confidence under which a clip is someone else's


class KnownVoice(NamedTuple):
    """An enrolled speaker."""

    name: str
    recordings: list[StoredRecording]
    descriptions: list[Description]  # by the gallery's engine


def unlike_each_other(engine: Engine, clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    """Those of a new speaker's clips that are clearly not of the voice that has most of their speech."""
    if len(clips := _long_enough(clips)) < 2:
        return []
    separator = separator_for(engine)
    utterances = _as_described_by(separator, engine, clips)
    described = {clip: describe_utterance(utterance, separator) for clip, utterance in utterances.items()}
    sums = np.array([bands[0].rows.sum(0) for bands in described.values()])  # each as long as its seconds of speech
    typical = clips[np.argmax(unit(sums) @ sums.sum(0))]
    del utterances[typical]
    confidences = _confidences(separator, described[typical], utterances)
    return [clip for clip, confidence in confidences.items() if confidence < DIFFERENT]


def unlike_the_enrolled(
    engine: Engine,
    clips: Sequence[PreparedClip],
    known: KnownVoice,
    fits_another: Callable[[Utterance], bool] = lambda _: False,
) -> list[PreparedClip]:
    """Those of the clips that are new to a speaker, and clearly not of their voice.

    A doubtful clip counts too if it `fits_another` speaker, as the voices of one household may be alike.
    """
    digests = {recording.digest for recording in known.recordings}
    if not (clips := [clip for clip in _long_enough(clips) if clip.flac.digest not in digests]):
        return []
    separator, described = separator_for(engine), known.descriptions
    if separator is not engine or not described:
        earlier = [utterance_of_stored(recording, separator) for recording in known.recordings[:MOST_COMPARED]]
        described = [band for utterance in earlier for band in describe_utterance(utterance, separator)]
    if sum(item.profile.seconds for item in described if item.band == WIDE) < LEAST_TO_JUDGE:
        return []
    confidences = _confidences(separator, described, _as_described_by(separator, engine, clips))
    return [
        clip
        for clip, confidence in confidences.items()
        if confidence < DIFFERENT or (confidence < ALIKE and fits_another(clip.utterance))
    ]


def holds_most(some: Sequence[PreparedClip], clips: Sequence[PreparedClip]) -> bool:
    """Whether some of the clips hold most of the speech that can be judged."""
    return 2 * sum(clip.speech_seconds for clip in some) > sum(clip.speech_seconds for clip in _long_enough(clips))


def _confidences(
    separator: Engine, known: Sequence[Description], utterances: dict[PreparedClip, Utterance]
) -> dict[PreparedClip, float]:
    """That each clip is of the known voice. Those that plainly are can vouch for others from the same room or line."""
    confidences = _verified(separator, known, utterances)
    alike = [utterance for clip, utterance in utterances.items() if confidences[clip] >= ALIKE]
    doubtful = {clip: utterance for clip, utterance in utterances.items() if confidences[clip] < ALIKE}
    if not (alike and doubtful):
        return confidences
    vouching = [band for utterance in alike for band in describe_utterance(utterance, separator)]
    return confidences | _verified(separator, [*known, *vouching], doubtful)


def _verified(
    separator: Engine, known: Sequence[Description], utterances: dict[PreparedClip, Utterance]
) -> dict[PreparedClip, float]:
    """By the shipped calibration and against this voice alone, so that the lab and every gallery judge alike."""
    recogniser = Recogniser.of(separator, shipped(separator.family), {"": train_voiceprints(separator, known)})
    return {clip: recogniser.verify(0, utterance).confidence or 0 for clip, utterance in utterances.items()}


def _long_enough(clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    return [clip for clip in clips if clip.speech_seconds >= LEAST_TO_JUDGE]


def _as_described_by(separator: Engine, engine: Engine, clips: Sequence[PreparedClip]) -> dict[PreparedClip, Utterance]:
    return {clip: clip.utterance if separator is engine else utterance_of_stored(clip, separator) for clip in clips}
