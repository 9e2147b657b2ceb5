"""Who may ask, and how much: checked before any body is read."""

import hmac
import re
from collections import Counter
from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hubbub.base import limits
from hubbub.server.bodies import Bodies, too_large

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
POLICY = "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'"
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
MOST_JSON_BYTES = 1 << 20
# A browser cannot set headers on a WebSocket or an audio element.
TOKEN_IN_ADDRESS = re.compile(r"/v1/listen|/v1/timelines/[^/]+/audio")


class Guard:
    """The page's own files, the schema and /healthz hold no user's data; everything else needs the token."""

    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str]) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {*LOOPBACK_NAMES, *(host.lower() for host in hosts)}
        self._open: Counter[str] = Counter()
        self._bodies = Bodies()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        public = scope["type"] == "http" and scope["method"] in ("GET", "HEAD") and _is_public(scope["path"])
        if refusal := self._refusal(request, public):
            await _refuse(scope, receive, send, *refusal)
            return
        kind = "public" if public else scope["type"]
        if kind == "http":
            receive = self._bodies.limited(receive, _most_bytes(request))
        self._open[kind] += 1
        try:
            await self._app(scope, receive, _with_headers(send))
        finally:
            self._open[kind] -= 1

    def _refusal(self, request: HTTPConnection, public: bool) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name = (host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]).strip("[]")
        # A page on another site can point a name of its own at this address.
        if name not in self._hosts and name != (request.scope.get("server") or [None])[0]:
            return 403, "This server does not go by that name. To allow it, start the server with --allow-host."
        if headers.get("origin", f"//{host}").lower().partition("//")[2] != host:
            return 403, "Pages from other sites may not call this server."
        if public:
            return None
        if not hmac.compare_digest(_token(request).encode(errors="replace"), self._token):
            return 401, "The token is missing or wrong. Send the header: Authorization: Bearer TOKEN."
        if (length := headers.get("content-length", "")).isdecimal() and float(length) > _most_bytes(request):
            return 413, too_large(_most_bytes(request))
        if not self._has_room(request.scope["type"]):
            return 503, "The server is at its limit of connections. Try again in a moment."
        return None

    def _has_room(self, kind: str) -> bool:
        if kind == "websocket":
            return self._open[kind] < limits.MOST_LIVE_CONNECTIONS
        return self._open[kind] < limits.MOST_QUEUED_REQUESTS or self._bodies.drop_most_stalled()


def _token(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    return request.query_params.get("token", "") if TOKEN_IN_ADDRESS.fullmatch(request.scope["path"]) else ""


def _is_public(path: str) -> bool:
    return path in ("/", "/healthz", "/openapi.json") or path.startswith("/static/")


def _most_bytes(request: HTTPConnection) -> int:
    """An upload waits on the disk; any other body is held in memory."""
    uploads = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    return limits.MOST_UPLOAD_BYTES if uploads and request.scope.get("method") == "POST" else MOST_JSON_BYTES


async def _refuse(scope: Scope, receive: Receive, send: Send, status: int, detail: str) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 1008, "reason": detail})
        return
    extra = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status, {})
    await JSONResponse({"detail": detail}, status, HEADERS | extra)(scope, receive, send)


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(HEADERS)
        await send(message)

    return sending
