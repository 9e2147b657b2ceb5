"""Uncompressed audio, through libsndfile.

It reads a short WAV file in a thirtieth of FFmpeg's time, and FFmpeg misreads big-endian ones.
"""

import os
import sys
from collections.abc import Iterator

import soundfile

from hubbub.audio.blocks import BLOCK_FRAMES, Block, check_size
from hubbub.audio.files import FileView
from hubbub.audio.headers import Extent
from hubbub.base.units import Seconds

ENCODINGS = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
BIG_ENDIAN_FORMATS = ("AIFF", "AU", "CAF")


def open_uncompressed(file: FileView, extent: Extent) -> soundfile.SoundFile | None:
    """None for what FFmpeg should read instead, such as another codec in the same container."""
    try:
        sound = soundfile.SoundFile(_name_or_view(file))
        if not sound.subtype.startswith(ENCODINGS):
            sound.close()
            return None
        if not extent.is_understated:
            return sound
        with sound:
            return _as_bare_samples(file.view(extent.first), sound)
    except soundfile.LibsndfileError:
        return None


def decode_uncompressed(sound: soundfile.SoundFile, start: Seconds) -> Iterator[Block]:
    """It closes `sound` when it is done."""
    rate = sound.samplerate
    with sound:
        check_size(rate, sound.channels, sound.frames / rate)
        position = min(round(start * rate), sound.frames)
        if position:
            sound.seek(position)
        for first in range(position, sound.frames, BLOCK_FRAMES):
            yield sound.read(min(BLOCK_FRAMES, sound.frames - first), dtype="float32", always_2d=True), rate


def _name_or_view(file: FileView) -> str | bytes | FileView:
    """A name spares libsndfile calling back into Python for each read.

    By name, though, soundfile takes *.raw for bare samples, and libsndfile takes - for standard input.
    """
    if file.path is None or file.path.lower().endswith((".raw", "-")):
        return file.view()
    return file.path if sys.platform == "win32" else os.fsencode(file.path)


def _as_bare_samples(samples: FileView, like: soundfile.SoundFile) -> soundfile.SoundFile:
    usual_order = "BIG" if like.format in BIG_ENDIAN_FORMATS else "LITTLE"
    order = usual_order if like.endian == "FILE" else like.endian
    return soundfile.SoundFile(samples, "r", like.samplerate, like.channels, like.subtype, order, "RAW")
