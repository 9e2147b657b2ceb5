"""Audio in and out: decoding in blocks, the microphone, noise at an SNR, the telephone band and rooms."""

from hubbub.audio.recording import Recording, Source

__all__ = ["Recording", "Source"]
