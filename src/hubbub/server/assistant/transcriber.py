"""The speech-to-text server behind the proxy."""

import asyncio
import logging
from contextlib import suppress
from urllib.parse import urlparse

from wyoming.client import AsyncClient
from wyoming.event import Event

import hubbub
from hubbub.errors import InputError
from hubbub.server.assistant.events import error_event

ANSWER_SECONDS = 300
CLOSING_SECONDS = 1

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
        client = AsyncClient.from_uri(self._address)
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                async with asyncio.timeout(ANSWER_SECONDS):
                    await client.connect()
                    if answer := await self._read_while_writing(client, wanted):
                        return answer
        finally:
            with suppress(OSError):
                await asyncio.wait_for(client.disconnect(), CLOSING_SECONDS)
        problem = f"The transcriber at {self._address} does not answer. Check that it runs."
        log.warning(problem)
        return error_event(problem)

    async def _read_while_writing(self, client: AsyncClient, wanted: str) -> Event | None:
        writing = asyncio.create_task(self._write(client))
        try:
            while (event := await client.read_event()) and event.type not in (wanted, "error"):
                pass
            return event
        finally:
            writing.cancel()

    async def _write(self, client: AsyncClient) -> None:
        with suppress(OSError):  # the reading side tells whether an answer came first
            while True:
                await client.write_event(await self._outgoing.get())
                await asyncio.sleep(0)  # so that an early answer is read before a write finds the connection closed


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
