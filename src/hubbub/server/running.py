"""Opening the ports, and running until Ctrl-C."""

import asyncio
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI

from hubbub.base import limits
from hubbub.errors import InputError
from hubbub.server.assistant.proxy import Proxy

EVERY_ADDRESS = ("0.0.0.0", "::", "")


def bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM))
        # asyncio turns off Nagle's delay only on sockets that name their protocol.
        return socket.socket(
            family, kind, protocol, socket.create_server(address, family=family, backlog=2048).detach()
        )
    except (OSError, UnicodeError) as error:
        cause = f"Port {port} of {host} cannot be opened: {getattr(error, 'strerror', error)}"
        raise InputError(cause, "Choose another port or --host") from error


def links(host: str, listening: socket.socket, token: str, secure: bool) -> list[str]:
    """The page's addresses. Browsers give the microphone only to HTTPS and loopback, so such a one comes first."""
    hosts = [host]
    if host in EVERY_ADDRESS:
        loopback = "::1" if listening.family == socket.AF_INET6 else "127.0.0.1"
        hosts = [socket.gethostname()] if secure else [loopback, socket.gethostname()]
    scheme, rest = "https" if secure else "http", f"{listening.getsockname()[1]}/?token={quote(token, safe='')}"
    return [f"{scheme}://[{name}]:{rest}" if ":" in name else f"{scheme}://{name}:{rest}" for name in hosts]


def configure(app: FastAPI, certificate: Path | None, key: Path | None) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # addresses hold names, and a WebSocket's holds the token
        proxy_headers=False,
        server_header=False,
        ws_max_size=limits.MOST_LIVE_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_keep_alive=65,
        timeout_graceful_shutdown=3,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"The certificate or its key cannot be used ({error})", "Give both as PEM files") from error
    return config


def run(config: uvicorn.Config, http: socket.socket, wyoming: tuple[Proxy, socket.socket] | None) -> None:
    async def serve() -> None:
        proxy = wyoming and await asyncio.start_server(wyoming[0].serve, sock=wyoming[1])
        try:
            await uvicorn.Server(config).serve([http])
        finally:
            if proxy:
                proxy.close()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
