"""Telling the voices of a recording apart, before any of them has a name."""

from hubbub.voices.diarisation import Diarisation, SpeakerCount, Voice

__all__ = ["Diarisation", "SpeakerCount", "Voice"]
