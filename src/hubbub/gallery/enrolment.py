"""The rule for what may serve as an enrolment. It needs no gallery, so the lab and the noise report use it too."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from hubbub.audio import Audio
from hubbub.base.parallel import in_parallel
from hubbub.engines import Engine
from hubbub.errors import AudioError, InputError
from hubbub.gallery.clips import PreparedClip, prepare_clip
from hubbub.gallery.flac import Spool
from hubbub.gallery.microphone import record_enough as record_enough
from hubbub.gallery.other_voices import unlike_each_other
from hubbub.recognition.voiceprints import Voiceprint, train_voiceprints

Request = tuple[str, Sequence[tuple[Audio, str]]]
"""A name, and recordings with their words."""


@dataclass(eq=False)
class PreparedEnrolment:
    """One speaker's new clips, and why any of their recordings gave none."""

    name: str
    clips: list[PreparedClip] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)


def prepare(
    requests: Sequence[Request], preparer: Callable[[Audio, str, Spool], PreparedClip]
) -> list[PreparedEnrolment]:
    """The slow work on each recording, on every core. It needs no lock on a gallery."""
    spool = Spool()

    def attempt(job: tuple[PreparedEnrolment, Audio, str]) -> PreparedClip | AudioError:
        _, audio, word = job
        try:
            return preparer(audio, word, spool)
        except AudioError as error:
            return AudioError(error.cause, error.remedy)  # without its traceback, which holds the audio

    enrolments = [PreparedEnrolment(name) for name, _ in requests]
    jobs = [(own, *item) for own, (_, items) in zip(enrolments, requests, strict=True) for item in items]
    for (enrolment, _, _), outcome in zip(jobs, in_parallel(attempt, jobs), strict=True):
        if isinstance(outcome, PreparedClip):
            enrolment.clips.append(outcome)
        else:
            enrolment.errors.append(outcome)
    return enrolments


def voiceprints_for(engine: Engine, recordings: Iterable[tuple[Audio, str]]) -> list[Voiceprint]:
    """What a gallery would make of one speaker's recordings, each with its word. Those it refuses are passed over."""
    (enrolment,) = prepare([("", list(recordings))], partial(prepare_clip, engine))
    others = unlike_each_other(engine, enrolment.clips)
    kept = {clip.flac.digest: clip.descriptions for clip in enrolment.clips if clip not in others}
    return train_voiceprints(engine, list(chain.from_iterable(kept.values()))) if kept else []
