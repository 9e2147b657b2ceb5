"""Diarisations in a folder, for users who ask to keep them. They describe voices, so only the owner may read them."""

import hashlib
import json
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from hubbub import __version__
from hubbub.base.outputs import replacing
from hubbub.base.units import Array
from hubbub.engines.utterance import Utterance
from hubbub.errors import InputError
from hubbub.speech.quality import Quality
from hubbub.voices import Diarisation, SpeakerCount, Voice

RECORDS: dict[str, Any] = {record.__name__: record for record in (Diarisation, Voice, Utterance, Quality)}


@dataclass(frozen=True)
class KeptDiarisations:
    """A file for each recording, named by all that its diarisation depends on."""

    folder: Path
    fingerprint: str
    speakers: SpeakerCount

    def __post_init__(self) -> None:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The folder {self.folder} cannot be made: {error.strerror}") from error

    def load(self, digest: bytes, channel: int | None) -> Diarisation | None:
        """None if it was not kept, or if its file is damaged."""
        try:
            with np.load(self._path(digest, channel)) as arrays:
                return json.loads(str(arrays["outline"]), object_hook=lambda values: _restored(values, arrays))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, digest: bytes, channel: int | None, diarisation: Diarisation) -> None:
        arrays: list[Array] = []
        outline = json.dumps(diarisation, default=lambda value: _outlined(value, arrays))
        with replacing(self._path(digest, channel)) as draft:
            draft.touch(0o600)
            np.savez(draft, *arrays, outline=outline)

    def _path(self, digest: bytes, channel: int | None) -> Path:
        settings = f"{__version__} {self.fingerprint} {self.speakers} {channel}"
        return self.folder / f"{hashlib.sha256(digest + settings.encode()).hexdigest()[:32]}.npz"


def _outlined(value: Any, arrays: list[Array]) -> Any:
    """What JSON holds in place of a record or an array."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": f"arr_{len(arrays) - 1}"}
    return {"record": type(value).__name__} | {field.name: getattr(value, field.name) for field in fields(value)}


def _restored(values: dict[str, Any], arrays: Any) -> Any:
    if "array" in values:
        return arrays[values["array"]]
    record = RECORDS[values.pop("record")]
    if record is Voice:
        values |= {name: list(map(tuple, values[name])) for name in ("turns", "leading", "alone")}
    return record(**values)
