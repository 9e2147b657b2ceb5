"""Recordings and engines in forms that can be sent to the workers of a cluster."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from hubbub.audio import Recording
from hubbub.engines import Engine, open_engine
from hubbub.errors import AudioError

MOST_BYTES = 1 << 30  # a larger file, such as a film, is sent as its decoded sound


def portable(recording: Recording) -> Recording:
    """The same recording, held in memory. One that cannot be read is left as it is, to fail where it is used."""
    source = recording.source
    with suppress(AudioError, OSError):
        if hasattr(source, "read"):
            return replace(recording, source=source.read(), name=recording.label)
        if isinstance(source, str | os.PathLike):
            if recording.start or recording.end or Path(source).stat().st_size > MOST_BYTES:
                rate = recording.own_rate()
                return Recording(recording.read(rate), rate, name=recording.label)
            return replace(recording, source=Path(source).read_bytes(), name=recording.label)
    return recording


@dataclass(frozen=True)
class PortableEngine:
    """Travels as the engine's name, which each worker opens once. A model's path must therefore be valid there."""

    engine: Engine

    def __reduce__(self) -> Any:
        return _reopen, (self.engine.spec, self.engine.fingerprint)


@lru_cache(8)
def _reopen(spec: str, fingerprint: str) -> PortableEngine:
    """The fingerprint only keeps a model that has changed since from being served by the cache."""
    return PortableEngine(open_engine(spec))
