"""Runs uv, apart from the user's own settings, and tells a broken candidate from a broken network."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from bisector.errors import CannotMeasure, Unusable
from bisector.measure.transport import clean_variables
from bisector.provision.activity import Activity
from bisector.provision.cache import Cache
from bisector.provision.http import patience
from bisector.provision.index import Index
from bisector.provision.sources import local_path

NETWORK = re.compile(
    r"Failed to fetch|error sending request|Request failed after|HTTP status (server|client) error"
    r"|lack of valid authentication|403 Forbidden|network timeout|error decoding response body"
    r"|end of file before message length|Failed to download `"
)
FULL = re.compile(r"No space left on device|Disk quota exceeded")
KEPT_SETTINGS = ("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_INSECURE_HOST", "UV_KEYRING_PROVIDER")


class UvFailed(Unusable):
    def __init__(self, doing: str, output: str) -> None:
        self.output = output
        super().__init__(f"{doing}: {gist(output)}")


def gist(output: str) -> str:
    """The line that tells most: a build's own last error, or else uv's explanation."""
    raised = re.findall(r"^\W*(\w*(?:Error|Exception): .*|\S+: (?:fatal )?error: .*)", output, re.M)
    said = output[max(output.find("error:"), 0) :].split("hint:")[0]
    said = re.sub(r"error: (No solution found when resolving dependencies)?|cause: ", "", said)
    return " ".join((raised[-1] if raised else said).split())[:400]


def raise_if_not_its_fault(output: str) -> None:
    if FULL.search(output):
        raise OSError(28, "No space left on device")
    if "Hash mismatch" in output:
        raise CannotMeasure(f"A file does not match its hash, and was refused: {gist(output)}. Check the index.")
    if NETWORK.search(output):
        raise CannotMeasure(f"The index did not answer properly: {gist(output)}. Check the network, then try again.")


@dataclass
class Uv:
    index: Index
    cache: Cache
    activity: Activity

    def variables(self, indexes: Sequence[str] = ()) -> dict[str, str]:
        """Addresses go by the environment, where other users cannot read their credentials."""
        sources = self.index.sources
        extras = [*sources.extra_index_urls, *indexes]
        found = {
            "UV_CACHE_DIR": str(self.cache.root / "uv"),
            "UV_NO_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does
            "UV_HTTP_TIMEOUT": str(max(1, round(patience()))),
            "NO_COLOR": "1",
            "UV_DEFAULT_INDEX": _address(sources.index_url) if sources.index_url and not sources.no_index else "",
            "UV_INDEX": "" if sources.no_index else " ".join(map(_address, extras)),
            "UV_FIND_LINKS": ",".join(map(_address, sources.find_links)),
            "UV_OFFLINE": "1" if self.index.offline else "",
            "SSL_CERT_FILE": self.index.http.certificates or "",
        } | {name: os.environ.get(name, "") for name in KEPT_SETTINGS}
        return clean_variables() | {name: value for name, value in found.items() if value}

    def __call__(self, doing: str, *arguments: str | Path, indexes: Sequence[str] = (), cwd: Path | None = None) -> str:
        command = [find_uv_bin(), *map(str, arguments)]
        command += ["--no-index"] * (self.index.sources.no_index and arguments[0] != "venv")
        status, output = self.activity.run(command, self.variables(indexes), cwd or self.cache.root)
        if status < 0:
            raise CannotMeasure(f"uv was killed by signal {-status}. Is the machine short of memory?")
        if status:
            raise_if_not_its_fault(output)
            if self.index.offline:
                raise CannotMeasure("The index does not answer, and the cache lacks a package. Try again online.")
            raise UvFailed(doing, output)
        return output


def _address(location: str) -> str:
    path = local_path(location)
    return path.as_uri().replace(",", "%2C") if path else location
