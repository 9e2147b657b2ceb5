"""The SHA-256 of a file. That of a large one is remembered, as hashing a model would slow every command."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from hubbub.base.folders import cache_folder
from hubbub.base.outputs import replacing
from hubbub.errors import InputError

LARGE_BYTES = 1 << 20


def checksum(path: Path) -> str:
    status = path.stat()
    if status.st_size < LARGE_BYTES:
        return hash_file(path)
    version = f"{status.st_size}/{status.st_mtime_ns}/{status.st_ctime_ns}"
    record = cache_folder() / "checksums" / hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:32]
    with suppress(OSError, ValueError):
        recorded_version, digest = record.read_text().split()
        if recorded_version == version:
            return digest
    digest = hash_file(path)
    with suppress(InputError), replacing(record) as draft:  # a cache that cannot be written only costs time
        draft.write_text(f"{version} {digest}\n")
    return digest


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
