"""Telling a home automation system who spoke."""

import asyncio
import logging
import ssl

import httpx

from hubbub.errors import InputError
from hubbub.results import Result

TIMEOUT_SECONDS = 1.5

log = logging.getLogger(__name__)


class Webhook:
    """Its address is a secret, so no message quotes it, and results go nowhere else: no proxy, and no redirect."""

    def __init__(self, address: str) -> None:
        try:
            self._url = httpx.URL(address.strip())
            if self._url.scheme not in ("http", "https") or not self._url.host or (self._url.port or 0) >> 16:
                raise ValueError
        except (httpx.InvalidURL, ValueError):
            raise InputError("The webhook is no web address", "Write http://HOST:8123/api/webhook/ID") from None
        self._trust = ssl.create_default_context()

    async def post(self, result: Result) -> None:
        """A failure is logged, and never raised."""
        if problem := await self._deliver(result):
            log.warning("The webhook %s, so it may not know who spoke.", problem)

    async def _deliver(self, result: Result) -> str | None:
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                httpx.AsyncClient(verify=self._trust, trust_env=False, follow_redirects=False) as client,
                client.stream("POST", self._url, json=result.to_dict()) as response,
            ):
                return None if response.is_success else f"answered {response.status_code}"
        except TimeoutError:
            return f"did not answer within {TIMEOUT_SECONDS} s"
        except httpx.ConnectError as error:
            return f"cannot be reached ({error})"
        except (httpx.HTTPError, OSError) as error:  # the text of these may quote what was sent
            return f"failed ({type(error).__name__})"
