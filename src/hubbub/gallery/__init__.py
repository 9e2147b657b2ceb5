"""The enrolled speakers: their file, their audio, and the voiceprints made from it."""

from hubbub.gallery.gallery import Gallery

__all__ = ["Gallery"]
