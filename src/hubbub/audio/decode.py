"""Files to blocks of samples, whatever their names say that they are. A flaw gets a notice, and the rest is read."""

from collections.abc import Iterator

from hubbub.audio import headers
from hubbub.audio.blocks import Block, Notify, check_size, skip
from hubbub.audio.files import FileView
from hubbub.audio.uncompressed import decode_uncompressed, open_uncompressed
from hubbub.base.units import Seconds
from hubbub.errors import AudioError


def decode(file: FileView, start: Seconds, notify: Notify) -> Iterator[Block]:
    """The audio from `start` on, with the channels of all its tracks side by side."""
    head = file.read_at(0, headers.HEAD_BYTES)
    if not head:
        raise AudioError("the file is empty")
    if head.startswith(b"NIST") and b"ulaw,embedded-shorten" in head:
        raise AudioError("mu-law SPHERE with shorten compression is not supported", "Convert it with sph2pipe")
    parts = headers.joined_parts(file, head)
    return _decode_part(file, start, notify) if len(parts) == 1 else skip(_decode_parts(parts, notify), start)


def read_header(file: FileView) -> tuple[int, Seconds] | None:
    """The rate and the length, if they can be had exactly without decoding."""
    head = file.read_at(0, headers.HEAD_BYTES)
    extent = headers.extent_of_samples(file, head)
    if not extent or len(headers.joined_parts(file, head)) > 1 or (sound := open_uncompressed(file, extent)) is None:
        return None
    with sound:
        check_size(sound.samplerate, sound.channels, sound.frames / sound.samplerate)
        return sound.samplerate, sound.frames / sound.samplerate


def estimate_seconds(file: FileView) -> Seconds:
    """0 if there is no telling without decoding."""
    if header := read_header(file):
        return header[1]
    from hubbub.audio.ffmpeg import shown_seconds

    return sum(map(shown_seconds, headers.joined_parts(file, file.read_at(0, headers.HEAD_BYTES))))


def _decode_parts(parts: list[FileView], notify: Notify) -> Iterator[Block]:
    for number, part in enumerate(parts, 1):
        blocks = _decode_part(part, 0, notify)
        try:
            first = next(blocks, None)
        except AudioError as error:
            if part.read_at(0, 3) != b"ID3":  # a tag need not have audio after it
                notify(f"part {number} of the {len(parts)} that are joined in it is left out, as {error.cause}")
            continue
        if first:
            yield first
            yield from blocks


def _decode_part(file: FileView, start: Seconds, notify: Notify) -> Iterator[Block]:
    head = file.read_at(0, headers.HEAD_BYTES)
    extent = headers.extent_of_samples(file, head)
    sound = open_uncompressed(file, extent) if extent else None
    if sound is None:
        from hubbub.audio.ffmpeg import decode_with_ffmpeg

        is_stale_wav = bool(extent and extent.is_understated and head[8:12] == b"WAVE")
        blocks = decode_with_ffmpeg(file, start, notify, ignore_length=is_stale_wav)
    else:
        blocks = decode_uncompressed(sound, start)
    if first := next(blocks, None):  # a file that is refused gets no notice as well
        if flaw := _flaw_in_length(file, head, extent):
            notify(flaw)
        yield first
        yield from blocks


def _flaw_in_length(file: FileView, head: bytes, extent: headers.Extent | None) -> str | None:
    if head.startswith(b"OggS") and not headers.is_last_ogg_page_whole(file):
        return "it is cut off: its last Ogg page is incomplete"
    if not extent:
        declared = headers.declared_size(head) or 0
        return f"it is cut off: it has {file.size / declared:.0%} of its size" if file.size < declared else None
    if not extent.declared:
        return None
    if extent.is_cut_off:
        return f"it is cut off: it holds {extent.present / extent.declared:.0%} of the audio that its header declares"
    if extent.is_understated:
        return f"its header declares only {extent.declared / extent.present:.0%} of its audio; all of it is read"
    return None
