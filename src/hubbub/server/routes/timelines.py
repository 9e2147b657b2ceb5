"""Who spoke when: in one call, or in a recording that the server holds while the page works through it."""

import io
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Annotated, Any

from fastapi import Depends, Header, Query, Request, Response, UploadFile

from hubbub.audio import Recording
from hubbub.base import limits
from hubbub.base.units import Seconds
from hubbub.errors import InputError
from hubbub.results import Enrolment
from hubbub.server import wav
from hubbub.server.held import MOST_HOURS, HeldTimeline
from hubbub.server.jobs import Job, RequestJob
from hubbub.server.options import Channel, FalseAccept, Force
from hubbub.server.routing import api_router
from hubbub.timeline.excerpts import EXCERPT_SECONDS
from hubbub.timeline.exports import FORMATS
from hubbub.timeline.timeline import Timeline
from hubbub.timeline.transcripts import Transcript
from hubbub.timeline.turns import Passage, Turn
from hubbub.voices import SpeakerCount

POINTS = 1500
EXPORT_SCHEMA: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {each.media_type: {"schema": {"type": "string"}} for each in FORMATS.values()}}},
}

router = api_router()


@dataclass(frozen=True)
class TimelineAnswer:
    seconds: Seconds
    turns: list[Turn]
    """By their start. They overlap where people talk at once."""
    talk_time: dict[str, Seconds]
    voices: list[str]
    """Each voice's name or label, in the order in which they are first heard, whoever is enrolled."""
    passages: list[Passage]
    """Who said what, if a transcript was given."""
    levels: list[float]
    """The waveform's peaks, for drawing."""

    @staticmethod
    def of(timeline: Timeline, points: int) -> "TimelineAnswer":
        voices = [label.speaker for label in timeline.labels]
        levels = timeline.envelope(points).astype(float).round(4).tolist()
        return TimelineAnswer(timeline.seconds, timeline.turns, timeline.talk_time(), voices, timeline.passages, levels)


@dataclass(frozen=True)
class TimelineProgress:
    id: str
    seconds: Seconds
    seconds_done: Seconds


async def _held(request: Request, id: str) -> HeldTimeline:
    return request.app.state.timelines.get(id)


Held = Annotated[HeldTimeline, Depends(_held)]
Speakers = Annotated[str | None, Query(description="How many people speak: 3, or a range such as 2-4.")]
Points = Annotated[int, Query(ge=0, description="The most `levels` to give. There are ten for each second.")]
VoiceLabel = Annotated[str, Query(description="A label such as `unknown 2`, or a time at which the voice speaks.")]


@router.post("/timeline")
async def timeline(
    job: Job,
    file: UploadFile,
    false_accept: FalseAccept,
    transcript: UploadFile | None = None,
    speakers: Speakers = None,
    channel: Channel = None,
) -> TimelineAnswer:
    """Who spoke when. Nothing is kept."""
    recording = job.recording(file, channel)

    def work() -> TimelineAnswer:
        words = transcript and _read_transcript(transcript)
        found = job.gallery.timeline(
            recording, speakers=speakers, false_accept=false_accept, on_progress=lambda *_: job.check()
        )
        return TimelineAnswer.of(found.with_transcript(words) if words else found, POINTS)

    return await job.run(work)


@router.post("/timelines", status_code=201)
async def hold(
    request: Request,
    job: Job,
    file: UploadFile,
    false_accept: FalseAccept,
    speakers: Speakers = None,
    channel: Channel = None,
) -> TimelineProgress:
    """Hold a recording until it is deleted or lies unused for half an hour. Asking for its timeline analyses it."""
    SpeakerCount.of(speakers)  # refuses a bad count before anything is held
    recording = job.recording(file, channel, end=MOST_HOURS * 3600 + 1)
    playable, seconds = await job.run(partial(_decode, recording))
    upload, file.file = file.file, io.BytesIO()  # or the request's end would close it
    held = HeldTimeline(upload, playable, replace(recording, end=None, on_block=None), seconds, speakers, false_accept)
    return TimelineProgress(request.app.state.timelines.add(held), seconds, 0)


@router.get("/timelines/{id}")
async def held_timeline(job: Job, held: Held, points: Points = POINTS) -> TimelineAnswer:
    """Who spoke when, by the gallery as it is now. Only the first call takes long."""
    return TimelineAnswer.of(await _current(job, held), points)


