"""Samples to files."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import soundfile

from hubbub.base.outputs import replacing
from hubbub.base.units import RATE, Array
from hubbub.errors import InputError

# Only lossless formats keep a mix's SNR exact.
FORMATS = {".wav": ("WAV", "FLOAT"), ".flac": ("FLAC", "PCM_24"), ".aiff": ("AIFF", "PCM_24")}


def encode(samples: Array, rate: int, suffix: str) -> bytes:
    """As exactly as the format allows."""
    kind, subtype = check_format(suffix)
    file = io.BytesIO()
    with _writer(file, rate, kind, subtype) as sound:
        sound.write(samples)
    if kind == "WAV":  # libsndfile stamps float files with the time, which would make equal mixes differ
        file.seek(file.getvalue().index(b"PEAK") + 12)
        file.write(bytes(4))
    return file.getvalue()


def write_audio(path: Path, blocks: Iterable[Array], rate: int = RATE) -> None:
    """Mono blocks of any total length, in 16 bits, which every tool reads. The file appears only once it is whole."""
    kind, _ = check_format(path.suffix)
    with replacing(path) as draft:
        draft.touch()  # for the system's own error, which libsndfile would hide
        try:
            with _writer(draft, rate, kind, "PCM_16") as sound:
                for block in blocks:
                    sound.write(block)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path} cannot be written to its end", "Check that the disk has room") from error


def check_format(suffix: str) -> tuple[str, str]:
    """The format that an extension stands for, and its finest encoding."""
    if suffix.lower() not in FORMATS:
        cause = f"Audio cannot be written as {suffix or 'a file with no extension'}"
        raise InputError(cause, "Use .wav, .flac or .aiff")
    return FORMATS[suffix.lower()]


def _writer(file: Path | IO[bytes], rate: int, kind: str, subtype: str) -> soundfile.SoundFile:
    try:
        return soundfile.SoundFile(file, "w", rate, 1, subtype, format=kind)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{kind} cannot hold audio at {rate} Hz", "Use .wav") from error
