"""Wyoming events: reading them safely, and turning them into audio and back."""

import asyncio

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event

from hubbub.audio import Recording
from hubbub.audio.raw import decode_pcm
from hubbub.base import limits
from hubbub.base.units import RATE, Array
from hubbub.errors import AudioError, InputError
from hubbub.server.wav import to_pcm16

CHUNK_BYTES = 2048
FORMAT_FIELDS = ("rate", "width", "channels")
MALFORMED = "The event does not follow the Wyoming protocol"


class _BoundedReader:
    """The wyoming package reads whatever length a header declares."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.readline, self._reader = reader.readline, reader

    async def readexactly(self, size: int) -> bytes:
        if size > limits.MOST_LIVE_MESSAGE_BYTES:
            raise InputError(f"An event is larger than the limit of {limits.MOST_LIVE_MESSAGE_BYTES >> 20} MB")
        return await self._reader.readexactly(size)


async def read_event(reader: asyncio.StreamReader) -> Event | None:
    """The client's next event, or None once it has gone."""
    try:
        event = await async_read_event(_BoundedReader(reader))  # type: ignore[arg-type]
    except (KeyError, TypeError, AttributeError, RecursionError):  # how the package meets JSON of the wrong shape
        raise InputError(MALFORMED) from None
    if event is None and reader.at_eof():
        return None
    if event is None or not isinstance(event.type, str) or not isinstance(event.data, dict | None):
        raise InputError(MALFORMED)
    return Event(event.type, event.data or {}, event.payload)


def error_event(text: str) -> Event:
    return Error(text=text, code="hubbub").event()


def audio_events(samples: Array) -> list[Event]:
    """A whole utterance, from its start to its stop."""
    pcm = to_pcm16(samples)
    parts = [pcm[first : first + CHUNK_BYTES] for first in range(0, len(pcm), CHUNK_BYTES)]
    chunks = [AudioChunk(RATE, 2, 1, part).event() for part in parts]
    return [AudioStart(RATE, 2, 1).event(), *chunks, AudioStop().event()]


class AudioBuffer:
    """The chunks of one utterance, as they arrive."""

    def __init__(self) -> None:
        self._pcm = bytearray()
        self._format = [RATE, 2, 1]

    def add(self, chunk: Event, pcm: bytes) -> None:
        declared = [chunk.data.get(field, "") for field in FORMAT_FIELDS]
        if not all(isinstance(value, int) and value > 0 for value in declared):
            raise InputError(MALFORMED, "An audio chunk needs its rate, width and channels, as whole numbers")
        if self._pcm and declared != self._format:
            raise AudioError("The audio changes its format within an utterance")
        if len(self._pcm) + len(pcm) > limits.MOST_UTTERANCE_BYTES:
            raise AudioError(f"The utterance is larger than the limit of {limits.MOST_UTTERANCE_BYTES >> 20} MB")
        self._format = declared
        self._pcm += pcm

    def recording(self) -> Recording:
        rate, width, channels = self._format
        return Recording(decode_pcm(bytes(self._pcm), width, channels), rate, name="the utterance")
