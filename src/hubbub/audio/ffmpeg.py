"""Compressed audio and the sound of videos, through FFmpeg: every track, at the times that a player shows."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

import av
import numpy as np

from hubbub.audio.blocks import BLOCK_FRAMES, Block, Notify, check_size, side_by_side, silence, skip
from hubbub.audio.clock import Clock
from hubbub.audio.files import FileView
from hubbub.base import limits
from hubbub.base.units import Seconds
from hubbub.errors import AudioError

# Playlists and other formats that name further files or addresses are left out on purpose.
FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,avr,caf,codec2,dsf,dss,dts,dtshd,dv,eac3,flac,flv,iff,ilbc,ircam,"
    "loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nut,ogg,oma,pvf,qcp,rm,shn,sox,swf,tak,truehd,"
    "tta,voc,w64,wav,wtv,wv,wve,xwma"
)
# In these, a packet has no timestamp of its own, and what is lost is measured in bytes.
BARE_STREAMS = ("mp3", "aac", "ac3", "eac3", "dts", "loas", "amr", "wav")
# In these, time starts at zero, and a player waits for sound that starts later. Others start at their first packet.
ZERO_BASED = ("mov", "matroska")
LATEST_START_SECONDS = 600  # a later one is the clock of the broadcast that the file was cut from
JITTER_SECONDS = 0.1  # timestamps are rounded, and some are guessed; FFmpeg's own resampler allows as much
FLAC_JITTER_SECONDS = 0.001
LOUDEST_LOSSY_SAMPLE = 4  # a damaged frame can decode to any value


def decode_with_ffmpeg(file: FileView, start: Seconds, notify: Notify, ignore_length: bool = False) -> Iterator[Block]:
    """Each track is read through a container of its own, so that none waits in memory for another."""
    with _open(file, ignore_length) as container:
        streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
        if not streams:
            raise AudioError("it has no audio track that can be decoded")
        if len(streams) < len(container.streams.audio):
            notify("one of its tracks cannot be decoded, and is left out")
        check_size(limits.LOWEST_RATE, sum(stream.codec_context.channels or 1 for stream in streams), 0)
        if len(streams) == 1:
            yield from Track(file, container, streams[0].index, notify).blocks(start)
            return
        tracks = [_track_blocks(file, stream.index, notify) for stream in streams]
    yield from skip(side_by_side(tracks), start)


def shown_seconds(file: FileView) -> Seconds:
    """From the header, or else guessed from the bit rate."""
    with suppress(AudioError), _open(file) as container:
        return (container.duration or 0) / av.time_base
    return 0


def _open(file: FileView, ignore_length: bool = False) -> Any:
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    if ignore_length:
        options["ignore_length"] = "1"
    try:
        container = av.open(file.view(), "r", container_options=options)
        if container.format.name != "aac":
            return container
        container.close()  # its parser would hide where in the file each packet lies
        return av.open(file.view(), "r", "aac", container_options={"fflags": "+noparse+nofillin"})
    except av.FFmpegError as error:
        raise AudioError("it is not audio in a known format, or its header is cut off") from error


def _track_blocks(file: FileView, index: int, notify: Notify) -> Iterator[Block]:
    """A track without a single frame still has its channels, so that those of later tracks keep their numbers."""
    with _open(file) as container:
        context = container.streams[index].codec_context
        blocks = Track(file, container, index, notify).blocks(0)
        yield next(blocks, (np.zeros((0, context.channels or 1), np.float32), context.rate or limits.LOWEST_RATE))
        yield from blocks


class Track:
    """One audio stream of an open container."""

    def __init__(self, file: FileView, container: Any, index: int, notify: Notify) -> None:
        self._container, self._stream = container, container.streams[index]
        self._format = container.format.name.partition(",")[0]
        jitter = FLAC_JITTER_SECONDS if self._format == "flac" else JITTER_SECONDS
        self._clock = Clock(self._origin(), self._exact_end(file), jitter, notify)
        self._good_bytes, self._good_seconds, self._next_byte = 0, 0.0, 0
        for stream in container.streams:
            if stream.index != index:
                stream.discard = av.stream.Discard.all
        if self._format == "flac":  # or a damaged frame would come out as a burst of noise
            self._stream.codec_context.options = {"err_detect": "crccheck+explode"}

    def blocks(self, start: Seconds) -> Iterator[Block]:
        check_size(limits.LOWEST_RATE, 1, self._clock.declared_seconds)
        frames = self._frames_from(start)
        if (first := next(frames, None)) is None:
            return
        if start and self._format == "flac":
            self._clock.position = min(start, first.time)
        skipped = self._clock.position
        yield from skip(self._as_blocks(chain([first], frames)), start - skipped)
        self._clock.finish()

    def _origin(self) -> Seconds:
        """The timestamp that a player shows as 0:00."""
        first = (self._container.start_time or 0) / av.time_base
        return 0 if self._format in ZERO_BASED and first < LATEST_START_SECONDS else first

    def _exact_end(self, file: FileView) -> Seconds:
        """The last timestamp by the header, or 0 where FFmpeg would guess it from the bit rate or from a video."""
        head = file.read_at(0, 4096)
        counts_frames = self._format == "mp3" and (b"Xing" in head or b"Info" in head)
        if self._format in ("mov", "flac") or counts_frames:
            return float(((self._stream.start_time or 0) + (self._stream.duration or 0)) * self._stream.time_base)
        is_alone = len(self._container.streams) == 1
        return (self._container.duration or 0) / av.time_base if is_alone and self._format in ("matroska", "asf") else 0

    def _frames_from(self, start: Seconds) -> Iterator[Any]:
        if start and self._format == "flac":  # its frames stand alone, and each has its exact time
            with suppress(av.FFmpegError):
                self._container.seek(int(start / self._stream.time_base), stream=self._stream)
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self._lose(packet.size)
                frames = []
            if self._format in BARE_STREAMS:
                self._count_bytes(packet, frames)
            yield from frames

    def _packets(self) -> Iterator[Any]:
        """After an error, a demuxer looks for the next packet. Two errors in a row end the track."""
        has_moved_on = True
        while has_moved_on:
            has_moved_on = False
            try:
                for packet in self._container.demux(self._stream):
                    has_moved_on = packet.size > 0
                    yield packet
                return
            except IndexError:  # PyAV's, as it flushes a stream that appeared midway
                return
            except av.FFmpegError:
                self._lose(0)

    def _count_bytes(self, packet: Any, frames: list[Any]) -> None:
        """Some damage raises no error: the AAC demuxer looks for the next frame, and the MP3 decoder skips zeros."""
        skipped = zeros = 0
        if self._format == "aac" and packet.pos is not None:
            skipped = packet.pos - self._next_byte if self._next_byte else 0
            self._next_byte = packet.pos + packet.size
        elif self._format == "mp3" and frames:
            skipped = zeros = packet.size - len(bytes(packet).lstrip(b"\0"))
        if skipped > 0:
            self._lose(skipped)
        if frames:
            self._good_bytes += packet.size - zeros
            self._good_seconds += sum(frame.samples / frame.sample_rate for frame in frames)

    def _lose(self, size: int) -> None:
        """The length of what is lost follows from the mean bit rate so far."""
        self._clock.lose(size * self._good_seconds / self._good_bytes if self._good_bytes else 0)

    def _as_blocks(self, frames: Iterator[Any]) -> Iterator[Block]:
        """A resampler joins the frames into blocks. It serves a run of one layout with no gap in it."""
        is_lossy = not self._stream.codec_context.codec.lossless
        for (rate, channels, *_), run in groupby(self._timed(frames), lambda timed: timed[0]):
            resampler = av.AudioResampler(format="flt", frame_size=BLOCK_FRAMES)
            for _, gap, frame in chain(run, [(None, 0, None)]):
                if gap:
                    yield from silence(round(gap * rate), channels, rate)
                for floats in resampler.resample(frame):
                    samples = np.asarray(floats.to_ndarray()).reshape(-1, channels)
                    yield (_within_range(samples) if is_lossy else samples), rate

    def _timed(self, frames: Iterator[Any]) -> Iterator[tuple[tuple[Any, ...], Seconds, Any]]:
        """For each frame: what it shares with the others of its run, the silence that comes before it, and itself."""
        gaps = 0
        for frame in frames:
            rate, layout = frame.sample_rate, frame.layout
            gap = self._clock.place(None if self._format in BARE_STREAMS else frame.time, frame.samples / rate)
            gaps += gap > 0
            yield (rate, layout.nb_channels, layout.name, frame.format.name, gaps), gap, frame


def _within_range(samples: Any) -> Any:
    return np.fmin(np.fmax(samples, -LOUDEST_LOSSY_SAMPLE), LOUDEST_LOSSY_SAMPLE)
