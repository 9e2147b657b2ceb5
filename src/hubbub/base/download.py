"""One file from the model hub, by plain HTTP.

The hub client's own download may go through Xet, which has no time limit, and it retries a stall for a minute.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from hubbub.base.checksums import hash_file
from hubbub.base.outputs import replacing
from hubbub.errors import InputError

STALL_SECONDS = 20  # unless HF_HUB_DOWNLOAD_TIMEOUT says otherwise
LEAST_PROGRESS_BYTES = 1000  # in that time
ATTEMPTS = 2  # in a row that get no further


class DownloadError(Exception):
    """Its text is the cause, as a clause."""


def download(repository: str, file: str, revision: str, sha256: str, target: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # it is read once, as huggingface_hub loads
    from huggingface_hub import constants, hf_hub_url

    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT if os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") else STALL_SECONDS
    try:
        with replacing(target) as draft:
            with draft.open("wb") as copy:
                _transfer(hf_hub_url(repository, file, revision=revision), copy, timeout)
            if hash_file(draft) != sha256:
                raise DownloadError("what arrived has the wrong checksum, and was thrown away")
    except InputError as error:
        raise DownloadError(error.cause) from error


def _transfer(url: str, copy: IO[bytes], timeout: float) -> None:
    """A transfer that breaks off is resumed while that gets it further. One that is refused or stalls is given up."""
    furthest, attempts_left = 0, ATTEMPTS
    while True:
        try:
            return _request_rest(url, copy, timeout)
        except DownloadError:
            raise
        except Exception as error:  # the errors of the hub's HTTP client have no root that lasts between its releases
            if "Timeout" in type(error).__name__:
                raise _stalled(timeout) from error
            if not (furthest or copy.tell()):
                raise DownloadError(f"the hub cannot be reached ({error})") from error
            attempts_left = ATTEMPTS if copy.tell() >= furthest + LEAST_PROGRESS_BYTES else attempts_left - 1
            furthest = max(furthest, copy.tell())
            if not attempts_left:
                raise DownloadError(f"the transfer broke off ({error})") from error


def _request_rest(url: str, copy: IO[bytes], timeout: float) -> None:
    from huggingface_hub import get_session

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={copy.tell()}-"} if copy.tell() else {})
    with get_session().stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as response:
        if not response.is_success:
            raise DownloadError(f"{response.url.host} refuses it ({response.status_code} {response.reason_phrase})")
        if response.status_code != 206:  # the whole file, and not the rest of it
            copy.seek(0)
            copy.truncate()
        _write(response.iter_bytes(), copy, timeout)


def _write(chunks: Iterable[bytes], copy: IO[bytes], timeout: float) -> None:
    """A trickle that would take days counts as a stall."""
    last_progress, size_then = time.monotonic(), copy.tell()
    for chunk in chunks:
        copy.write(chunk)
        if copy.tell() - size_then >= LEAST_PROGRESS_BYTES:
            last_progress, size_then = time.monotonic(), copy.tell()
        elif time.monotonic() - last_progress > timeout:
            raise _stalled(timeout)


def _stalled(timeout: float) -> DownloadError:
    return DownloadError(f"the transfer stalled for {timeout} s")
