"""Noticing, before anything is saved, that a clip is clearly not of the speaker that it is given for.

The same person in another room, on the telephone or on another day is often `unknown`, and those are the clips that a
gallery gains most from. So the evidence must speak against the clip; a lack of evidence for it is not enough.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from hubbub.audio import Audio
from hubbub.engines import Engine, separator_for
from hubbub.engines.neural.backend import unit
from hubbub.gallery.clips import PreparedClip, prepare_stored, speech_of_stored
from hubbub.gallery.flac import Spool
from hubbub.recognition.decision import shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Description, describe_clip, train_voiceprints

LEAST_TO_JUDGE = 1.5  # seconds of speech, on each side
MOST_COMPARED = 8  # recordings of a speaker, where their audio must be analysed again
DIFFERENT = 0.02  # the confidence under which a clip is someone else's


class KnownVoice:
    """One speaker's clips, as described by an engine that can tell two voices apart."""

    def __init__(self, separator: Engine, clips: Sequence[Sequence[Description]]) -> None:
        voiceprints = train_voiceprints(separator, list(chain.from_iterable(clips)))
        self._recogniser = Recogniser.of(separator, shipped(separator.family), {"": voiceprints})
        self._seconds = sum(bands[0].profile.seconds for bands in clips)

    def confidence(self, clip: PreparedClip) -> float | None:
        """That the clip is of this voice; None if either has too little speech to tell."""
        if min(self._seconds, clip.utterance.quality.speech_seconds) < LEAST_TO_JUDGE:
            return None
        return self._recogniser.verify(0, clip.utterance).confidence

    def differs(self, clip: PreparedClip) -> bool:
        confidence = self.confidence(clip)
        return confidence is not None and confidence < DIFFERENT


def unlike_each_other(engine: Engine, clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    """Those of a new speaker's clips that are clearly not of the voice that most of them hold."""
    clips = _long_enough(clips)
    if len(clips) < 2:
        return []
    separator = separator_for(engine)
    judged = _described_by(separator, engine, clips)
    sums = np.array([clip.descriptions[0].rows.sum(0) for clip in judged])  # as long as their seconds of speech
    typical = judged[int(np.argmax(unit(sums) @ sums.sum(0)))]
    first_guess = KnownVoice(separator, [typical.descriptions])
    alike = {clip for clip in judged if clip is typical or not first_guess.differs(clip)}
    voice = KnownVoice(separator, [clip.descriptions for clip in judged if clip in alike])
    return [clip for clip, own in zip(clips, judged, strict=True) if own not in alike and voice.differs(own)]


def unlike_the_enrolled(
    engine: Engine, clips: Sequence[PreparedClip], recordings: Sequence[Audio], described: Sequence[list[Description]]
) -> list[PreparedClip]:
    """Those of the clips that are clearly not of the voice in a speaker's recordings, `described` by the engine."""
    clips = _long_enough(clips)
    if not clips:
        return []
    separator = separator_for(engine)
    if separator is not engine or not described:
        described = [describe_clip(speech_of_stored(audio), separator) for audio in recordings[:MOST_COMPARED]]
    voice = KnownVoice(separator, described)
    judged = _described_by(separator, engine, clips)
    return [clip for clip, own in zip(clips, judged, strict=True) if voice.differs(own)]


def holds_most(some: Sequence[PreparedClip], clips: Sequence[PreparedClip]) -> bool:
    """Whether some of the clips hold most of the speech that can be judged."""
    return 2 * _speech_seconds(some) > _speech_seconds(_long_enough(clips))


def _speech_seconds(clips: Sequence[PreparedClip]) -> float:
    return sum(clip.utterance.quality.speech_seconds for clip in clips)


def _long_enough(clips: Sequence[PreparedClip]) -> list[PreparedClip]:
    return [clip for clip in clips if clip.utterance.quality.speech_seconds >= LEAST_TO_JUDGE]


def _described_by(separator: Engine, engine: Engine, clips: list[PreparedClip]) -> list[PreparedClip]:
    if separator is engine:
        return clips
    spool = Spool()
    return [prepare_stored(separator, clip, "", spool) for clip in clips]
