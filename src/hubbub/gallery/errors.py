"""The errors that only a gallery raises."""

from hubbub.errors import AudioError, GalleryError, InputError


class DifferentVoiceError(InputError):
    """A recording is clearly not of the speaker that it was to be added to. `force=True` adds it all the same."""


class SeveralVoicesError(AudioError):
    """No one voice leads in a recording that was to be enrolled. `force=True` takes the one heard most."""


class ReadOnlyError(GalleryError):
    """The gallery can be read but not written."""


class DiskFullError(GalleryError):
    """The disk that holds the gallery is full or failing."""
