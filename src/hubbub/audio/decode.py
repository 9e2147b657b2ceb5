"""Files to blocks of samples: libsndfile for the uncompressed formats and FLAC, FFmpeg for the rest."""

import io
import os
import re
import sys
from collections.abc import Iterator
from itertools import chain, groupby
from typing import IO, Any

import numpy as np
import soundfile

from hubbub.base import limits
from hubbub.base.units import Array, Seconds
from hubbub.errors import AudioError

Block = tuple[Array, int]
"""Samples as [frames, channels] float32, and their rate."""

BLOCK_FRAMES = 1 << 16
LIBSNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b"NIST", b".snd", b"caff")
# Playlists and other formats that name further files or addresses are left out on purpose.
FFMPEG_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,tta,w64,wav,wv"
)
# A program that writes to a pipe cannot go back to fill in the length, and leaves about 2**31 or 2**32.
PLACEHOLDER_BYTES = 0x7F00_0000
UNKNOWN_FRAMES = 1 << 62


class DiskFile(io.BufferedReader):
    """A file that libsndfile may open again by its name, which spares it calling back into Python for each read."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(io.FileIO(path))
        self.path = os.fspath(path) if sys.platform == "win32" else os.fsencode(path)


def decode(file: IO[bytes], start: Seconds = 0) -> Iterator[Block]:
    """The audio of a seekable file from `start` on, whatever its name says that it is."""
    head = _head(file)
    if not head:
        raise AudioError("the file is empty")
    if head.startswith(b"NIST") and b"ulaw,embedded-shorten" in head:
        raise AudioError("mu-law SPHERE with shorten compression is not supported", "Convert it with sph2pipe")
    sound = _open_with_libsndfile(file, head)
    if sound is None:
        if head.startswith(b"OggS"):
            _check_last_ogg_page(file)
        file.seek(0)
        yield from skip(_decode_with_ffmpeg(file, counts_frames=b"Xing" in head or b"Info" in head), start)
        return
    with sound:
        yield from _decode_with_libsndfile(sound, head, start)


def read_header(file: IO[bytes]) -> tuple[int, Seconds] | None:
    """The rate and the length, if the header gives them exactly."""
    head = _head(file)
    if (sound := _open_with_libsndfile(file, head)) is None:
        return None
    with sound:
        _check_header(sound, head)
        return sound.samplerate, sound.frames / sound.samplerate


def skip(blocks: Iterator[Block], seconds: Seconds) -> Iterator[Block]:
    for samples, rate in blocks:
        dropped = min(len(samples), round(seconds * rate))
        seconds -= dropped / rate
        if dropped < len(samples):
            yield samples[dropped:], rate


def check_size(rate: float, channels: int, seconds: Seconds) -> None:
    if not limits.LOWEST_RATE <= rate <= limits.HIGHEST_RATE:
        raise AudioError(f"its sample rate, {rate} Hz, is outside {limits.LOWEST_RATE} to {limits.HIGHEST_RATE} Hz")
    if channels > limits.MOST_CHANNELS:
        raise AudioError(f"it has {channels} channels, and the limit is {limits.MOST_CHANNELS}")
    if seconds > limits.MOST_HOURS * 3600:
        raise AudioError(f"it is longer than the limit of {limits.MOST_HOURS} hours", "Split it")


def _cut_off(detail: str) -> AudioError:
    return AudioError(f"the file is cut off or damaged ({detail})", "Copy or export it again")


def _head(file: IO[bytes]) -> bytes:
    head = file.read(4096)
    file.seek(0)
    return head


def _open_with_libsndfile(file: IO[bytes], head: bytes) -> soundfile.SoundFile | None:
    """None for what FFmpeg should read instead: another codec in the same container, or no length in the header."""
    if not head.startswith(LIBSNDFILE_MAGIC):
        return None
    try:
        sound = soundfile.SoundFile(
            file.path if isinstance(file, DiskFile) and _goes_by_content(file) else _Nameless(file)
        )
    except soundfile.LibsndfileError:
        return None
    if 0 < sound.frames < UNKNOWN_FRAMES and not sound.subtype.startswith(("MPEG", "GSM")):
        return sound
    sound.close()
    return None


def _goes_by_content(file: DiskFile) -> bool:
    """By name, soundfile takes *.raw for bare samples, and libsndfile takes - for standard input."""
    return not os.fsdecode(file.path).lower().endswith((".raw", "-"))


def _decode_with_libsndfile(sound: soundfile.SoundFile, head: bytes, start: Seconds) -> Iterator[Block]:
    rate = sound.samplerate
    _check_header(sound, head)
    position = min(round(start * rate), sound.frames) if sound.seekable() else 0

    def read(position: int) -> Iterator[Block]:
        if position:
            sound.seek(position)
        while position < sound.frames:
            samples = sound.read(min(BLOCK_FRAMES, sound.frames - position), dtype="float32", always_2d=True)
            if not len(samples):
                raise _cut_off(f"it ends at {position / rate:.1f} s of {sound.frames / rate:.1f} s")
            position += len(samples)
            yield samples, rate

    try:
        yield from skip(read(position), max(0, start - position / rate))
    except soundfile.LibsndfileError as error:
        raise _cut_off("its audio cannot be decoded to the end") from error


def _check_header(sound: soundfile.SoundFile, head: bytes) -> None:
    """libsndfile reads a cut-off file as a shorter one, and tells of that only in its log."""
    check_size(sound.samplerate, sound.channels, sound.frames / sound.samplerate)
    lengths = [
        (int(declared), int(present))
        for declared, present in re.findall(
            r"^\s*(?:data|SSND|Data Size|riff)\s*: (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE
        )
    ]
    if sound.format == "RF64":
        sizes = re.search(r"Length : (\d+).*?Riff size : (\d+)", sound.extra_info, re.DOTALL)
        lengths += [(int(sizes[2]), int(sizes[1]))] if sizes else []
    if sound.format == "NIST":
        lengths += [(int(frames), sound.frames) for frames in re.findall(rb"sample_count -i (\d+)", head)]
    for declared, present in lengths:
        if present + 16 < declared < PLACEHOLDER_BYTES:
            raise _cut_off(f"it holds {present / declared:.0%} of the audio that its header declares")


def _check_last_ogg_page(file: IO[bytes]) -> None:
    """Ogg declares no length, but each page does (RFC 3533, section 6)."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - (1 << 16)))
    tail = file.read()
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise _cut_off("its last Ogg page is incomplete")


