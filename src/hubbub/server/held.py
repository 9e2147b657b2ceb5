"""The recordings that the page is working through, held so that each is uploaded and analysed only once."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import IO

from fastapi import HTTPException

from hubbub.audio import Recording
from hubbub.base.units import Seconds
from hubbub.timeline.timeline import Timeline

MOST_HELD = 8
MOST_HOURS = 12
IDLE_SECONDS = 30 * 60
GONE = "The server no longer holds this recording. Analyse it again."


@dataclass(eq=False)
class HeldTimeline:
    """`upload` and `wav` are nameless temporary files: the recording as it came, and as it is played."""

    upload: IO[bytes]
    wav: IO[bytes]
    recording: Recording
    seconds: Seconds
    speakers: str | None
    false_accept: float | None
    timeline: Timeline | None = None
    """None until it is analysed."""
    seconds_done: Seconds = 0
    _released: bool = False
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def check(self) -> None:
        if self._released:
            raise HTTPException(410, GONE)

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """One user at a time, as each file has one position."""
        async with self._lock:
            try:
                self.check()
                yield
            finally:
                if self._released:
                    self._close()

    def release(self) -> None:
        """Work that is under way stops at its next `check`, and the files close after it."""
        self._released = True
        if not self._lock.locked():
            self._close()

    def _close(self) -> None:
        self.upload.close()
        self.wav.close()


class HeldTimelines:
    """At most `MOST_HELD`, of which the one unused for longest goes first. Use it from the event loop only."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[HeldTimeline, asyncio.TimerHandle]] = {}  # the one unused for longest first

    def add(self, held: HeldTimeline) -> str:
        """Returns its id."""
        if len(self._held) >= MOST_HELD:
            self.release(next(iter(self._held)))
        key = secrets.token_urlsafe(16)
        self._put(key, held)
        return key

    def get(self, key: str) -> HeldTimeline:
        held = self._pop(key)
        self._put(key, held)
        return held

    def release(self, key: str) -> None:
        self._pop(key).release()

    def _put(self, key: str, held: HeldTimeline) -> None:
        self._held[key] = held, asyncio.get_running_loop().call_later(IDLE_SECONDS, self.release, key)

    def _pop(self, key: str) -> HeldTimeline:
        if key not in self._held:
            raise HTTPException(410, GONE)
        held, expiry = self._held.pop(key)
        expiry.cancel()
        return held
