"""Receiving a request's body, within limits of size and time."""

import anyio
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

STALL_SECONDS = 30
SLOWEST_BYTES_PER_SECOND = 1000


class Bodies:
    """The bodies that are still arriving."""

    def __init__(self) -> None:
        self._waits: dict[anyio.CancelScope, None] = {}  # the longest first

    def limited(self, receive: Receive, most_bytes: int) -> Receive:
        began, received, complete = anyio.current_time(), 0, False

        async def receiving() -> Message:
            nonlocal received, complete
            if complete:
                return await receive()
            paid_until = began + received / SLOWEST_BYTES_PER_SECOND
            message = await self._wait(receive, min(anyio.current_time(), paid_until) + STALL_SECONDS)
            received += len(message.get("body", b""))
            if received > most_bytes:
                raise HTTPException(413, too_large(most_bytes))
            complete = not message.get("more_body")
            return message

        return receiving

    def drop_most_stalled(self) -> bool:
        """Makes room for another request, if any body is being waited for."""
        if not self._waits:
            return False
        scope = next(iter(self._waits))
        del self._waits[scope]
        scope.cancel()
        return True

    async def _wait(self, receive: Receive, deadline: float) -> Message:
        with anyio.CancelScope(deadline=deadline) as scope:
            self._waits[scope] = None
            try:
                return await receive()
            finally:
                self._waits.pop(scope, None)
        raise HTTPException(
            408, "The upload stalled. Check the connection, and send it again.", {"Connection": "close"}
        )


def too_large(most_bytes: int) -> str:
    return f"The body is larger than the limit of {most_bytes >> 20} MB. Send audio as a multipart field called file."
