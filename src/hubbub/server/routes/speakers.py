"""Who is enrolled, and from which recordings."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Form, Query, Response, UploadFile
from pydantic import BaseModel, TypeAdapter, ValidationError

from hubbub.audio import Recording, first_seconds
from hubbub.base.units import Seconds
from hubbub.errors import InputError
from hubbub.results import Enrolment
from hubbub.server import wav
from hubbub.server.jobs import Job
from hubbub.server.options import Channel, Force, SpeakerName, Word
from hubbub.server.routing import api_router
from hubbub.timeline.excerpts import excerpt

SPANS = TypeAdapter(list[tuple[float, float]])

router = api_router()


@dataclass(frozen=True)
class SpeakerSummary:
    speaker: str
    speech_seconds: Seconds
    recordings: int
    words: list[str]


class SpeakerList(BaseModel):
    engine: str
    speakers: list[SpeakerSummary]


@dataclass(frozen=True)
class RecordingSummary:
    id: int
    seconds: Seconds
    speech_seconds: Seconds
    word: str


class RecordingList(BaseModel):
    recordings: list[RecordingSummary]


class NewName(BaseModel, extra="forbid"):
    name: str


@router.get("/speakers")
async def list_speakers(job: Job) -> SpeakerList:
    """The engine, and everyone who is enrolled."""

    def work() -> SpeakerList:
        speakers = [speaker.to_dict() for speaker in job.gallery.speakers()]
        return SpeakerList.model_validate({"engine": job.gallery.engine, "speakers": speakers})

    return await job.run(work)


@router.post("/speakers/{name:path}")
async def enroll(
    job: Job,
    speaker: SpeakerName,
    file: list[UploadFile],
    turns: Annotated[str | None, Form(description="JSON [[start, end], ...]: enrol only these of one file.")] = None,
    word: Word = None,
    channel: Channel = None,
    force: Force = False,
) -> Enrolment:
    """Add one or more recordings to a new or an enrolled speaker: all of them, or none."""
    recordings = [job.recording(upload, channel) for upload in file]

    def work() -> Enrolment:
        chosen = [_excerpt(recordings, turns)] if turns else recordings
        return job.gallery.enroll(speaker, *chosen, word=word, force=force)

    return await job.run(work)


@router.patch("/speakers/{name:path}", status_code=204)
async def rename(job: Job, speaker: SpeakerName, new: NewName) -> None:
    """Give a speaker another name."""
    await job.run(partial(job.gallery.rename, speaker, new.name))


@router.delete("/speakers/{name:path}", status_code=204)
async def remove(job: Job, speaker: SpeakerName) -> None:
    """Erase a speaker, with all their audio."""
    await job.run(partial(job.gallery.remove, speaker))


@router.post("/merge", status_code=204)
async def merge(job: Job, speaker: str, into: str, force: Force = False) -> None:
    """Move all of one speaker's recordings to another, and drop the first name."""
    await job.run(partial(job.gallery.merge, speaker, into, force=force))


@router.get("/recordings")
async def list_recordings(job: Job, speaker: str) -> RecordingList:
    """What a speaker was enrolled from."""
    recordings = await job.run(partial(job.gallery.recordings, speaker))
    return RecordingList.model_validate({"recordings": [recording.to_dict() for recording in recordings]})


@router.get("/recordings/{id}", **wav.schema())
async def recording_audio(
    job: Job,
    id: int,
    speaker: str,
    seconds: Annotated[Seconds | None, Query(gt=0, le=600, description="Only so much of its start.")] = None,
) -> Response:
    """The audio of one of a speaker's recordings."""
    recording = await job.run(partial(job.gallery.recording, speaker, id))

    def work() -> Response:
        return wav.send_whole(wav.write_wav([first_seconds([recording], seconds)] if seconds else recording.blocks()))

    return await job.run(work, seconds or recording.seconds)


@router.delete("/recordings/{id}", status_code=204)
async def remove_recording(job: Job, id: int, speaker: str) -> None:
    """Erase one of a speaker's recordings. With the last one, the speaker goes too."""
    await job.run(partial(job.gallery.remove_recording, speaker, id))


def _excerpt(recordings: list[Recording], turns: str) -> Recording:
    try:
        spans = SPANS.validate_json(turns)
    except ValidationError:
        raise InputError("turns must be JSON such as [[0, 2.5], [7, 9]]") from None
    if len(recordings) > 1:
        raise InputError("turns can go with one file only")
    return excerpt(recordings[0], spans, recordings[0].label)
