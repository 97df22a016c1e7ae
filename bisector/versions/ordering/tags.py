"""The versions of a ready-made image: local tags, and the registry's."""

import re
from http import HTTPStatus
from urllib.parse import urljoin

import docker
import requests
from packaging.version import InvalidVersion, Version

from bisector.errors import InputError
from bisector.measure.transports.docker import engine
from bisector.packages.index.http import longest_silence
from bisector.versions.ordering.ranges import check_count

VERSION = r"(\d+(?:[._-]\d+)*(?:[._-]?(?:a|b|rc|dev|post)\d+)?)"
PAGE_SIZE = 1000
"""Tags. Registries refuse to give more at once."""


def tag_order(text: str) -> Version:
    """Dated tags, such as 2024-06-30 and 24.06, order as versions do."""
    try:
        return Version(re.sub(r"(?<=\d)[_-](?=\d)", ".", text))
    except InvalidVersion:
        raise InputError(f"With --image, {text} must be a version or a date as the tags spell it, or latest.") from None


def _log_in(web: requests.Session, challenge: str, host: str) -> None:
    """With the account from `docker login`, if there is one. Public images need only an anonymous token."""
    login = docker.auth.load_config().resolve_authconfig(host) or {}
    account = {key.lower(): value for key, value in login.items()}
    password = (account["username"], account["password"]) if account.get("username") else None
    if not challenge.lower().startswith("bearer"):
        web.auth = password
        return
    fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
    granted = web.get(fields.pop("realm"), params=fields, auth=password, timeout=longest_silence()).json()
    web.headers["Authorization"] = f"Bearer {granted.get('token') or granted.get('access_token')}"


def registry_tags(repository: str) -> list[str]:
    registry, path = docker.auth.resolve_repository_name(repository)
    host = registry
    if registry == docker.auth.INDEX_NAME:
        host = f"registry-1.{registry}"
        path = path if "/" in path else f"library/{path}"
    scheme = "http" if re.match(r"localhost(:|$)|127\.", host) else "https"
    url = f"{scheme}://{host}/v2/{path}/tags/list?n={PAGE_SIZE}"
    tags: list[str] = []
    with requests.Session() as web:
        while url:
            response = web.get(url, timeout=longest_silence())
            if response.status_code == HTTPStatus.UNAUTHORIZED:
                _log_in(web, response.headers.get("WWW-Authenticate", ""), registry)
                response = web.get(url, timeout=longest_silence())
            response.raise_for_status()
            tags += response.json().get("tags") or []
            check_count(len(tags))
            url = urljoin(url, response.links["next"]["url"]) if "next" in response.links else ""
    return tags


def _all_tags(repository: str) -> tuple[list[str], bool]:
    """And whether those are known to be all that there are."""
    images = engine().images.list(name=repository)
    names = (name.rpartition(":") for image in images for name in image.tags)
    local = [tag for owner, _, tag in names if owner == repository]
    built_here = bool(images) and not any(image.attrs.get("RepoDigests") for image in images)
    registry, _ = docker.auth.resolve_repository_name(repository)
    if built_here and registry == docker.auth.INDEX_NAME:
        return local, True  # a bare name has nothing to do with whoever owns that name on Docker Hub
    try:
        return local + registry_tags(repository), True
    except (requests.RequestException, ValueError, KeyError):
        return local, built_here


class Tags:
    def __init__(self, template: str) -> None:
        repository, tag = docker.utils.parse_repository_tag(template)
        if "{version}" not in (tag or ""):
            raise InputError("--image needs {version} in its tag, as in 'tensorflow/tensorflow:{version}-gpu'.")
        pattern = re.compile(re.escape(tag).replace(re.escape("{version}"), VERSION))
        tags, self._are_all = _all_tags(repository)
        texts = [match[1] for match in map(pattern.fullmatch, tags) if match]
        self.spellings = {tag_order(text): text for text in sorted(texts, key=len)}
        """Of `2.1` and `2.1.0`, the longer is kept."""

    def is_missing(self, label: str) -> bool:
        return self._are_all and tag_order(label) not in self.spellings

    def find(self, typed: str) -> str:
        """As the tag spells it, where there is one."""
        finals = [version for version in self.spellings if not version.is_prerelease]
        if typed == "latest" and finals:
            return self.spellings[max(finals)]
        text = typed.removeprefix("v")
        return self.spellings.get(tag_order(text), text)
