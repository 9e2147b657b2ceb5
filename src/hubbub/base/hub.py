"""Downloading a pinned model, once."""

import hashlib
import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hubbub.base.folders import cache_folder
from hubbub.errors import EngineError

log = logging.getLogger(__name__)


class HubUnavailableError(EngineError):
    """The hub refuses the model or cannot be reached."""


@dataclass(frozen=True)
class Pin:
    repository: str
    file: str
    revision: str
    sha256: str


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(pin: Pin) -> Path:
    """The model's file. Only a whole file with the right checksum ever gets that name."""
    path = cache_folder() / pin.file
    if path.is_file() and checksum(path) == pin.sha256:
        return path
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    # The errors of the hub's HTTP client have no root that stays the same between its releases.
    again = "Try again, or pass the path of a copy as the engine"
    try:  # the download itself would retry for half a minute before it gave up
        get_hf_file_metadata(hf_hub_url(pin.repository, pin.file, revision=pin.revision), token=False, timeout=30)
    except Exception as error:
        raise HubUnavailableError(f"The model hub refuses {pin.repository} or cannot be reached", again) from error
    log.info("Downloading the model from %s; this happens once", pin.repository)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            copy = Path(hf_hub_download(pin.repository, pin.file, revision=pin.revision, local_dir=folder, token=False))
            if checksum(copy) == pin.sha256:
                return copy.replace(path)
    except Exception as error:
        raise EngineError(f"The download of {pin.file} broke off ({error})", again) from error
    raise EngineError(f"The download of {pin.file} has the wrong checksum, and was thrown away", again)
