"""Every error that hubbub raises on purpose: a cause, and what to do about it."""

import importlib
from types import ModuleType


class HubbubError(Exception):
    """The root of hubbub's errors."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}." if self.remedy else f"{self.cause}."


class InputError(HubbubError):
    """A name, an option, a table or a folder cannot be used as given."""


class AudioError(InputError):
    """A recording cannot be read, or holds nothing to work with."""


class NotEnrolledError(InputError):
    """The gallery has no speaker of that name."""


class GalleryError(HubbubError):
    """The gallery file cannot be read or written."""


class EngineError(HubbubError):
    """A model cannot be found, loaded or used for the question asked."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of hubbub's extras, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        remedy = f'In a clone of hubbub, run: pip install ".[{extra}]"'
        raise HubbubError(f"This needs the package {error.name}, from the extra '{extra}'", remedy) from error
