"""Writing files without harming any."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hubbub.errors import InputError


def protect(inputs: Iterable[str | os.PathLike[str] | None], *outputs: Path | None) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    existing = {identity: output for output in outputs if (identity := _identity(output))}
    for identity in map(_identity, inputs if existing else ()):
        if identity and identity in existing:
            raise InputError(f"The output {existing[identity]} is one of the inputs", "Choose another name")


def _identity(path: str | os.PathLike[str] | None) -> tuple[int, int] | None:
    """What all the names of one file share; None if there is no such file."""
    try:
        status = Path(path).stat() if path else None
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status else None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, with the same extension; it takes the name `path` only once it is whole."""
    draft = path.parent / f".draft-{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
