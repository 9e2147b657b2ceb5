"""The speech-to-text server behind the proxy."""

import asyncio
import io
import logging
import socket
from contextlib import suppress
from urllib.parse import urlparse

from wyoming.client import AsyncClient
from wyoming.event import Event, async_read_event, write_event

import hubbub
from hubbub.errors import InputError
from hubbub.server.assistant.events import error_event

ANSWER_SECONDS = 300
CONNECTING_SECONDS = 10

log = logging.getLogger(__name__)


class Exchange:
    """One question, on a connection of its own: many transcribers take only one utterance on each.

    `answer` is the first event of the wanted type, or an error event. A transcriber that finds the end of speech
    itself gives it while audio is still being sent.
    """

    def __init__(self, address: str, wanted: str) -> None:
        self._address = address
        self._outgoing: asyncio.Queue[Event] = asyncio.Queue()
        self.answer = asyncio.create_task(self._ask(wanted))

    def send(self, *events: Event) -> None:
        for event in events:
            self._outgoing.put_nowait(event)

    async def _ask(self, wanted: str) -> Event:
        with suppress(OSError, asyncio.IncompleteReadError), await asyncio.to_thread(_connect, self._address) as link:
            if answer := await asyncio.wait_for(self._read_while_writing(link, wanted), ANSWER_SECONDS):
                return answer
        problem = f"The transcriber at {self._address} does not answer. Check that it runs."
        log.warning(problem)
        return error_event(problem)

    async def _read_while_writing(self, link: socket.socket, wanted: str) -> Event | None:
        """On a bare socket: an asyncio stream drops an answer that is still unread when a write fails."""
        reader = asyncio.StreamReader()
        tasks = [asyncio.create_task(_receive(link, reader)), asyncio.create_task(self._write(link))]
        try:
            while (event := await async_read_event(reader)) and event.type not in (wanted, "error"):
                pass
            return event
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _write(self, link: socket.socket) -> None:
        with suppress(OSError):  # the reading side tells whether an answer came first
            while True:
                encoded = io.BytesIO()
                write_event(await self._outgoing.get(), encoded)
                await asyncio.get_running_loop().sock_sendall(link, encoded.getvalue())


def _connect(address: str) -> socket.socket:
    parts = urlparse(address)
    if parts.scheme == "unix":
        link = socket.socket(socket.AF_UNIX)
        link.connect(parts.path)
    else:
        link = socket.create_connection((parts.hostname, parts.port or 0), CONNECTING_SECONDS)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    link.setblocking(False)
    return link


async def _receive(link: socket.socket, reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        while data := await asyncio.get_running_loop().sock_recv(link, 1 << 16):
            reader.feed_data(data)
    reader.feed_eof()


class Transcriber:
    def __init__(self, address: str) -> None:
        try:
            if urlparse(address).scheme not in ("tcp", "unix"):
                raise ValueError
            AsyncClient.from_uri(address)
        except ValueError:
            raise InputError(f"The transcriber {address!r} is no address", "Write tcp://HOST:PORT") from None
        self._address = address

    def transcribe(self, request: Event | None) -> Exchange:
        """Begins with the client's `transcribe` event, if it sent one. The caller sends the audio."""
        exchange = Exchange(self._address, "transcript")
        if request:
            exchange.send(request)
        return exchange

    async def describe(self, request: Event) -> Event:
        """The proxy's own `info`: the models and languages of the transcriber's default program, as "hubbub"."""
        exchange = Exchange(self._address, "info")
        exchange.send(request)
        answer = await exchange.answer
        if answer.type == "error":
            return answer
        programs = answer.data.get("asr") or []
        return Event("info", {"asr": [_as_proxy(program) for program in programs[:1]]})


def _as_proxy(program: dict[str, object]) -> dict[str, object]:
    return program | {
        "name": "hubbub",
        "description": f"{program.get('name')}, with the name of who spoke",
        "version": hubbub.__version__,
        # The name comes with the whole transcript.
        "supports_transcript_streaming": False,
        # Audio that is held back, from strangers or for an enrolment, gives the transcriber no end of speech to find.
        "requires_external_vad": True,
    }
