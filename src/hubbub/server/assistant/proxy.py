"""The Wyoming port: who may connect, and the order of events on each connection."""

import asyncio
import ipaddress
import logging
from collections.abc import Sequence
from contextlib import suppress

from wyoming.event import Event, async_write_event

from hubbub.base import limits
from hubbub.errors import HubbubError, InputError
from hubbub.server.assistant.commands import Assistant, Command
from hubbub.server.assistant.events import error_event, read_event

IDLE_SECONDS = 600

log = logging.getLogger(__name__)


class Proxy:
    """The protocol has no authentication, so it answers loopback and the `allowed` addresses or networks alone."""

    def __init__(self, assistant: Assistant, allowed: Sequence[str] = ()) -> None:
        try:
            self._networks = [ipaddress.ip_network(address, strict=False) for address in allowed]
        except ValueError as error:
            raise InputError(str(error), "List addresses such as 192.168.1.20 or 192.168.1.0/24") from None
        self.assistant, self.allowed = assistant, allowed
        self._connections = 0

    def admits(self, peer: str) -> bool:
        address = ipaddress.ip_address(peer.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or any(address in network for network in self._networks)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One client's connection."""
        self._connections += 1
        connection = _Connection(self.assistant, reader, writer)
        try:
            if not self.admits(peer := writer.get_extra_info("peername")[0]):
                log.warning("Refused a Wyoming client at %s; --wyoming-allow would let it in", peer)
            elif self._connections > limits.MOST_LIVE_CONNECTIONS:
                await connection.fail("hubbub is at its limit of live connections")
            else:
                await connection.run()
        finally:
            self._connections -= 1
            writer.close()


class _Connection:
    def __init__(self, assistant: Assistant, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._assistant, self._reader, self._writer = assistant, reader, writer
        self._request: Event | None = None
        self._command: Command | None = None
        self._answered_early = False

    async def run(self) -> None:
        try:
            while event := await self._next_event():
                await self._handle(event)
        except HubbubError as error:
            await self.fail(str(error))
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass  # the client has gone or fallen silent, or the server is stopping
        except Exception:
            await self.fail("hubbub has a fault of its own; its log has the details.")
            raise
        finally:
            self._end_command()

    async def fail(self, text: str) -> None:
        log.warning("Wyoming: %s", text)
        with suppress(OSError):
            await async_write_event(error_event(text), self._writer)

    async def _next_event(self) -> Event | None:
        """While it waits, it answers an utterance whose end the transcriber has found by itself."""
        reading = asyncio.create_task(asyncio.wait_for(read_event(self._reader), IDLE_SECONDS))
        try:
            if (command := self._command) and command.exchange:
                await asyncio.wait((reading, command.exchange.answer), return_when=asyncio.FIRST_COMPLETED)
                if command.exchange.answer.done():
                    await self._answer(command)
                    self._answered_early = True
            return await reading
        finally:
            reading.cancel()

    async def _handle(self, event: Event) -> None:
        """Events of other types are dropped, as the protocol asks."""
        match event.type:
            case "ping":
                await async_write_event(Event("pong", event.data), self._writer)
            case "describe":
                await async_write_event(await self._assistant.transcriber.describe(event), self._writer)
            case "transcribe":
                self._request, self._answered_early = event, False
            case "audio-start":
                self._end_command()
                self._answered_early = False
                self._add(event)
            case "audio-chunk" if not self._answered_early:
                self._add(event)
            case "audio-stop" if not self._answered_early:
                await self._answer(self._add(event))
            case "audio-stop":
                self._answered_early = False

    def _add(self, event: Event) -> Command:
        self._command = self._command or Command(self._assistant, self._request)
        self._command.add(event)
        return self._command

    async def _answer(self, command: Command) -> None:
        await async_write_event(await command.answer(), self._writer)
        self._end_command()
        self._request = None

    def _end_command(self) -> None:
        if self._command:
            self._command.abandon()
        self._command = None
