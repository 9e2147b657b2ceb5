"""hubbub in front of a Wyoming speech-to-text server, as Home Assistant uses."""

import asyncio
import ipaddress
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlparse

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from hubbub.audio import Recording
from hubbub.audio.raw import decode_pcm
from hubbub.base import limits
from hubbub.base.units import RATE, Array
from hubbub.errors import AudioError, HubbubError, InputError
from hubbub.gallery import Gallery
from hubbub.results import Outcome, Result

TRANSCRIBER_SECONDS = 300
IDLE_SECONDS = 600
KEEP_MARGIN = 0.15  # around the turns of enrolled speakers

log = logging.getLogger(__name__)


@dataclass
class Assistant:
    """The protocol has no authentication, so it answers loopback and the `allowed` addresses or networks alone."""

    gallery: Gallery
    transcriber: str
    allowed: Sequence[str] = ()
    drop_strangers: bool = False
    name_in_text: bool = False
    _connections: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        try:
            self._networks = [ipaddress.ip_network(address, strict=False) for address in self.allowed]
        except ValueError as error:
            raise InputError(str(error), "List addresses such as 192.168.1.20 or 192.168.1.0/24") from None
        try:
            if urlparse(self.transcriber).scheme not in ("tcp", "unix"):
                raise ValueError
            AsyncClient.from_uri(self.transcriber)
        except ValueError:
            raise InputError(f"The transcriber {self.transcriber!r} is no address", "Write tcp://HOST:PORT") from None

    def admits(self, peer: str) -> bool:
        address = ipaddress.ip_address(peer.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or any(address in network for network in self._networks)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One client's connection."""
        self._connections += 1
        conversation = _Conversation(self, writer)
        try:
            if not self.admits(peer := writer.get_extra_info("peername")[0]):
                log.warning("Refused a Wyoming client at %s; --wyoming-allow would let it in", peer)
            elif self._connections > limits.MOST_LIVE_CONNECTIONS:
                await conversation.fail("hubbub is at its limit of live connections")
            else:
                await conversation.run(reader)
        finally:
            self._connections -= 1
            await conversation.hang_up()
            writer.close()

    def hear(self, recording: Recording) -> tuple[Result, Array | None]:
        """Who spoke and, if strangers are dropped, what is left to transcribe."""
        try:
            result = self.gallery.identify(recording)
        except AudioError as error:
            return Result("", Outcome.NO_SPEECH, reason=error.cause), None
        if not self.drop_strangers:
            return result, None
        samples = recording.read()
        if result and not result.several_voices:
            return result, samples
        kept = np.zeros(len(samples), bool)
        for turn in self.gallery.timeline(recording).turns:
            kept[max(0, round((turn.start - KEEP_MARGIN) * RATE)) : round((turn.end + KEEP_MARGIN) * RATE)] |= (
                turn.enrolled
            )
        if not kept.any():
            return result, None
        return self.gallery.identify(samples[kept], sample_rate=RATE), samples[kept]


class _Bounded:
    """The wyoming package reads whatever length a header declares."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.readline, self._reader = reader.readline, reader

    async def readexactly(self, size: int) -> bytes:
        if size > limits.MOST_LIVE_MESSAGE_BYTES:
            raise InputError(f"An event is larger than the limit of {limits.MOST_LIVE_MESSAGE_BYTES >> 20} MB")
        return await self._reader.readexactly(size)


class _Conversation:
    def __init__(self, assistant: Assistant, writer: asyncio.StreamWriter) -> None:
        self._assistant, self._writer = assistant, writer
        self._upstream: AsyncClient | None = None
        self._withheld: list[Event] = []
        self._audio = bytearray()
        self._format = (RATE, 2, 1)

    async def run(self, reader: asyncio.StreamReader) -> None:
        try:
            while event := await asyncio.wait_for(async_read_event(_Bounded(reader)), IDLE_SECONDS):  # type: ignore[arg-type]
                await self._handle(event)
        except HubbubError as error:
            await self.fail(str(error))
        except (KeyError, TypeError, AttributeError):
            await self.fail("The event does not follow the Wyoming protocol.")
        except (OSError, asyncio.IncompleteReadError):
            pass  # the client has gone, or fallen silent

    async def fail(self, text: str) -> None:
        log.warning("Wyoming: %s", text)
        with suppress(OSError):
            await async_write_event(Error(text=text, code="hubbub").event(), self._writer)

    async def hang_up(self) -> None:
        if self._upstream:
            upstream, self._upstream = self._upstream, None
            with suppress(OSError):
                await upstream.disconnect()

    async def _handle(self, event: Event) -> None:
        if event.type == "ping":
            await async_write_event(Event("pong", event.data), self._writer)
        elif event.type == "describe":
            info = await self._ask([event], "info")
            for program in info.data.get("asr") or ():
                program["supports_transcript_streaming"] = False  # the name comes with the whole transcript
            await async_write_event(info, self._writer)
        elif AudioStop.is_type(event.type):
            await async_write_event(await self._transcribe(event), self._writer)
            await self.hang_up()  # many transcribers take one utterance per connection
        else:
            self._keep(event)
            if not self._assistant.drop_strangers:
                await self._ask([event], None)
            elif not event.type.startswith("audio-"):
                self._withheld = [*self._withheld[-8:], event]

    def _keep(self, event: Event) -> None:
        if AudioStart.is_type(event.type):
            self._audio.clear()
        elif AudioChunk.is_type(event.type):
            chunk = AudioChunk.from_event(event)
            if self._audio and self._format != (chunk.rate, chunk.width, chunk.channels):
                raise AudioError("The audio changes its format within an utterance")
            self._format = chunk.rate, chunk.width, chunk.channels
            self._audio += chunk.audio
            if len(self._audio) > limits.MOST_UTTERANCE_BYTES:
                raise AudioError(f"The utterance is larger than the limit of {limits.MOST_UTTERANCE_BYTES >> 20} MB")

    async def _transcribe(self, stop: Event) -> Event:
        rate, width, channels = self._format
        recording = Recording(decode_pcm(bytes(self._audio), width, channels), rate, name="the utterance")
        withheld, self._withheld, self._audio = self._withheld, [], bytearray()
        hearing = asyncio.to_thread(self._assistant.hear, recording)
        if not self._assistant.drop_strangers:
            (result, _), answer = await asyncio.gather(hearing, self._ask([stop], "transcript"))
        else:
            result, kept = await hearing
            answer = Transcript(text="").event()
            if result and kept is not None:
                answer = await self._ask([*withheld, *_audio_events(kept), stop], "transcript")
        return self._named(answer, result) if Transcript.is_type(answer.type) else answer

    def _named(self, transcript: Event, result: Result) -> Event:
        who: dict[str, Any] = {"speaker": result.speaker, "confidence": result.confidence, "outcome": result.outcome}
        data = transcript.data | {"speaker": result.speaker, "context": (transcript.data.get("context") or {}) | who}
        if self._assistant.name_in_text and data.get("text"):
            data["text"] = f"[{result.speaker or 'unknown'}] {data['text']}"
        return Event(transcript.type, data)

    async def _ask(self, events: Sequence[Event], wanted: str | None) -> Event:
        """Send events to the transcriber, and wait for an answer of the wanted type or an error."""
        try:
            async with asyncio.timeout(TRANSCRIBER_SECONDS):
                if self._upstream is None:
                    self._upstream = AsyncClient.from_uri(self._assistant.transcriber)
                    await self._upstream.connect()
                for event in events:
                    await self._upstream.write_event(event)
                answer: Event | None = events[-1]
                while answer and wanted and answer.type not in (wanted, "error"):
                    answer = await self._upstream.read_event()
        except (OSError, asyncio.IncompleteReadError):
            answer = None
        if answer is None:
            raise HubbubError(f"The transcriber at {self._assistant.transcriber} does not answer", "Check that it runs")
        return answer


def _audio_events(samples: Array) -> list[Event]:
    pcm, step = np.rint(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes(), 2 * 1024
    chunks = [AudioChunk(RATE, 2, 1, pcm[first : first + step]).event() for first in range(0, len(pcm), step)]
    return [AudioStart(RATE, 2, 1).event(), *chunks]
