"""Requests to an index. A fault of the network is an error, and is never passed off as an answer."""

import os
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from bisector.errors import CannotMeasure
from bisector.packages.index.configuration import pip_configuration

T = TypeVar("T")

RETRIES = 3
BACKOFF = 0.4
"""Seconds, doubled at each try: about three in all, which outlasts a hiccup and still fails fast when offline."""
LONGEST_RETRY_AFTER = 30
"""Seconds that we wait when a server asks us to."""
PASSING_FAULTS = frozenset({HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)})
DEFAULT_SILENCE = 30
"""Seconds, as in uv."""
LONGEST_CONNECT = 10
"""Seconds. A firewall that drops packets would otherwise hold up each try for the whole silence."""


class Incomplete(Exception):
    """The body of a response was cut short or garbled."""


class NoAnswer(requests.RequestException):
    """A request failed at every try."""


def longest_silence() -> float:
    """Seconds after which a request counts as stalled."""
    return float(os.environ.get("BISECTOR_HTTP_TIMEOUT", DEFAULT_SILENCE))


class Http:
    def __init__(self, addresses: Iterable[str], retries: int = RETRIES) -> None:
        """The logins in `addresses` are sent to their own hosts, and nowhere else."""
        self.certificates = pip_configuration().get("cert")
        self._retries = retries
        self._logins = {
            (parts.scheme, parts.hostname, parts.port): (unquote(parts.username), unquote(parts.password or ""))
            for parts in map(urlsplit, addresses)
            if parts.username
        }
        policy = urllib3.Retry(
            total=retries,
            backoff_factor=BACKOFF,
            status_forcelist=PASSING_FAULTS,
            retry_after_max=LONGEST_RETRY_AFTER,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "bisector"
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=policy))

    def get(self, url: str, headers: dict[str, str]) -> requests.Response:
        """The body is left to be read."""
        parts = urlsplit(url)
        try:
            response = self._session.get(
                url,
                headers=headers,
                auth=self._logins.get((parts.scheme, parts.hostname, parts.port)),
                timeout=(min(longest_silence(), LONGEST_CONNECT), longest_silence()),
                stream=True,
                verify=self.certificates or True,
            )
        except requests.RequestException as error:
            raise NoAnswer(_cause(error)) from None
        if response.status_code in PASSING_FAULTS:
            response.close()
            raise NoAnswer(f"the server answered {response.status_code} {response.reason}")
        return response

    def whole(self, what: str, attempt: Callable[[], T]) -> T:
        """`attempt` makes a request and reads its body. urllib3 repeats a request only until the body begins."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((requests.RequestException, Incomplete))
            & tenacity.retry_if_not_exception_type((NoAnswer, requests.HTTPError)),
            stop=tenacity.stop_after_attempt(1 + self._retries),
            wait=tenacity.wait_exponential(BACKOFF),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except (requests.RequestException, Incomplete) as error:
            raise CannotMeasure(
                f"Could not {what}: {_cause(error)}. Check the network and the index, then try again."
            ) from None


def _cause(error: Exception) -> str:
    if isinstance(error, NoAnswer | Incomplete):
        return str(error)
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if "timed out" in str(error):  # requests reports some time-outs as connection errors
        return f"no answer for {longest_silence():g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "its TLS certificate was refused"
    return "no connection" if isinstance(error, requests.ConnectionError) else "the transfer was cut short"
