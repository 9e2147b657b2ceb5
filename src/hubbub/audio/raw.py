"""Samples without a container, and WAV streams as they arrive. FFmpeg would hold back seconds of one to probe it."""

import io
import struct
from collections.abc import Iterator
from functools import cache
from typing import IO

import numpy as np
import soundfile

from hubbub.audio.blocks import Block, check_size
from hubbub.base.units import RATE, Array
from hubbub.errors import AudioError

SIGNED = {1: "PCM_S8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}
# By WAV's format tag, and bytes per sample.
ENCODINGS = {(1, 1): "PCM_U8", (1, 2): "PCM_16", (1, 3): "PCM_24", (1, 4): "PCM_32"}
ENCODINGS |= {(3, 4): "FLOAT", (3, 8): "DOUBLE", (6, 1): "ALAW", (7, 1): "ULAW"}
EXTENSIBLE = 0xFFFE
MOST_HEADER_BYTES = 16 << 20
BLOCKS_PER_SECOND = 20
REMEDY = "Make one with: ffmpeg -i INPUT -f wav -"


def decode_pcm(data: bytes, width: int, channels: int) -> Array:
    """[frames, channels] from signed little-endian samples of `width` bytes."""
    check_size(RATE, channels, 0)
    if width not in SIGNED or channels < 1 or len(data) % (width * channels):
        raise AudioError(f"{len(data)} bytes are not whole frames of {channels} channels and {width} bytes a sample")
    return _decode(data, SIGNED[width], channels)


def decode_wav_stream(stream: IO[bytes]) -> Iterator[Block]:
    """`stream` is buffered. The length in its header is ignored."""
    header = _format_chunk(stream)
    tag, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", header)
    tag = int.from_bytes(header[24:26], "little") if tag == EXTENSIBLE else tag
    check_size(rate, channels, 0)
    if not channels or not (encoding := ENCODINGS.get((tag, frame_bytes / channels))):
        raise AudioError("The WAV stream is compressed, or its header is damaged", REMEDY)
    while data := stream.read(rate // BLOCKS_PER_SECOND * frame_bytes):
        yield _decode(data, encoding, channels), rate


def _format_chunk(stream: IO[bytes]) -> bytes:
    """Reads up to the first sample."""
    start, found, left = stream.read(12), b"", MOST_HEADER_BYTES
    while start[:4] in (b"RIFF", b"RF64") and start[8:] == b"WAVE" and len(chunk := stream.read(8)) == 8:
        name, size = struct.unpack("<4sI", chunk)
        if name == b"data" and len(found) >= 16:
            return found
        if (left := left - 8 - size) < 0:
            break
        content = stream.read(size + size % 2)
        found = content if name == b"fmt " else found
    raise AudioError("The stream is not WAV" if start else "The stream is empty", REMEDY)


def _decode(data: bytes, encoding: str, channels: int) -> Array:
    """In numpy: libsndfile would call back into Python, where a Ctrl-C is lost."""
    width = next((width for (_, width), name in ENCODINGS.items() if name == encoding), 1)
    raw = np.frombuffer(data, np.uint8, len(data) - len(data) % (width * channels))
    if width == 1:
        samples = _byte_values(encoding)[raw]
    elif encoding.startswith("PCM"):
        samples = np.pad(raw.reshape(-1, width), ((0, 0), (4 - width, 0))).view("<i4") / 2**31
    else:
        samples = raw.view(f"<f{width}")
    return samples.astype(np.float32).reshape(-1, channels)


@cache
def _byte_values(encoding: str) -> Array:
    return soundfile.read(io.BytesIO(bytes(range(256))), format="RAW", subtype=encoding, channels=1, samplerate=RATE)[0]
