"""Copying speakers and their audio into a new gallery."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hubbub.base.outputs import replacing
from hubbub.errors import InputError
from hubbub.gallery.store import Store


def export(store: Store, names: Sequence[str], path: Path) -> None:
    """The copy has the same settings, and no voiceprints: its first use makes them."""
    if not names:
        raise InputError("Nobody is enrolled, so there is nothing to export")
    if os.path.lexists(path):
        raise InputError(f"{path} exists already", "Export to a new file")
    with replacing(path) as draft, closing(Store(draft.absolute())) as copy, store.reading(), copy.writing(create=True):
        copy.set(store.settings())
        for name in names:
            speaker, _ = copy.add_speaker(name)
            for item in store.recordings(store.speaker(name)[0]):
                copy.add_recording(speaker, item.word, item.digest, item.seconds, item.speech_seconds, item.chunks())
