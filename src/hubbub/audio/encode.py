"""Samples to files."""

import io

import soundfile

from hubbub.base.units import Array
from hubbub.errors import InputError

# Only lossless formats keep a mix's SNR exact.
FORMATS = {".wav": ("WAV", "FLOAT"), ".flac": ("FLAC", "PCM_24"), ".aiff": ("AIFF", "PCM_24")}


def encode(samples: Array, rate: int, suffix: str) -> bytes:
    if suffix.lower() not in FORMATS:
        raise InputError(
            f"Audio cannot be written as {suffix or 'a file with no extension'}", "Use .wav, .flac or .aiff"
        )
    kind, subtype = FORMATS[suffix.lower()]
    file = io.BytesIO()
    try:
        soundfile.write(file, samples, rate, subtype=subtype, format=kind)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{kind} cannot hold audio at {rate} Hz", "Use .wav") from error
    if kind == "WAV":  # libsndfile stamps float files with the time, which would make equal mixes differ
        file.seek(file.getvalue().index(b"PEAK") + 12)
        file.write(bytes(4))
    return file.getvalue()
