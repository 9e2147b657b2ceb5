"""What the lab measures: an engine, which may be a user's function, and any preprocessing in front of it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from hubbub.audio import Recording
from hubbub.base.units import RATE
from hubbub.engines import Engine, default_engine, open_engine
from hubbub.engines.function import Function, FunctionEngine, call, fingerprint_of, name_of
from hubbub.recognition.portable import PortableEngine

EngineChoice: TypeAlias = str | os.PathLike[str] | Function
"""An engine's name, the path of a model, or a function from samples to an embedding."""


def engine_for(choice: EngineChoice | None) -> Engine:
    if choice is None:
        return default_engine()
    return FunctionEngine.of(choice) if callable(choice) else open_engine(os.fspath(choice))


@dataclass(frozen=True, eq=False)
class System:
    portable: PortableEngine
    preprocess: Function | None = None

    @property
    def engine(self) -> Engine:
        return self.portable.engine

    @property
    def name(self) -> str:
        return f"{name_of(self.preprocess)} + {self.engine.spec}" if self.preprocess else self.engine.spec

    @property
    def has_function(self) -> bool:
        return self.preprocess is not None or isinstance(self.engine, FunctionEngine)

    @property
    def fingerprint(self) -> str:
        return self.engine.fingerprint + (f"/{fingerprint_of(self.preprocess)}" if self.preprocess else "")


def preprocessed(recording: Recording, function: Function | None) -> Recording:
    return Recording(call(function, recording.read()), RATE) if function else recording


def systems_for(choices: Iterable[EngineChoice], preprocess: Iterable[Function | None] = (None,)) -> dict[str, System]:
    """Each engine behind each function, by name. Different functions of one name, such as lambdas, are numbered."""
    opened = (engine_for(choice) for choice in choices)
    engines = {(engine.spec, engine.fingerprint): PortableEngine(engine) for engine in opened}
    systems: dict[str, System] = {}
    for system in (System(engine, function) for function in preprocess for engine in engines.values()):
        namesakes = sum(other.name == system.name for other in systems.values())
        systems[f"{system.name} {namesakes + 1}" if namesakes else system.name] = system
    return systems
