"""Live audio over a WebSocket."""

from contextlib import suppress

from anyio import to_thread
from fastapi import WebSocket, WebSocketDisconnect

from hubbub.audio.blocks import Converter
from hubbub.audio.raw import decode_pcm
from hubbub.base.units import RATE
from hubbub.errors import AudioError, HubbubError
from hubbub.server.options import FalseAccept
from hubbub.server.routing import check_options
from hubbub.timeline.live import Status

OPTIONS = {"rate", "channels", "channel", "false_accept", "token"}


async def listen(
    socket: WebSocket, false_accept: FalseAccept, rate: int = RATE, channels: int = 1, channel: int | None = None
) -> None:
    """Binary messages are 16-bit little-endian samples, and each quarter second gets a status. Any text ends it."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            check_options(socket.query_params.multi_items(), OPTIONS)
            await _stream(socket, rate, channels, channel, false_accept)
        except HubbubError as error:
            await socket.send_json({"error": str(error)})
            await socket.close(1007)


async def _stream(socket: WebSocket, rate: int, channels: int, channel: int | None, false_accept: float | None) -> None:
    if channels < 1:
        raise AudioError("There must be at least one channel")
    if channel is not None and not 1 <= channel <= channels:
        raise AudioError(f"The audio has no channel {channel}", f"Choose from 1 to {channels}")
    chosen = slice(channel - 1, channel) if channel else slice(None)
    convert, held = Converter(rate, 1 if channel else channels), b""
    listener = await to_thread.run_sync(lambda: socket.app.state.gallery.listen(false_accept=false_accept))

    def feed(data: bytes) -> list[Status]:
        return listener.feed(convert(decode_pcm(data, 2, channels)[:, chosen]))

    while (message := await socket.receive()).get("bytes") is not None:
        held += message["bytes"]
        whole = len(held) - len(held) % (2 * channels)  # a message may end within a frame
        for status in await to_thread.run_sync(feed, held[:whole]):
            await socket.send_json(status.to_dict())
        held = held[whole:]
    if message["type"] == "websocket.receive":
        await socket.send_json({"finished": True, "turns": [turn.to_dict() for turn in listener.finish()]})
        await socket.close()
