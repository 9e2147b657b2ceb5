"""The speech of a recording, cut into pieces for an engine."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from hubbub.base.units import FRAME_RATE, Array, Seconds
from hubbub.speech.mask import Frames, analyse_stream, audible_frames
from hubbub.speech.quality import Quality

Item = TypeVar("Item")

PIECE_FRAMES = 250
MOST_PIECES = 64


@dataclass(frozen=True, eq=False)
class Speech:
    """A recording without its long pauses, in pieces of a few seconds: all of them, or an even sample of them."""

    pieces: list[Frames]
    quality: Quality  # of the whole recording
    seconds: Seconds = 0  # the recording's length


def find_speech(blocks: Iterable[Array], assume_speech: bool = False) -> Speech:
    """Analyse 16 kHz audio of any length in bounded memory."""
    quality, frames = Quality.none(), 0

    def counted(window: Frames) -> Frames:
        nonlocal frames
        frames += len(window)
        return replace(window, speaking=audible_frames(window.power)) if assume_speech else window

    def measured(piece: Frames) -> Frames:
        nonlocal quality
        quality += Quality.of(piece)
        return piece

    pieces = even_sample(map(measured, _pieces(map(counted, analyse_stream(blocks)))))
    return Speech(pieces, quality, frames / FRAME_RATE)


def even_sample(items: Iterable[Item]) -> list[Item]:
    """All of a short stream; of a long one, 32 to 64 items evenly spaced."""
    kept, stride = [], 1
    for index, item in enumerate(items):
        if index % stride == 0:
            kept.append(item)
        if len(kept) > MOST_PIECES:
            kept, stride = kept[::2], stride * 2
    return kept


def _pieces(stream: Iterable[Frames]) -> Iterator[Frames]:
    """A short remainder joins the piece before it."""
    full: list[Frames] = []
    growing: list[Frames] = []
    for window in stream:
        if window.speaking.any():
            growing.append(window[window.near_speech()])
        if sum(map(len, growing)) >= PIECE_FRAMES:
            if full:
                yield Frames.join(full)
            full, growing = growing, []
    if full or growing:
        yield Frames.join(full + growing)
