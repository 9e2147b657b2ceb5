"""Audio in and out: decoding in blocks, the microphone, noise at an SNR, the telephone band and rooms."""

from hubbub.audio.recording import Audio, Excerpts, Recording, Source, first_seconds

__all__ = ["Audio", "Excerpts", "Recording", "Source", "first_seconds"]
