"""Requests that are tried again, and that never pass a fault off as an answer."""

import os
import time
from collections.abc import Callable, Iterable
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import requests
import urllib3

from bisector.errors import CannotMeasure
from bisector.provision.sources import pip_settings

T = TypeVar("T")
PAUSES = (0.3, 1.0, 2.0)


class Incomplete(Exception):
    """A response was cut short or garbled."""


def patience() -> float:
    """Seconds of silence after which a request counts as stalled."""
    return float(os.environ.get("BISECTOR_HTTP_TIMEOUT", 30))


class Http:
    def __init__(self, addresses: Iterable[str]) -> None:
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "bisector"
        self.certificates = pip_settings().get("cert")
        self._logins = {
            (parts.scheme, parts.hostname, parts.port): (unquote(parts.username), unquote(parts.password or ""))
            for parts in map(urlsplit, addresses)
            if parts.username
        }

    def get(self, url: str, accept: str = "*/*", stream: bool = False, part: range | None = None) -> requests.Response:
        parts, headers = urlsplit(url), {"Accept": accept}
        headers |= {"Accept-Encoding": "identity"} if stream else {}
        headers |= {"Range": f"bytes={part[0]}-{part[-1]}"} if part else {}
        response = self._session.get(
            url,
            headers=headers,
            auth=self._logins.get((parts.scheme, parts.hostname, parts.port)),
            timeout=(min(patience(), 10), patience()),
            stream=stream,
            verify=self.certificates or True,
        )
        if response.status_code in (408, 429) or response.status_code >= 500:
            response.close()
            response.raise_for_status()
        return response


def persist(what: str, attempt: Callable[[], T], tries: int = len(PAUSES) + 1) -> T:
    for number in range(tries):
        try:
            return attempt()
        except (requests.RequestException, urllib3.exceptions.HTTPError, Incomplete) as error:
            response = getattr(error, "response", None)
            if number == tries - 1:
                raise CannotMeasure(
                    f"Could not {what}: {_cause(error)}. Check the network and the index, then try again."
                ) from None
            asked = response.headers.get("Retry-After", "") if response is not None else ""
            time.sleep(max(PAUSES[number], min(int(asked), 30) if asked.isdigit() else 0))
    raise AssertionError("tries must be positive")


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError) or "timed out" in str(error):
        return f"no answer for {patience():g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "its TLS certificate was refused"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    return str(error) if isinstance(error, Incomplete) else "the transfer was cut short"
