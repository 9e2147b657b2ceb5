"""Audio as every browser plays it: 16-bit WAV, in a nameless temporary file."""

import os
import re
import tempfile
import wave
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from fastapi import Response
from fastapi.responses import StreamingResponse

from hubbub.base.units import RATE, Array

MEDIA_TYPE = "audio/wav"
PART_BYTES = 1 << 20


def schema(status: int = 200) -> dict[str, Any]:
    """What tells a route's schema that it answers with audio."""
    content = {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
    return {"status_code": status, "response_class": Response, "responses": {status: {"content": content}}}


def to_pcm16(samples: Array) -> bytes:
    return np.rint(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def write_wav(blocks: Iterable[Array]) -> IO[bytes]:
    file = tempfile.SpooledTemporaryFile(PART_BYTES)  # noqa: SIM115 - the caller closes it
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        for block in blocks:
            sound.writeframesraw(to_pcm16(block))
    return file


def send_whole(file: IO[bytes]) -> Response:
    """Closes the file once it is sent."""

    def parts() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while part := file.read(PART_BYTES):
                yield part

    headers = {"Content-Length": str(file.seek(0, os.SEEK_END))}
    return StreamingResponse(parts(), headers=headers, media_type=MEDIA_TYPE)


def send_range(file: IO[bytes], header: str) -> Response:
    """The start of the bytes that a Range header asks for. A player asks again for the rest (RFC 9110, 15.3.7)."""
    size = file.seek(0, os.SEEK_END)
    found = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", header)
    first, last = (int(found[1]), int(found[2] or size)) if found else (size, size)
    last = min(last, size - 1, first + PART_BYTES - 1)
    if first > last:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
    file.seek(first)
    headers = {"Content-Range": f"bytes {first}-{last}/{size}", "Accept-Ranges": "bytes"}
    return Response(file.read(last - first + 1), 206, headers, MEDIA_TYPE)
