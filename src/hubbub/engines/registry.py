"""From a name to an engine."""

import logging
import os
from pathlib import Path

from hubbub.base import hub
from hubbub.engines.gmm import GmmEngine
from hubbub.engines.neural.engine import NeuralEngine
from hubbub.engines.neural.known_models import BEST, BUNDLED, KNOWN_MODELS, known_model
from hubbub.engines.neural.loading import load_known, load_model
from hubbub.engines.protocol import Engine
from hubbub.engines.vq import VqEngine
from hubbub.errors import EngineError

CEPSTRAL: dict[str, type[GmmEngine | VqEngine]] = {engine.name: engine for engine in (GmmEngine, VqEngine)}
SWITCH = f"For fewer errors, switch with: hubbub engine {BEST.name}"
FALLBACK = f"the engine is {BUNDLED.name}"

log = logging.getLogger(__name__)


def open_engine(spec: str | os.PathLike[str]) -> Engine:
    """The name of a known model; `gmm` or `vq`, with any options after a colon; or the path of an ONNX model."""
    if isinstance(spec, os.PathLike) or spec.lower().endswith(".onnx"):
        return load_model(Path(spec).expanduser().absolute())
    name, _, options = spec.partition(":")
    name = name.strip().lower()
    if name in CEPSTRAL:
        return CEPSTRAL[name].with_options(options)
    if known := known_model(name):
        if options:
            raise EngineError(f"The engine {name} has no options")
        return load_known(known)
    names = ", ".join([*(model.name for model in KNOWN_MODELS), *CEPSTRAL])
    raise EngineError(f"No engine is called {spec!r}", f"Choose {names} or the path of an .onnx file")


def default_engine() -> Engine:
    """The engine for a new gallery: the one with the fewest errors that can be had. It always tries the hub."""
    try:
        return load_known(BEST)
    except hub.HubUnavailableError as error:
        log.warning("%s, so %s. %s", error.cause, FALLBACK, SWITCH)
        return load_known(BUNDLED)


def available_engine() -> Engine:
    """The same for a question that needs no gallery, but it leaves a hub alone that has failed lately."""
    is_at_hand = isinstance(BEST.source, Path) or hub.fetch_if_available(BEST.source, FALLBACK)
    return load_known(BEST if is_at_hand else BUNDLED)


def advice(spec: str) -> str | None:
    """What to tell a user whose engine is not the best for identifying speakers."""
    return SWITCH if spec.partition(":")[0] in (BUNDLED.name, *CEPSTRAL) else None


def separator_for(engine: Engine | None) -> NeuralEngine:
    """An engine that can tell two voices apart from a second or two of each: this one if it is known to."""
    return engine if isinstance(engine, NeuralEngine) and engine.family else load_known(BUNDLED)
