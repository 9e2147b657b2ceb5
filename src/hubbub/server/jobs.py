"""Running a request's work in a thread: beside work of its own length, and only while its client waits."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple, TypeVar

from anyio import CancelScope, CapacityLimiter, to_thread
from fastapi import Depends, Request, UploadFile
from starlette.requests import ClientDisconnect

from hubbub.audio import Recording
from hubbub.base.parallel import WORKERS
from hubbub.base.units import Seconds
from hubbub.gallery import Gallery

Answer = TypeVar("Answer")


class Queue(NamedTuple):
    """For jobs on less than so much audio."""

    seconds: Seconds
    limiter: CapacityLimiter


def make_queues() -> list[Queue]:
    """A job waits only behind others of its own queue."""
    sizes = {20: WORKERS, 180: 2, 1200: 2, math.inf: 2}
    return [Queue(seconds, CapacityLimiter(at_once)) for seconds, at_once in sizes.items()]


class RequestJob:
    """The work of one request."""

    def __init__(self, request: Request) -> None:
        self.gallery: Gallery = request.app.state.gallery
        self._request = request
        self._queues: list[Queue] = request.app.state.queues
        self._uploads: list[Recording] = []
        self._abandoned = False

    def recording(self, upload: UploadFile, channel: int | None = None, end: Seconds | None = None) -> Recording:
        """An upload whose length decides the job's queue, and whose reading stops if the client goes."""
        name = upload.filename or "the upload"
        self._uploads.append(Recording(upload.file, end=end, name=name, channel=channel, on_block=self.check))
        return self._uploads[-1]

    def check(self) -> None:
        """Raises if nobody waits for the answer any more."""
        if self._abandoned:
            raise ClientDisconnect

    async def run(self, work: Callable[[], Answer], seconds: Seconds = 0) -> Answer:
        """`seconds` is how much audio the work covers beside the uploads."""
        try:
            return await asyncio.shield(self._run(work, seconds))
        except asyncio.CancelledError:  # The server is stopping. Unshielded, this would wait for the thread to end.
            self._abandoned = True
            raise

    async def _run(self, work: Callable[[], Answer], seconds: Seconds) -> Answer:
        with CancelScope() as scope:
            watching = asyncio.create_task(self._watch(scope))
            try:
                return await to_thread.run_sync(work, limiter=await self._limiter(seconds))
            finally:
                watching.cancel()
        raise ClientDisconnect

    async def _watch(self, scope: CancelScope) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass
        self._abandoned = True
        scope.cancel()

    async def _limiter(self, seconds: Seconds) -> CapacityLimiter:
        """Bytes say little of a file's length, so each queue measures it, but only as far as its own bound."""
        for bound, limiter in self._queues[:-1]:
            if seconds >= bound:
                continue
            if not self._uploads or await to_thread.run_sync(_fit, self._uploads, bound - seconds, limiter=limiter):
                return limiter
        return self._queues[-1].limiter


def _fit(recordings: Sequence[Recording], seconds: Seconds) -> bool:
    """Are these together shorter than `seconds`?"""
    for recording in recordings:
        seconds -= replace(recording, end=min(recording.end or math.inf, seconds + 1)).seconds()
        if seconds <= 0:
            return False
    return True


async def _job(request: Request) -> RequestJob:
    return RequestJob(request)


Job = Annotated[RequestJob, Depends(_job)]
