"""The HTTP API and the page."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, FastAPI, Form, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import TypeAdapter, ValidationError

import hubbub
from hubbub import demo
from hubbub.audio import Recording, mixing
from hubbub.audio.encode import encode
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.parallel import WORKERS
from hubbub.errors import HubbubError, InputError, NotEnrolledError
from hubbub.gallery import Gallery
from hubbub.gallery.store import ReadOnlyError
from hubbub.noise.report import analyse_noise
from hubbub.results import Enrolment, Result
from hubbub.server import live
from hubbub.server.guard import Guard
from hubbub.server.routing import api_router
from hubbub.timeline.turns import Turn, excerpt

Answer = TypeVar("Answer")
FalseAccept = Annotated[float, Query(description="The share of strangers that may get a name.")]

STATIC = Path(__file__).parent / "static"
SMALL_BYTES = 2 << 20
MIX_SECONDS = 60
SPANS = TypeAdapter(list[tuple[float, float]])

api = api_router()


def create_app(
    gallery: Gallery,
    token: str,
    hosts: Iterable[str] = (),
    *,
    false_accept: float | None = None,
    assistant: APIRouter | None = None,
) -> FastAPI:
    """`hosts` are names that the server goes by, beside localhost and its own address.

    `false_accept` stands in for the gallery's own. `assistant` holds a voice assistant's routes, if there is one.
    """
    app = FastAPI(title="hubbub", version=hubbub.__version__, docs_url=None, redoc_url=None)
    # Long jobs wait in a lane of their own, so that they hold up no short one.
    app.state.gallery, app.state.quick, app.state.slow = gallery, CapacityLimiter(WORKERS), CapacityLimiter(2)
    app.add_middleware(Guard, token=token, hosts=hosts)
    app.add_exception_handler(HubbubError, _explain)
    app.add_api_route("/healthz", _healthz, methods=["GET"], summary="Is the server up?")
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.state.false_accept, app.state.has_assistant = false_accept, assistant is not None
    app.include_router(api)
    if assistant:
        app.include_router(assistant)
    app.add_api_websocket_route("/v1/listen", live.listen)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/samples", StaticFiles(directory=demo.FOLDER))
    return app


async def _healthz() -> dict[str, str]:
    return {"status": "ok"}


async def _explain(_: Request, error: Exception) -> Response:
    statuses = {NotEnrolledError: 404, InputError: 422, ReadOnlyError: 403, HubbubError: 503}
    return JSONResponse(
        {"detail": str(error)}, next(code for kind, code in statuses.items() if isinstance(error, kind))
    )


async def _work(request: Request, job: Callable[[Gallery], Answer], *, slow: bool = False) -> Answer:
    state = request.app.state
    return await to_thread.run_sync(job, state.gallery, limiter=state.slow if slow else state.quick)


def _recording(file: UploadFile, **stretch: float) -> Recording:
    return Recording(file.file, name=file.filename or "the upload", **stretch)  # type: ignore[arg-type]


def _is_long(file: UploadFile) -> bool:
    return (file.size or 0) > SMALL_BYTES


@api.get("/server")
async def server(request: Request) -> dict[str, bool]:
    """What this server offers."""
    return {"assistant": request.app.state.has_assistant}


@api.get("/speakers")
async def speakers(request: Request) -> dict[str, Any]:
    """The engine, and everyone who is enrolled."""
    return await _work(request, lambda g: {"engine": g.engine, "speakers": [s.to_dict() for s in g.speakers()]})


@api.post("/speakers/{name:path}")
async def enroll(
    request: Request,
    name: str,
    file: list[UploadFile],
    turns: Annotated[str | None, Form(description="JSON [[start, end], ...]: enrol only these of one file.")] = None,
    word: str | None = None,
) -> Enrolment:
    """Add one or more recordings to a new or an enrolled speaker: all of them, or none."""

    def job(gallery: Gallery) -> Enrolment:
        recordings = [_recording(upload) for upload in file]
        if turns:
            try:
                (whole,), spans = recordings, SPANS.validate_json(turns)
            except (ValidationError, ValueError):
                raise InputError("turns must be JSON such as [[0, 2.5], [7, 9]], and go with one file") from None
            recordings = [excerpt(whole, spans, whole.label)]
        return gallery.enroll(name, *recordings, word=word)

    return await _work(request, job, slow=any(map(_is_long, file)))


@api.patch("/speakers/{name:path}", status_code=204)
async def rename(request: Request, name: str, new: Annotated[str, Body(alias="name", embed=True)]) -> None:
    """Give a speaker another name."""
    await _work(request, lambda gallery: gallery.rename(name, new))


@api.delete("/speakers/{name:path}", status_code=204)
async def remove(request: Request, name: str) -> None:
    """Erase a speaker, with all their audio."""
    await _work(request, lambda gallery: gallery.remove(name))


@api.post("/identify")
async def identify(
    request: Request,
    file: UploadFile,
    top: int = 3,
    closed_set: bool = False,
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    word: str | None = None,
) -> Result:
    """Who is speaking?"""
    job = partial(Gallery.identify, source=_recording(file), top=top, closed_set=closed_set, word=word)
    return await _work(request, partial(job, false_accept=false_accept), slow=_is_long(file))


@api.post("/verify/{name:path}")
async def verify(
    request: Request,
    name: str,
    file: UploadFile,
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    word: str | None = None,
) -> Result:
    """Is this that speaker? The outcome is `match` if so."""
    job = partial(Gallery.verify, name=name, source=_recording(file), false_accept=false_accept, word=word)
    return await _work(request, job, slow=_is_long(file))


@api.post("/timeline")
async def timeline(
    request: Request, file: UploadFile, false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT
) -> dict[str, Any]:
    """Who spoke when, each voice's talk time, and the waveform's peaks for drawing."""
    found = await _work(
        request, lambda gallery: gallery.timeline(_recording(file), false_accept=false_accept), slow=True
    )
    turns, levels = list(map(Turn.to_dict, found.turns)), found.envelope(1500).astype(float).round(4).tolist()
    return {"seconds": found.seconds, "turns": turns, "talk_time": found.talk_time(), "levels": levels}


@api.post("/noise")
async def noise(request: Request, file: UploadFile, whole: bool = False) -> dict[str, Any]:
    """How bad is this noise for identifying the gallery's speakers?"""
    return await _work(request, lambda g: analyse_noise(_recording(file), gallery=g, whole=whole).to_dict(), slow=True)


@api.post("/mix", response_class=Response, responses={200: {"content": {"audio/wav": {}}}})
async def mix(
    request: Request,
    file: UploadFile,
    snr: float,
    noise: UploadFile | None = None,
    kind: Annotated[str, Query(description=f"With no noise uploaded: {', '.join(demo.NOISES)}.")] = "white",
) -> Response:
    """The first minute of a recording, in noise."""
    if kind not in demo.NOISES:
        raise InputError(f"No noise is called {kind!r}", f"Choose from {', '.join(demo.NOISES)}")

    def job(_: Gallery) -> bytes:
        source = _recording(noise, end=MIX_SECONDS) if noise else demo.NOISES[kind]
        mixture = mixing.mix(_recording(file, end=MIX_SECONDS), source, snr)
        return encode(mixture.samples, mixture.rate, ".wav")

    return Response(await _work(request, job), media_type="audio/wav")
