"""Recordings and engines in forms that can be sent to the workers of a cluster."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from hubbub.audio import Recording
from hubbub.audio.files import opened
from hubbub.engines import Engine, open_engine
from hubbub.engines.function import FunctionEngine
from hubbub.errors import AudioError, InputError

MOST_BYTES = 2 << 30  # a file is held in memory while it is sent


def portable(recording: Recording) -> Recording:
    """The same recording, held in memory. One that cannot be read is left as it is, to fail where it is used."""
    source = recording.source
    if isinstance(source, np.ndarray | bytes):
        return replace(recording, on_block=None)
    try:
        with opened(source) as file:
            if not (recording.start or recording.end):
                if file.size > MOST_BYTES:
                    cause = f"{recording.label}: a file sent to a cluster may hold up to {MOST_BYTES >> 30} GB"
                    raise InputError(cause, "Save its sound as FLAC, or run without --scheduler")
                return Recording(file.read(), name=recording.label, channel=recording.channel)
        rate = recording.own_rate()
        return Recording(np.concatenate(list(recording.channel_blocks(rate))), rate, name=recording.label)
    except (AudioError, OSError):
        return recording


@dataclass(frozen=True)
class PortableEngine:
    """Travels as the engine's name, which each worker opens once. A model's path must therefore be valid there."""

    engine: Engine

    def __reduce__(self) -> Any:
        if isinstance(self.engine, FunctionEngine):
            return PortableEngine, (self.engine,)
        return _reopen, (self.engine.spec, self.engine.fingerprint)


@lru_cache(8)
def _reopen(spec: str, fingerprint: str) -> PortableEngine:
    """The fingerprint only keeps a model that has changed since from being served by the cache."""
    return PortableEngine(open_engine(spec))
