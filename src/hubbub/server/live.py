"""Live audio over a WebSocket."""

from anyio import to_thread
from fastapi import WebSocket, WebSocketDisconnect

from hubbub.audio.raw import decode_pcm
from hubbub.audio.recording import Converter
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import RATE
from hubbub.errors import AudioError, HubbubError
from hubbub.timeline.live import Status


async def listen(
    socket: WebSocket, rate: int = RATE, channels: int = 1, false_accept: float = DEFAULT_FALSE_ACCEPT
) -> None:
    """Binary messages are 16-bit little-endian samples, and each quarter second gets a status. Any text ends it."""
    await socket.accept()
    try:
        try:
            await _stream(socket, rate, channels, false_accept)
        except HubbubError as error:
            await socket.send_json({"error": str(error)})
            await socket.close(1007)
    except WebSocketDisconnect:
        pass


async def _stream(socket: WebSocket, rate: int, channels: int, false_accept: float) -> None:
    if channels < 1:
        raise AudioError("There must be at least one channel")
    convert, held = Converter(rate, channels), b""
    listener = await to_thread.run_sync(lambda: socket.app.state.gallery.listen(false_accept=false_accept))

    def hear(data: bytes) -> list[Status]:
        return listener.feed(convert(decode_pcm(data, 2, channels)))

    while (message := await socket.receive()).get("bytes") is not None:
        held += message["bytes"]
        whole = len(held) - len(held) % (2 * channels)  # a message may end within a frame
        for status in await to_thread.run_sync(hear, held[:whole]):
            await socket.send_json(status.to_dict())
        held = held[whole:]
    if message["type"] == "websocket.receive":
        await socket.send_json({"finished": True, "turns": [turn.to_dict() for turn in listener.finish()]})
        await socket.close()
