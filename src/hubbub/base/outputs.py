"""Writing files without harming any."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hubbub.errors import InputError


def protect(inputs: Iterable[str | os.PathLike[str] | None], *outputs: Path | None) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    existing = [output for output in outputs if output and os.path.exists(output)]  # noqa: PTH110 - it never raises
    for source in filter(None, inputs if existing else ()):
        for output in existing:
            with suppress(OSError):
                if output.samefile(source):
                    raise InputError(f"The output {output} is one of the inputs", "Choose another name")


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
