"""Embeddings on disk: NumPy's .npz, or Kaldi's .ark with its .scp. Both are written as the vectors come."""

import re
import struct
import zipfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import numpy as np

from hubbub.base.outputs import replacing
from hubbub.base.units import Array
from hubbub.errors import InputError

FLOAT_VECTOR = b"\0BFV \4"  # binary mode, the type, and the size in bytes of the length that follows


def archive_files(path: Path) -> list[Path]:
    """The files that writing to this path makes."""
    if path.suffix.lower() not in (".npz", ".ark"):
        raise InputError(f"Embeddings cannot be written as {path.name}", "End the name in .npz or .ark")
    return [path, path.with_suffix(".scp")] if path.suffix.lower() == ".ark" else [path]


def write_embeddings(path: Path, embeddings: Iterable[tuple[str, Array]]) -> None:
    match archive_files(path):
        case [ark, scp]:
            _write_ark(ark, scp, embeddings)
        case _:
            _write_npz(path, embeddings)


def _write_npz(path: Path, embeddings: Iterable[tuple[str, Array]]) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for key, vector in embeddings:
            with archive.open(f"{_encoded(key).decode()}.npy", "w") as member:
                np.save(member, vector)


def _write_ark(ark: Path, scp: Path, embeddings: Iterable[tuple[str, Array]]) -> None:
    with (
        replacing(scp) as scp_draft,
        replacing(ark) as ark_draft,
        scp_draft.open("wb") as index,
        ark_draft.open("wb") as archive,
    ):
        for key, vector in embeddings:
            token = _encoded(re.sub(r"[\s%]", lambda found: quote(found[0]), key))  # a key of Kaldi's has no space
            archive.write(token + b" ")
            index.write(b"%s %s:%d\n" % (token, bytes(ark.absolute()), archive.tell()))
            archive.write(FLOAT_VECTOR + struct.pack("<i", len(vector)) + vector.astype("<f4").tobytes())


def _encoded(key: str) -> bytes:
    """A file's name may hold bytes that are not UTF-8."""
    return key.encode(errors="backslashreplace")