def _decode_with_ffmpeg(file: IO[bytes], counts_frames: bool) -> Iterator[Block]:
    import av

    options = {"format_whitelist": FFMPEG_FORMATS, "protocol_whitelist": "none"}
    try:
        container = av.open(_Nameless(file), "r", options=options)
    except av.FFmpegError as error:
        raise AudioError("it is not audio in a known format, or its header is cut off") from error
    with container:
        stream: Any = container.streams.best("audio")
        if stream is None or stream.codec_context is None:
            raise AudioError("it has no audio track that can be decoded")
        # For other formats FFmpeg guesses the duration from the bit rate.
        kind = container.format.name.split(",")[0]
        exact = kind in ("mov", "matroska", "asf", "flac") or (kind == "mp3" and counts_frames)
        declared = (container.duration or 0) / av.time_base if exact else 0
        check_size(stream.codec_context.rate or limits.LOWEST_RATE, stream.codec_context.channels, declared)
        reached = 0.0

        def frames() -> Iterator[av.AudioFrame]:
            nonlocal reached
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == stream.index:
                    yield from stream.decode(packet)

        try:
            yield from _as_floats(frames())
        except av.FFmpegError as error:
            raise _cut_off(f"decoding fails after {reached:.1f} s") from error
        if reached < declared * 0.99 - 0.25:
            raise _cut_off(f"it ends at {reached:.1f} s of {declared:.1f} s")


def _as_floats(frames: Iterator[Any]) -> Iterator[Block]:
    import av

    # Joined files and broadcasts change their layout midway, and a resampler serves one layout.
    for (rate, channels, _), run in groupby(frames, lambda f: (f.sample_rate, f.layout.nb_channels, f.format.name)):
        resampler = av.AudioResampler(format="flt", frame_size=BLOCK_FRAMES)
        for frame in chain(run, [None]):
            for floats in resampler.resample(frame):
                yield np.asarray(floats.to_ndarray()).reshape(-1, channels), rate


class _Nameless:
    """A file without its name, so that decoders go by the content and not by the extension."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """FFmpeg probes before the start of short files, and expects -1 there."""
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError):
            return -1
