"""Speaker identification that keeps working in real noise, and says what the noise is doing to it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hubbub.audio import Recording as Recording
    from hubbub.audio.mixing import mix as mix
    from hubbub.errors import AudioError as AudioError
    from hubbub.errors import EngineError as EngineError
    from hubbub.errors import GalleryError as GalleryError
    from hubbub.errors import HubbubError as HubbubError
    from hubbub.errors import InputError as InputError
    from hubbub.errors import NotEnrolledError as NotEnrolledError
    from hubbub.gallery import Gallery as Gallery
    from hubbub.lab.evaluation import evaluate as evaluate
    from hubbub.noise.report import analyse_noise as analyse_noise
    from hubbub.recognition.comparison import compare as compare
    from hubbub.results import Enrolment as Enrolment
    from hubbub.results import Outcome as Outcome
    from hubbub.results import Result as Result

__version__ = "0.2.0"

_PUBLIC = {
    "audio": ["Recording"],
    "audio.mixing": ["mix"],
    "recognition.comparison": ["compare"],
    "errors": ["AudioError", "EngineError", "GalleryError", "HubbubError", "InputError", "NotEnrolledError"],
    "gallery": ["Gallery"],
    "lab.evaluation": ["evaluate"],
    "noise.report": ["analyse_noise"],
    "results": ["Enrolment", "Outcome", "Result"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hubbub' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hubbub.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
