"""How bad a noise is, and how a voice sounds in it."""

from functools import partial
from typing import Annotated

from fastapi import File, Query, Response, UploadFile

from hubbub import demo
from hubbub.audio import Recording, mixing
from hubbub.audio.encode import encode
from hubbub.base.units import Seconds
from hubbub.errors import InputError
from hubbub.noise.place import CLIP_SECONDS
from hubbub.noise.report import analyse_noise
from hubbub.noise.summary import NoiseSummary
from hubbub.server import wav
from hubbub.server.jobs import Job
from hubbub.server.options import Channel
from hubbub.server.routing import api_router

MIX_SECONDS = 60
TRIAL_SECONDS = 60  # about the audio that a report identifies, however short the noise is

router = api_router()


@router.post("/noise")
async def noise_report(
    job: Job,
    file: UploadFile,
    room: Annotated[UploadFile | None, File(description="Speech from the room, or its impulse response.")] = None,
    whole: Annotated[bool, Query(description="Every voice in the recording is part of the noise.")] = False,
    signal: Annotated[bool, Query(description="Its main voice is the one to be identified.")] = False,
    telephone: Annotated[bool, Query(description="People will be heard by telephone.")] = False,
    clip_seconds: Annotated[Seconds, Query(description="How long they will speak.")] = CLIP_SECONDS,
    channel: Channel = None,
) -> NoiseSummary:
    """How bad is this noise for identifying the gallery's speakers?"""
    analyse = partial(
        analyse_noise,
        job.recording(file, channel),
        gallery=job.gallery,
        room=job.recording(room) if room else None,
        whole=whole,
        signal=signal,
        telephone=telephone,
        clip_seconds=clip_seconds,
    )
    return await job.run(lambda: analyse().summary(), TRIAL_SECONDS)


@router.post("/mix", **wav.schema())
async def mix(
    job: Job,
    file: UploadFile,
    snr: float,
    noise: UploadFile | None = None,
    kind: Annotated[str | None, Query(description=f"With no noise uploaded: {', '.join(demo.NOISES)}.")] = None,
    channel: Channel = None,
) -> Response:
    """The first minute of a recording, in noise. The noise is white unless another is given."""
    if noise and kind:
        raise InputError("Both a noise and a kind were given", "Give one")
    if kind and kind not in demo.NOISES:
        raise InputError(f"No noise is called {kind!r}", f"Choose from {', '.join(demo.NOISES)}")
    speech = job.recording(file, channel, end=MIX_SECONDS)
    source = job.recording(noise, end=MIX_SECONDS) if noise else demo.NOISES[kind or "white"]

    def work() -> bytes:
        mixture = mixing.mix(speech, source, snr)
        return encode(mixture.samples, mixture.rate, ".wav")

    return Response(await job.run(work), media_type=wav.MEDIA_TYPE)


@router.get("/stranger", **wav.schema())
async def stranger(job: Job) -> Response:
    """A sentence in a synthetic voice, to try a gallery with."""
    return wav.send_whole(await job.run(lambda: wav.write_wav(Recording(demo.clip(demo.STRANGER)).blocks())))
