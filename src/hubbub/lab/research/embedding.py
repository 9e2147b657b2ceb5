"""`hubbub embed`: one vector for each recording."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hubbub.audio import Audio, Recording, Source
from hubbub.base.progress import Progress
from hubbub.base.units import Array
from hubbub.base.workers import workers_at
from hubbub.engines import Engine
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import describe
from hubbub.errors import AudioError, EngineError, InputError
from hubbub.lab.research.archives import write_embeddings
from hubbub.lab.research.keys import keyed_recordings
from hubbub.lab.systems import EngineChoice, engine_for
from hubbub.recognition.batch import groups, speech_in
from hubbub.recognition.portable import PortableEngine, portable
from hubbub.speech.pieces import Speech, find_speech

if TYPE_CHECKING:
    from hubbub.lab.conditions import AddedNoise

LARGE_BYTES = 8 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Embeddings(Mapping[str, Array]):
    """The embedding of each recording, by its key. Each has length 1, so that a dot product is a cosine."""

    _keys: Sequence[str]
    vectors: Array
    """[recordings, size], in the order of the keys."""
    failed: dict[str, str]
    """Why each of the other recordings has none."""

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self._keys)}

    def __getitem__(self, key: str) -> Array:
        return self.vectors[self._rows[key]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As .npz, or as a Kaldi .ark with its .scp."""
        write_embeddings(Path(path), self.items())


def embed(
    sources: Source | Iterable[Source],
    *,
    engine: EngineChoice | None = None,
    sample_rate: int | None = None,
    channel: int | None = None,
    scheduler: str | None = None,
    on_progress: Progress | None = None,
) -> Embeddings:
    """Embed files, folders, Kaldi wav.scp lists or arrays; one, or a list of them.

    Each recording is taken for one voice. One that cannot be embedded is logged and passed over, unless all fail.
    """
    single = isinstance(sources, str | os.PathLike | bytes | np.ndarray | Recording) or hasattr(sources, "read")
    recordings = keyed_recordings([sources] if single else list(sources), sample_rate, channel)  # type: ignore[arg-type, list-item]
    return Embedder(engine_for(engine), scheduler, on_progress=on_progress).embed(recordings)


class Embedder:
    def __init__(
        self,
        engine: Engine,
        scheduler: str | None = None,
        noise: "AddedNoise | None" = None,
        on_progress: Progress | None = None,
    ) -> None:
        if not engine.embeds:
            raise EngineError(f"The engine {engine.spec} makes no embeddings", "Use campplus, builtin or an .onnx file")
        self._job = _Job(PortableEngine(engine), noise)
        self._scheduler = scheduler
        self._on_progress = on_progress or (lambda done, total: None)
        self.failed: dict[str, str] = {}

    def embed(self, recordings: Mapping[str, Recording]) -> Embeddings:
        keys, vectors = zip(*self.stream(recordings), strict=True)
        return Embeddings(keys, np.array(vectors), self.failed)

    def stream(self, recordings: Mapping[str, Recording]) -> Iterator[tuple[str, Array]]:
        """Each key with its embedding, in order. Keys that get none go into `failed`."""
        if not recordings:
            raise InputError("No recordings were given")
        whole = 0
        with workers_at(self._scheduler) as workers:
            results = chain.from_iterable(workers.map(_embed_group, self._job, _jobs(recordings), _pack))
            for done, (key, result) in enumerate(zip(recordings, results, strict=True), 1):
                if isinstance(result, AudioError):
                    if len(recordings) == 1:
                        raise result
                    self.failed[key] = str(result)
                    log.warning("Passed over %s", result)
                else:
                    whole += result.whole
                    yield key, result.vector
                self._on_progress(done, len(recordings))
        if len(self.failed) == len(recordings):
            raise AudioError("No recording could be embedded")
        if whole:
            log.warning("Too little speech was found in %d of the recordings, so they were embedded whole.", whole)


class _Job(NamedTuple):
    portable: PortableEngine
    noise: "AddedNoise | None"


class _Embedded(NamedTuple):
    vector: Array
    whole: bool  # whether all its sound was taken for speech


def _jobs(recordings: Mapping[str, Recording]) -> Iterator[list[tuple[str, Recording]]]:
    """Short files go in groups, which is faster. Large ones go alone, as a job for a cluster holds its files."""
    for group in groups(recordings.items()):
        if any(_is_large(recording) for _, recording in group):
            yield from ([item] for item in group)
        else:
            yield group


def _is_large(recording: Recording) -> bool:
    with suppress(OSError, ValueError):
        return isinstance(recording.source, str | os.PathLike) and Path(recording.source).stat().st_size > LARGE_BYTES
    return False


def _pack(group: list[tuple[str, Recording]]) -> list[tuple[str, Recording]]:
    return [(key, portable(recording)) for key, recording in group]


def _embed_group(job: _Job, group: list[tuple[str, Recording]]) -> list[_Embedded | AudioError]:
    clips = [job.noise.on(recording, key) if job.noise else recording for key, recording in group]
    return [
        speech if isinstance(speech, AudioError) else _embed(clip, speech, job.portable.engine)
        for clip, speech in zip(clips, speech_in(clips), strict=True)
    ]


def _embed(audio: Audio, speech: Speech, engine: Engine) -> _Embedded | AudioError:
    """Where too little speech is found, all the sound serves: leaving hard clips out would flatter an error rate."""
    if whole := speech.quality.speech_seconds < engine.least_seconds:
        speech = find_speech(audio.blocks(), assume_speech=True)
    if speech.quality.speech_seconds < engine.least_seconds:
        return AudioError(f"{audio.label}: it is silent, or shorter than {engine.least_seconds} s")
    return _Embedded(unit(describe(speech, engine).sum(0)), whole)