@router.get("/timelines/{id}/progress")
async def progress(id: str, held: Held) -> TimelineProgress:
    """How far the analysis has come. Like any other call, it renews the hold."""
    return TimelineProgress(id, held.seconds, held.seconds_done)


@router.delete("/timelines/{id}", status_code=204)
async def release(request: Request, id: str) -> None:
    """Stop any analysis, and drop the recording."""
    request.app.state.timelines.release(id)


@router.post("/timelines/{id}/transcript", status_code=204)
async def add_transcript(job: Job, held: Held, file: UploadFile) -> None:
    """Give the timeline a transcript, in place of any that it has."""
    words = await job.run(partial(_read_transcript, file))
    held.timeline = await job.run(partial((await _current(job, held)).with_transcript, words))


@router.get("/timelines/{id}/export", **EXPORT_SCHEMA)
async def export(job: Job, held: Held, format: Annotated[str, Query(description=", ".join(FORMATS))]) -> Response:
    """The timeline as a file for other tools."""
    text = await job.run(partial((await _current(job, held)).export, format))
    headers = {"Content-Disposition": f'attachment; filename="timeline{FORMATS[format].suffix}"'}
    return Response(text, headers=headers, media_type=FORMATS[format].media_type)


@router.get("/timelines/{id}/audio", **wav.schema(206))
async def audio(
    held: Held,
    range: Annotated[str, Header()] = "bytes=0-",
    token: Annotated[str, Query(description="In place of the header, which a player cannot send.")] = "",
) -> Response:
    """Up to 1 MB of the recording as WAV, for a player."""
    async with held.in_use():
        return wav.send_range(held.wav, range)


@router.get("/timelines/{id}/excerpt", **wav.schema())
async def excerpt_audio(job: Job, held: Held, voice: VoiceLabel) -> Response:
    """One voice without the others: what would be enrolled."""
    excerpt = await _excerpt(job, held, voice)
    return wav.send_whole(await job.run(lambda: wav.write_wav(excerpt.blocks())))


@router.post("/timelines/{id}/enroll")
async def enroll_voice(job: Job, held: Held, voice: VoiceLabel, speaker: str, force: Force = False) -> Enrolment:
    """Enrol one voice as a new or an enrolled speaker."""
    excerpt = await _excerpt(job, held, voice)
    return await job.run(partial(job.gallery.enroll, speaker, excerpt, force=force), EXCERPT_SECONDS)


def _read_transcript(upload: UploadFile) -> Transcript:
    return Transcript.parse(upload.file.read(limits.MOST_TABLE_BYTES + 1), upload.filename or "the transcript")


def _decode(recording: Recording) -> tuple[IO[bytes], Seconds]:
    """The page plays what was analysed: browsers lack some codecs, play one track, and seek only roughly in MP3."""
    playable = wav.write_wav(recording.blocks())
    if (seconds := Recording(playable).seconds()) > MOST_HOURS * 3600:
        playable.close()
        raise InputError(f"{recording.label} is longer than the page's {MOST_HOURS} hours", "Use hubbub timeline")
    return playable, seconds


async def _current(job: RequestJob, held: HeldTimeline) -> Timeline:
    """The timeline with today's names. It is analysed first if need be, for as long as this client waits."""

    def on_progress(seconds_done: int, _: int) -> None:
        job.check()
        held.check()
        held.seconds_done = seconds_done

    analyse = partial(job.gallery.timeline, held.recording, speakers=held.speakers, false_accept=held.false_accept)
    async with held.in_use():
        if held.timeline is None:
            held.timeline = await job.run(partial(analyse, on_progress=on_progress), held.seconds)
            held.seconds_done = held.seconds
    return await job.run(partial(job.gallery.relabel, held.timeline, false_accept=held.false_accept))


async def _excerpt(job: RequestJob, held: HeldTimeline, voice: str) -> Recording:
    found = await _current(job, held)
    if not any(each.channel for each in found.diarisation.voices):  # the WAV is the same audio, and quicker to read
        decoded = Recording(held.wav, name=held.recording.label)
        found = replace(found, diarised=replace(found.diarised, recording=decoded))
    async with held.in_use():
        return await job.run(partial(found.excerpt, voice))
