"""Who is this?"""

from functools import partial

from fastapi import UploadFile

from hubbub.results import Result
from hubbub.server.jobs import Job
from hubbub.server.options import Channel, FalseAccept, SpeakerName, Word
from hubbub.server.routing import api_router

router = api_router()


@router.post("/identify")
async def identify(
    job: Job,
    file: UploadFile,
    false_accept: FalseAccept,
    top: int = 3,
    closed_set: bool = False,
    word: Word = None,
    channel: Channel = None,
) -> Result:
    """Who is speaking?"""
    question = partial(job.gallery.identify, top=top, closed_set=closed_set, false_accept=false_accept, word=word)
    return await job.run(partial(question, job.recording(file, channel)))


@router.post("/verify/{name:path}")
async def verify(
    job: Job,
    speaker: SpeakerName,
    file: UploadFile,
    false_accept: FalseAccept,
    word: Word = None,
    channel: Channel = None,
) -> Result:
    """Is this that speaker? The outcome is `match` if so."""
    recording = job.recording(file, channel)
    return await job.run(partial(job.gallery.verify, speaker, recording, false_accept=false_accept, word=word))
