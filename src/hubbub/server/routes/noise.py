"""How bad a noise is, and how a voice sounds in it."""

from typing import Annotated, Any

from fastapi import Query, Response, UploadFile

from hubbub import demo
from hubbub.audio import Recording, mixing
from hubbub.audio.encode import encode
from hubbub.errors import InputError
from hubbub.noise.report import analyse_noise
from hubbub.server import wav
from hubbub.server.jobs import Job
from hubbub.server.options import Channel
from hubbub.server.routing import api_router

MIX_SECONDS = 60
TRIAL_SECONDS = 60  # about the audio that a report identifies, however short the noise is

router = api_router()


@router.post("/noise")
async def noise_report(job: Job, file: UploadFile, whole: bool = False, channel: Channel = None) -> dict[str, Any]:
    """How bad is this noise for identifying the gallery's speakers?"""
    recording = job.recording(file, channel)
    return await job.run(lambda: analyse_noise(recording, gallery=job.gallery, whole=whole).to_dict(), TRIAL_SECONDS)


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
