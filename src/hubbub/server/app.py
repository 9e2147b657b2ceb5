"""The HTTP API and the page, put together."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import hubbub
from hubbub.base import limits
from hubbub.gallery import Gallery
from hubbub.server import live
from hubbub.server.guard import Guard
from hubbub.server.held import HeldTimelines
from hubbub.server.jobs import make_queues
from hubbub.server.routes import noise, recognition, speakers, timelines
from hubbub.server.routing import api_router
from hubbub.timeline.exports import FORMATS

STATIC = Path(__file__).parent / "static"

router = api_router()


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


@dataclass(frozen=True)
class ExportFormat:
    name: str
    suffix: str
    description: str


@dataclass(frozen=True)
class ServerInfo:
    version: str
    assistant: bool
    formats: list[ExportFormat]
    most_upload_bytes: int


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
    app.state.gallery = gallery
    app.state.false_accept = false_accept
    app.state.has_assistant = assistant is not None
    app.state.queues = make_queues()
    app.state.timelines = HeldTimelines()
    app.add_middleware(Guard, token=token, hosts=hosts)
    app.add_api_route("/healthz", healthz)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    for routes in (router, speakers.router, recognition.router, timelines.router, noise.router, assistant):
        if routes:
            app.include_router(routes)
    app.add_api_websocket_route("/v1/listen", live.listen)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


async def healthz() -> Health:
    """Is the server up?"""
    return Health("ok")


@router.get("/server")
async def server_info(request: Request) -> ServerInfo:
    """The version, whether there is a voice assistant, the formats of timelines, and the largest upload."""
    formats = [ExportFormat(name, format_.suffix, format_.description) for name, format_ in FORMATS.items()]
    return ServerInfo(hubbub.__version__, request.app.state.has_assistant, formats, limits.MOST_UPLOAD_BYTES)
