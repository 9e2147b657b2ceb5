"""Telling the voices of a recording apart, before any of them has a name."""

from hubbub.voices.diarisation import Diarisation, SpeakerCount, Voice
from hubbub.voices.recorded import diarise, separate

__all__ = ["Diarisation", "SpeakerCount", "Voice", "diarise", "separate"]
