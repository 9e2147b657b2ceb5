"""Pinned models from the hub, each downloaded once into the cache folder."""

import logging
import os
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hubbub.base.checksums import checksum
from hubbub.base.download import DownloadError, download
from hubbub.base.folders import cache_folder
from hubbub.errors import EngineError

RETRY_HOURS = 6
REMEDY = "Try again, or pass the path of a copy as the engine"

log = logging.getLogger(__name__)
_threads = threading.Lock()
_failure_times: dict[Path, float] = {}  # serves where the cache folder cannot be written


class HubUnavailableError(EngineError):
    """A model cannot be downloaded."""


@dataclass(frozen=True)
class Pin:
    repository: str
    file: str
    revision: str
    sha256: str
    cached_as: str = ""
    """Its name in the cache folder. By default, that is made of the repository's name and the file's."""

    def path(self, suffix: str = "") -> Path:
        name = self.cached_as or f"{self.repository}/{self.file}".replace("/", "--")
        return cache_folder() / (name + suffix)


def fetch(pin: Pin) -> Path:
    """The model's file. Only a whole file with the right checksum ever gets that name."""
    if not _is_cached(pin):
        with _download_lock(pin):
            _download_if_missing(pin)
    return pin.path()


def fetch_if_available(pin: Pin, consequence: str = "hubbub goes on without it") -> Path | None:
    """A model that hubbub can do without. A failure is told once, and the hub is then left alone for some hours."""
    if _is_cached(pin):
        return pin.path()
    if _failed_lately(pin):
        return None
    with _download_lock(pin):
        if _failed_lately(pin):  # in another thread or process, while this one waited
            return None
        try:
            _download_if_missing(pin)
        except HubUnavailableError as error:
            log.warning("%s, so %s.", error.cause, consequence)
            return None
    return pin.path()


def _is_cached(pin: Pin) -> bool:
    try:
        return checksum(pin.path()) == pin.sha256
    except OSError:
        return False


@contextmanager
def _download_lock(pin: Pin) -> Iterator[None]:
    with _threads, ExitStack() as stack:
        if not _is_offline():
            from filelock import FileLock

            with suppress(OSError):  # the download reports a cache folder that cannot be written
                stack.enter_context(FileLock(pin.path(".lock")))
        yield


def _download_if_missing(pin: Pin) -> None:
    if _is_cached(pin):
        return
    try:
        _download(pin)
    except DownloadError as error:
        _record_failure(pin)
        raise HubUnavailableError(f"The model {pin.repository} cannot be downloaded: {error}", REMEDY) from error


def _download(pin: Pin) -> None:
    if _is_offline():
        raise DownloadError("HF_HUB_OFFLINE is set")
    log.info("Downloading the model %s; this happens once", pin.repository)
    download(pin.repository, pin.file, pin.revision, pin.sha256, pin.path())


def _is_offline() -> bool:
    """As huggingface_hub reads it, which is too slow to import for this."""
    value = os.environ.get("HF_HUB_OFFLINE") or os.environ.get("TRANSFORMERS_OFFLINE", "")
    return value.upper() in ("1", "ON", "YES", "TRUE")


def _failure_record(pin: Pin) -> Path:
    """One for each way to the hub, so that going online or choosing a mirror has effect at once."""
    way = "offline" if _is_offline() else os.environ.get("HF_ENDPOINT", "")
    return pin.path(f".failed-{zlib.crc32(os.fsencode(way)):08x}")


def _record_failure(pin: Pin) -> None:
    record = _failure_record(pin)
    _failure_times[record] = time.time()
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def _failed_lately(pin: Pin) -> bool:
    record = _failure_record(pin)
    try:
        failed_at = record.stat().st_mtime
    except OSError:
        failed_at = _failure_times.get(record, 0)
    return abs(time.time() - failed_at) < RETRY_HOURS * 3600
