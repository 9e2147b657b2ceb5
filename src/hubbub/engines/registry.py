"""From a name to an engine."""

import logging
from pathlib import Path

from hubbub.base import hub
from hubbub.engines.cepstral import CepstralEngine
from hubbub.engines.gmm import GmmEngine
from hubbub.engines.neural.known_models import known_model
from hubbub.engines.neural.loading import load_known, load_model
from hubbub.engines.protocol import Engine
from hubbub.engines.vq import VqEngine
from hubbub.errors import EngineError

CEPSTRAL: dict[str, type[GmmEngine | VqEngine]] = {engine.name: engine for engine in (GmmEngine, VqEngine)}
SWITCH = "For fewer errors, switch with: hubbub engine campplus"

log = logging.getLogger(__name__)


def open_engine(spec: str) -> Engine:
    """`builtin`, `campplus`, `gmm` or `vq`, with any options after a colon; or the path of an ONNX model."""
    name, _, options = spec.partition(":")
    name = name.strip().lower()
    if name in CEPSTRAL:
        return CEPSTRAL[name].with_options(options)
    if known := known_model(name):
        if options:
            raise EngineError(f"The engine {name} has no options")
        return load_known(known)
    if spec.lower().endswith(".onnx"):
        return load_model(Path(spec).expanduser().absolute())
    raise EngineError(f"No engine is called {spec!r}", "Choose campplus, builtin, gmm, vq or the path of an .onnx file")


def default_engine() -> Engine:
    """The engine for a new gallery: the one with the fewest errors that can be had."""
    try:
        return open_engine("campplus")
    except hub.HubUnavailableError as error:
        log.warning("%s, so the engine is builtin. %s", error.cause, SWITCH)
        return open_engine("builtin")


def advice(spec: str) -> str | None:
    """What to tell a user whose engine is not the best for identifying speakers."""
    return SWITCH if spec.partition(":")[0] in ("builtin", *CEPSTRAL) else None


def separator_for(engine: Engine | None) -> Engine:
    """An engine that can tell two voices apart from a second or two of each: this one if it is known to."""
    if engine is None or isinstance(engine, CepstralEngine) or engine.family is None:
        return open_engine("builtin")
    return engine
