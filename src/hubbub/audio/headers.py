"""What decoders do not tell of a file: where other files are joined to it, and whether its header's length holds."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from hubbub.audio.files import FileView

HEAD_BYTES = 4096
SCAN_BYTES = 1 << 20
MOST_CHUNKS = 1000
# A program that writes to a pipe cannot go back to fill in the length, and leaves about 2**31 or 2**32.
PLACEHOLDER_BYTES = range(0x7F00_0000, 0x8000_1000), range(0xFF00_0000, 1 << 32), range(1 << 62, 1 << 64)
TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LIST")

MATROSKA_SEGMENT = re.compile(rb"(?s)\x1a\x45\xdf\xa3.{1,100}?\x18\x53\x80\x67(?=[^\0])")
ID3_TAG = re.compile(rb"ID3[\x02-\x04]\0[\0\x40\x80][\0-\x7f]{4}[A-Z]{3}")
# By a file's first bytes, how another of its kind begins.
BEGINNINGS = {
    b"fLaC": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    b"OggS": re.compile(rb"OggS\0\x02\0{8}"),
    b"ID3": ID3_TAG,
    b"\xff": ID3_TAG,
}
SMALLEST_PART_BYTES = 300  # more than the first page of an Ogg stream, which those of its other tracks follow


@dataclass(frozen=True)
class ChunkFormat:
    first: int
    """The position of the first chunk."""
    header: struct.Struct
    """A chunk's name and size."""
    samples_name: bytes = b"data"
    alignment: int = 2
    counted: int = 0
    """The bytes of its own header that a chunk's size includes."""
    preamble: int = 0
    """The bytes of the samples' chunk that come before the samples."""


RIFF = ChunkFormat(12, struct.Struct("<4sI"))
CHUNK_FORMATS = {
    b"RIFF": RIFF,
    b"RF64": RIFF,
    b"RIFX": ChunkFormat(12, struct.Struct(">4sI")),
    b"FORM": ChunkFormat(12, struct.Struct(">4sI"), b"SSND", preamble=8),
    b"riff": ChunkFormat(40, struct.Struct("<4s12xQ"), alignment=8, counted=24),
    b"caff": ChunkFormat(8, struct.Struct(">4sQ"), alignment=1, preamble=4),
}


@dataclass(frozen=True)
class Extent:
    """Where the samples lie in a file of the WAV family, in bytes."""

    first: int
    declared: int | None
    """Their size by the header; None if it gives none."""
    present: int
    """Their size in fact."""

    @property
    def is_cut_off(self) -> bool:
        return self.declared is not None and self.present + 16 < self.declared

    @property
    def is_understated(self) -> bool:
        return self.present > (self.declared or 0)


def joined_parts(file: FileView, head: bytes) -> list[FileView]:
    """The files that were joined end to end to make this one. FFmpeg stops or stumbles at most such joints."""
    starts = [0, *_declared_joints(file, head), *_found_joints(file, head)]
    return [file.view(first, end) for first, end in zip(starts, [*starts[1:], file.size], strict=True)]


def _declared_joints(file: FileView, head: bytes) -> Iterator[int]:
    """Where a file ends by its header, and another of its kind begins."""
    position = declared_size(head)
    while position and (following := file.read_at(position, HEAD_BYTES))[:4] == head[:4]:
        yield position
        if not (size := declared_size(following)):
            return
        position += size


def declared_size(head: bytes) -> int | None:
    """That of a whole WAV or Matroska file, in bytes."""
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return 8 + int.from_bytes(head[4:8], "little")
    if not (segment := MATROSKA_SEGMENT.match(head)):
        return None
    width = 9 - head[segment.end()].bit_length()  # of a number whose leading zeros tell its width (RFC 8794)
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[segment.end() :][:width]) & unknown
    return None if size == unknown else segment.end() + width + size


def _found_joints(file: FileView, head: bytes) -> Iterator[int]:
    beginning = next((pattern for magic, pattern in BEGINNINGS.items() if head.startswith(magic)), None)
    if beginning is None:
        return
    previous = 0
    for first in range(0, file.size, SCAN_BYTES):
        for found in beginning.finditer(file.read_at(first, SCAN_BYTES + 16)):
            position = first + found.start()
            if position - previous > SMALLEST_PART_BYTES:
                yield position
            previous = position


def extent_of_samples(file: FileView, head: bytes) -> Extent | None:
    """None for a format that does not declare it in bytes."""
    if not (declaration := _declaration(file, head)):
        return None
    first, declared = declaration
    rest = max(0, file.size - first)
    if declared < rest and _only_metadata_follows(file, head, first + declared):
        return Extent(first, declared, declared)
    is_placeholder = not declared or any(declared in sizes for sizes in PLACEHOLDER_BYTES)
    return Extent(first, None if is_placeholder else declared, rest)


def _declaration(file: FileView, head: bytes) -> tuple[int, int] | None:
    """The position of the first sample, and the samples' size by the header."""
    if len(head) < 40:
        return None
    if head.startswith(b".snd"):
        return struct.unpack_from(">II", head, 4)
    if head.startswith(b"NIST"):
        return _sphere_declaration(head)
    if not (chunks := CHUNK_FORMATS.get(head[:4])):
        return None
    position = chunks.first
    for _ in range(MOST_CHUNKS):
        if not (chunk := _chunk_at(file, chunks, position)):
            break
        name, size = chunk
        position += chunks.header.size
        if name == chunks.samples_name:
            size = int.from_bytes(head[28:36], "little") if head[12:16] == b"ds64" else size
            return position + chunks.preamble, max(0, size - chunks.preamble)
        position += size + -size % chunks.alignment
    return None


def _sphere_declaration(head: bytes) -> tuple[int, int] | None:
    fields = dict(re.findall(rb"(\w+) -\w+ (\d{1,18})\s", head.partition(b"end_head")[0]))
    if b"shorten" in head or not head[8:15].strip().isdigit():
        return None
    count, channels, width = (
        int(fields.get(name, 1)) for name in (b"sample_count", b"channel_count", b"sample_n_bytes")
    )
    return int(head[8:15]), count * channels * width


def _chunk_at(file: FileView, chunks: ChunkFormat, position: int) -> tuple[bytes, int] | None:
    header = file.read_at(position, chunks.header.size)
    if len(header) < chunks.header.size:
        return None
    name, size = chunks.header.unpack(header)
    return name, max(0, size - chunks.counted)


def _only_metadata_follows(file: FileView, head: bytes, end: int) -> bool:
    """Otherwise it is more audio: the recorder died before it brought the header up to date."""
    if file.size - end < 32:
        return True
    chunks = CHUNK_FORMATS.get(head[:4], RIFF)
    for position in (end, end + -end % chunks.alignment):  # not every writer pads a chunk
        name, size = _chunk_at(file, chunks, position) or (b"", 0)
        is_chunk = re.fullmatch(rb"[\w ]{4}", name) and position + size <= file.size
        if is_chunk or file.read_at(position, 8).startswith(TAGS):
            return True
    return False


def is_last_ogg_page_whole(file: FileView) -> bool:
    """Ogg declares no length, but each page does (RFC 3533, section 6)."""
    tail = file.read_at(max(0, file.size - (1 << 16)), 1 << 16)
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    return len(page) >= 27 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
