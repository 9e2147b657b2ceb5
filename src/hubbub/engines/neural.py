"""Embedding networks in ONNX: `builtin`, CAM++, and any export of 3D-Speaker or WeSpeaker."""

import json
import threading
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np
import onnxruntime

from hubbub.audio import Recording
from hubbub.engines.backend import Backend, unit
from hubbub.engines.hub import CAMPPLUS, checksum
from hubbub.errors import EngineError
from hubbub.features import kaldi
from hubbub.network import DATA, cache_folder, open_network
from hubbub.speech import Frames, analyse
from hubbub.units import RATE, Array, Seconds

VERSION = 1  # raise it when the features or the mask change, and galleries rebuild their voiceprints
TUNING = 2  # raise it when speedup.py would write another model, and fit the backend again
SAME_MODEL = 0.999  # the least cosine between two embeddings of the reference clip
SAME_BUT_ROUNDED = 0.97

_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class NeuralEngine:
    embeds: ClassVar[bool] = True
    by_word: ClassVar[bool] = False
    least_seconds: ClassVar[Seconds] = 0.3

    session: onnxruntime.InferenceSession
    inputs: tuple[str, ...]
    wespeaker: bool
    spec: str
    identity: str
    fingerprint: str
    family: str | None = None
    backend: Backend | None = None

    def feed(self, piece: Frames) -> dict[str, Array]:
        """The features that the model was trained on."""
        if self.wespeaker:
            samples = np.pad(piece.samples.ravel(), (kaldi.LENGTH - kaldi.HOP) // 2, "reflect")
            log = kaldi.levelled_log(kaldi.BANKS["hamming"](samples), full_scale=32768)
        else:
            log = kaldi.levelled_log(piece.power)
        if "share" in self.inputs:  # builtin subtracts the mean itself, in the half that needs it
            return {"x": log[None], "share": piece.share[None]}
        return {self.inputs[0]: (log - log.mean(0))[None]}

    def embed(self, piece: Frames) -> Array:
        """A vector of length 1."""
        return unit(self.session.run(None, self.feed(piece))[0].ravel())

    def describe(self, piece: Frames) -> Array:
        """The projected embedding, as long as the seconds of speech behind it."""
        embedding = self.backend.project(self.embed(piece)) if self.backend else self.embed(piece)
        return embedding[None] * np.float32(piece.speech_seconds)

    def train(self, description: Array) -> Array:
        mean = unit(description.sum(0))
        return self.backend.weigh(mean) if self.backend else mean

    def score(self, voiceprints: Array, description: Array) -> Array:
        return voiceprints @ unit(description.sum(0))


@cache
def reference_clip() -> Frames:
    return analyse(Recording(DATA / "reference.flac").read())


def load_model(path: Path, name: str | None = None) -> NeuralEngine:
    """`name` is that of a model which hubbub supplies; any other goes by its path."""
    try:
        status = path.stat()
        with _loading:
            return _load(path, name, status.st_mtime_ns, status.st_size)
    except OSError as error:
        cause = f"The model {path} cannot be read: {error.strerror}"
        raise EngineError(cause, "If a gallery's model has moved, point to it with: hubbub engine PATH") from error


@lru_cache(4)
def _load(path: Path, name: str | None, *_changes: int) -> NeuralEngine:
    engine = recognise(path, name)
    if engine.family is None:
        return engine
    file = DATA / f"calibration/{engine.family}.npz"
    fingerprint = f"{engine.fingerprint}/{checksum(file)[:16]}"
    return replace(engine, backend=Backend.load(file), fingerprint=fingerprint)


def recognise(path: Path, name: str | None) -> NeuralEngine:
    """The model in its fastest faithful form, with its family but no backend."""
    digest = checksum(path)
    labels = (name or str(path), "builtin" if name == "builtin" else digest, f"{digest}/{VERSION}")
    if name == "builtin":
        return replace(open_as_it_is(path, *labels), family=name)
    fast = cache_folder() / f"{digest[:32]}-fast{TUNING}.onnx"
    if engine := _fast_campplus(fast, labels):
        return engine
    engine = open_as_it_is(path, *labels)
    engine = replace(engine, family="campplus" if digest == CAMPPLUS.sha256 else _family(engine, SAME_MODEL))
    if engine.family == "campplus":
        from hubbub.engines.speedup import speed_up

        speed_up(engine, path, fast, accept=lambda copy: _fast_campplus(copy, labels) is not None)
        return _fast_campplus(fast, labels) or engine
    return engine


def _fast_campplus(path: Path, labels: tuple[str, str, str]) -> NeuralEngine | None:
    """The rewritten model, if there is one and it gives CAM++'s answer on this machine."""
    try:
        engine = open_as_it_is(path, *labels)
        return replace(engine, family="campplus") if _family(engine, SAME_BUT_ROUNDED) == "campplus" else None
    except EngineError:
        return None


def open_as_it_is(path: Path, spec: str = "", identity: str = "", fingerprint: str = "") -> NeuralEngine:
    try:
        session = open_network(path)
    except Exception as error:  # onnxruntime's errors have no common root
        raise EngineError(f"{path} is not an ONNX model that can be loaded", "Download or export it again") from error
    inputs, metadata = session.get_inputs(), session.get_modelmeta().custom_metadata_map
    names = tuple(item.name for item in inputs)
    fits = (len(names) == 1 or names == ("x", "share")) and inputs[0].shape[2:] == [kaldi.BANDS]
    if not fits or len(session.get_outputs()[0].shape) > 2 or metadata.get("sample_rate", str(RATE)) != str(RATE):
        cause = f"{path} does not turn [batch, frames, 80] filter banks of 16 kHz audio into an embedding"
        raise EngineError(cause, "Use an export of 3D-Speaker or WeSpeaker")
    # WeSpeaker's exporter writes no metadata, and calls the input "feats".
    wespeaker = metadata.get("framework", "wespeaker" if names[0] == "feats" else "") == "wespeaker"
    return NeuralEngine(session, names, wespeaker, spec, identity, fingerprint)


def _family(engine: NeuralEngine, least_cosine: float) -> str | None:
    try:
        embedding = engine.embed(reference_clip())
    except Exception as error:  # onnxruntime's errors have no common root
        raise EngineError(f"{engine.spec} fails on a test clip", "Export it with a free number of frames") from error
    if not np.isfinite(embedding).all():
        raise EngineError(f"{engine.spec} gives an embedding that is not finite", "Export it again")
    for family, known in json.loads((DATA / "references.json").read_bytes()).items():
        if len(known) == len(embedding) and embedding @ unit(np.array(known)) > least_cosine:
            return family
    return None
