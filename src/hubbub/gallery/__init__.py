"""The enrolled speakers: their file, their audio, and the voiceprints made from it."""

from hubbub.gallery.errors import DifferentVoiceError, ReadOnlyError, SeveralVoicesError
from hubbub.gallery.gallery import Gallery
from hubbub.gallery.store import Speaker, StoredRecording

__all__ = ["DifferentVoiceError", "Gallery", "ReadOnlyError", "SeveralVoicesError", "Speaker", "StoredRecording"]
