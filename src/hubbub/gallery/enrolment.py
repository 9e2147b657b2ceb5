"""The rule for what may serve as an enrolment. It needs no gallery, so the lab and the noise report use it too."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from hubbub.audio import Audio
from hubbub.base.parallel import in_parallel
from hubbub.engines import Engine, separator_for
from hubbub.engines.utterance import Utterance
from hubbub.errors import AudioError, InputError
from hubbub.gallery.clips import PreparedClip, prepare_clip
from hubbub.gallery.flac import Spool
from hubbub.gallery.other_voices import unlike_each_other
from hubbub.recognition.voiceprints import Voiceprint, voiceprints_of
from hubbub.speech.pieces import find_speech

Request = tuple[str, Sequence[tuple[Audio, str]]]
"""A name, and recordings with their words."""
Preparer = Callable[[Audio, str, Spool], PreparedClip]


@dataclass(eq=False)
class PreparedEnrolment:
    """One speaker's new clips, and why any of their recordings gave none."""

    name: str
    clips: list[PreparedClip] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)


def prepare(requests: Sequence[Request], preparer: Preparer) -> list[PreparedEnrolment]:
    """The slow work on each recording, on every core. It needs no lock on a gallery."""
    spool = Spool()

    def attempt(job: tuple[PreparedEnrolment, Audio, str]) -> PreparedClip | AudioError:
        _, audio, word = job
        try:
            return preparer(audio, word, spool)
        except AudioError as error:
            return type(error)(error.cause, error.remedy)  # without its traceback, which holds the audio

    enrolments = [PreparedEnrolment(name) for name, _ in requests]
    jobs = [(own, *item) for own, (_, items) in zip(enrolments, requests, strict=True) for item in items]
    for (enrolment, _, _), outcome in zip(jobs, in_parallel(attempt, jobs), strict=True):
        if isinstance(outcome, PreparedClip):
            enrolment.clips.append(outcome)
        else:
            enrolment.errors.append(outcome)
    return enrolments


class Enrolled(NamedTuple):
    voiceprints: list[Voiceprint]
    kept: list[int]
    """The positions of the recordings that were not refused."""


def voiceprints_for(engine: Engine, recordings: Iterable[tuple[Audio, str]]) -> list[Voiceprint]:
    """What a gallery would make of one speaker's recordings, each with its word. Those it refuses are passed over."""
    return voiceprints_for_each([engine], recordings)[0].voiceprints


def voiceprints_for_each(engines: Sequence[Engine], recordings: Iterable[tuple[Audio, str]]) -> list[Enrolled]:
    """The same for several engines. Those that have the same separator share the work of choosing the audio."""
    recordings, enrolled, groups = list(recordings), {}, defaultdict(list)
    for engine in engines:
        groups[separator_for(engine)].append(engine)
    for group in groups.values():
        first, *others = sorted(group, key=lambda engine: engine.least_seconds)
        clips = _accepted(first, recordings)
        enrolled[first] = _enrolled(first, clips)
        speeches = {position: find_speech(clip.blocks()) for position, clip in clips.items()} if others else {}
        for engine in others:
            again = {n: replace(clips[n], utterance=Utterance.of(speech, engine)) for n, speech in speeches.items()}
            enrolled[engine] = _enrolled(engine, again)
    return [enrolled[engine] for engine in engines]


def _accepted(engine: Engine, recordings: Sequence[tuple[Audio, str]]) -> dict[int, PreparedClip]:
    """By their positions."""
    singly = prepare([("", [recording]) for recording in recordings], partial(prepare_clip, engine))
    clips = {position: clip for position, enrolment in enumerate(singly) for clip in enrolment.clips}
    others = unlike_each_other(engine, list(clips.values()))
    return {position: clip for position, clip in clips.items() if clip not in others}


def _enrolled(engine: Engine, clips: dict[int, PreparedClip]) -> Enrolled:
    """A recording that is given twice counts once."""
    kept = [position for position, clip in clips.items() if clip.utterance.description is not None]
    distinct: dict[str, PreparedClip] = {}
    for position in kept:
        distinct.setdefault(clips[position].flac.digest, clips[position])
    return Enrolled(voiceprints_of(engine, [(clip.word, clip.utterance) for clip in distinct.values()]), kept)
