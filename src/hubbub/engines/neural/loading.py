"""From a file to an engine: checking a model, and telling whether it is a known one."""

import json
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import soundfile

from hubbub.base import hub
from hubbub.base.checksums import checksum
from hubbub.base.folders import DATA, cache_folder
from hubbub.base.networks import Network, open_network, open_prepared
from hubbub.base.units import RATE
from hubbub.engines.neural.backend import Backend, unit
from hubbub.engines.neural.engine import NeuralEngine
from hubbub.engines.neural.front_ends import front_end_for
from hubbub.engines.neural.known_models import KNOWN_MODELS, KnownModel
from hubbub.errors import EngineError
from hubbub.features import kaldi
from hubbub.speech.mask import Frames, analyse

VERSION = 1  # raise it when the features or the mask change, and galleries rebuild their voiceprints
TUNING = 2  # raise it when tuning.py would write another model, and fit the backend again
SAME_MODEL = 0.999  # the least cosine between two embeddings of the reference clip
SAME_BUT_ROUNDED = 0.97

_loading = threading.Lock()


@cache
def reference_clip() -> Frames:
    samples, _ = soundfile.read(DATA / "reference.flac", dtype="float32")  # a Recording would load FFmpeg for it
    return analyse(samples)


def load_known(model: KnownModel) -> NeuralEngine:
    return load_model(model.source if isinstance(model.source, Path) else hub.fetch(model.source), model)


def load_model(path: Path, known: KnownModel | None = None) -> NeuralEngine:
    """A model that was asked for as a `known` one goes by that name; any other goes by its path."""
    try:
        status = path.stat()
        with _loading:
            return _load(path, known, status.st_mtime_ns, status.st_size)
    except OSError as error:
        cause = f"The model {path} cannot be read: {error.strerror}"
        raise EngineError(cause, "If a gallery's model has moved, point to it with: hubbub engine PATH") from error


@lru_cache(4)
def _load(path: Path, known: KnownModel | None, *_changes: int) -> NeuralEngine:
    engine = recognise(path, known)
    if engine.family is None:
        return engine
    file = DATA / f"calibration/{engine.family}.npz"
    fingerprint = f"{engine.fingerprint}/{checksum(file)[:16]}"
    return replace(engine, backend=Backend.load(file), fingerprint=fingerprint)


def recognise(path: Path, known: KnownModel | None) -> NeuralEngine:
    """The model in its fastest faithful form, with its family but no backend."""
    digest = checksum(path)
    spec, bundled = (known.name, known.source == path) if known else (str(path), False)
    labels = (spec, spec if bundled else digest, f"{digest}/{VERSION}")
    fast = cache_folder() / f"{digest[:32]}-fast{TUNING}.onnx"
    if engine := _tuned_copy(fast, labels):
        return engine
    engine = open_as_it_is(path, *labels, opener=open_prepared if bundled else open_network)
    if not (known := known or _pinned(digest) or _by_embedding(engine, SAME_MODEL)):
        return engine
    engine = _as_known(engine, known)
    if not known.tuned:
        return engine
    from hubbub.engines.neural.tuning import speed_up

    speed_up(engine, path, fast, accept=lambda copy: _tuned_copy(copy, labels) is not None)
    return _tuned_copy(fast, labels) or engine


def open_as_it_is(
    path: Path,
    spec: str = "",
    identity: str = "",
    fingerprint: str = "",
    opener: Callable[[Path], Network] = open_network,
) -> NeuralEngine:
    try:
        session = opener(path)
    except Exception as error:  # onnxruntime's errors have no common root
        raise EngineError(f"{path} is not an ONNX model that can be loaded", "Download or export it again") from error
    inputs, metadata = session.get_inputs(), session.get_modelmeta().custom_metadata_map
    names = tuple(item.name for item in inputs)
    fits = (len(names) == 1 or names == ("x", "share")) and inputs[0].shape[2:] == [kaldi.BANDS]
    if not fits or len(session.get_outputs()[0].shape) > 2 or metadata.get("sample_rate", str(RATE)) != str(RATE):
        cause = f"{path} does not turn [batch, frames, 80] filter banks of 16 kHz audio into an embedding"
        raise EngineError(cause, "Use an export of 3D-Speaker or WeSpeaker")
    return NeuralEngine(session, names, front_end_for(names, metadata), spec, identity, fingerprint)


def _as_known(engine: NeuralEngine, known: KnownModel) -> NeuralEngine:
    return replace(engine, front_end=known.front_end, family=known.calibration)


def _tuned_copy(path: Path, labels: tuple[str, str, str]) -> NeuralEngine | None:
    """The rewritten model, if there is one and it gives a known model's answer on this machine."""
    try:
        engine = open_as_it_is(path, *labels, opener=open_prepared)
        return _as_known(engine, known) if (known := _by_embedding(engine, SAME_BUT_ROUNDED)) else None
    except EngineError:
        return None


def _pinned(digest: str) -> KnownModel | None:
    return next((m for m in KNOWN_MODELS if isinstance(m.source, hub.Pin) and m.source.sha256 == digest), None)


def _by_embedding(engine: NeuralEngine, least_cosine: float) -> KnownModel | None:
    try:
        embedding = engine.embed(reference_clip())
    except Exception as error:  # onnxruntime's errors have no common root
        raise EngineError(f"{engine.spec} fails on a test clip", "Export it with a free number of frames") from error
    if not np.isfinite(embedding).all():
        raise EngineError(f"{engine.spec} gives an embedding that is not finite", "Export it again")
    references = json.loads((DATA / "references.json").read_bytes())
    for model in KNOWN_MODELS:
        reference = np.array(references.get(model.calibration, []))
        if len(reference) == len(embedding) and embedding @ unit(reference) > least_cosine:
            return model
    return None
