"""An axis of ready-made images: local tags, the registry's tags, and the package's releases."""

import contextlib
import re
from urllib.parse import urljoin

import docker
import requests
from packaging.version import InvalidVersion, Version

from bisector.axes.catalogue import Catalogue
from bisector.axes.releases import check_count
from bisector.errors import BisectorError, InputError
from bisector.measure.docker import engine
from bisector.model.candidate import Candidate
from bisector.provision.builder import Workshop
from bisector.provision.http import patience

VERSION = r"(\d+(?:[._-]\d+)*(?:[._-]?(?:a|b|rc|dev|post)\d+)?)"


def _order(text: str) -> Version:
    """Dated tags, such as 2024-06-30 and 24.06, order as versions do."""
    try:
        return Version(re.sub(r"(?<=\d)[_-](?=\d)", ".", text))
    except InvalidVersion:
        raise InputError(f"With --image, {text} must be a version or a date as the tags spell it, or latest.") from None


def registry_tags(repository: str) -> list[str]:
    """Page by page, with a token where the registry asks for one."""
    host, path = docker.auth.resolve_repository_name(repository)
    login = docker.auth.load_config().resolve_authconfig(host) or {}
    account = {key.lower(): value for key, value in login.items()}
    basic = (account["username"], account["password"]) if account.get("username") else None
    if host == docker.auth.INDEX_NAME:
        host, path = f"registry-1.{host}", path if "/" in path else f"library/{path}"
    scheme = "http" if re.match(r"localhost(:|$)|127\.", host) else "https"
    url, tags = f"{scheme}://{host}/v2/{path}/tags/list?n=1000", list[str]()
    with requests.Session() as web:
        while url:
            response = web.get(url, timeout=patience())
            if response.status_code == 401:
                challenge = response.headers.get("WWW-Authenticate", "")
                fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
                if challenge.lower().startswith("bearer"):
                    granted = web.get(fields.pop("realm"), params=fields, auth=basic, timeout=patience()).json()
                    web.headers["Authorization"] = f"Bearer {granted.get('token') or granted.get('access_token')}"
                else:
                    web.auth = basic
                response = web.get(url, timeout=patience())
            response.raise_for_status()
            tags += response.json().get("tags") or []
            check_count(len(tags))
            url = urljoin(url, response.links["next"]["url"]) if "next" in response.links else ""
    return tags


class Images:
    def __init__(self, shop: Workshop, package: str) -> None:
        self.shop, self.package, self.template = shop, package, shop.question.image or ""
        repository, tag = docker.utils.parse_repository_tag(self.template)
        if "{version}" not in (tag or ""):
            raise InputError("--image needs {version} in its tag, as in 'tensorflow/tensorflow:{version}-gpu'.")
        pattern = re.compile(re.escape(tag).replace(re.escape("{version}"), VERSION))
        local = engine().images.list(name=repository)
        tags = [
            name.rpartition(":")[2] for image in local for name in image.tags if name.rpartition(":")[0] == repository
        ]
        # Images built here under a bare name have nothing to do with whoever owns that name on Docker Hub.
        built_here = local and not any(image.attrs.get("RepoDigests") for image in local)
        self.complete = (
            bool(built_here) and docker.auth.resolve_repository_name(repository)[0] == docker.auth.INDEX_NAME
        )
        if not self.complete:
            try:
                tags += registry_tags(repository)
                self.complete = True
            except (requests.RequestException, ValueError, KeyError):
                self.complete = bool(built_here)
        found = sorted((match[1] for name in tags if (match := pattern.fullmatch(name))), key=len)
        self.tags = {_order(text): text for text in found}

    def _candidate(self, version: Version, text: str) -> Candidate:
        label = self.tags.get(version, text)
        name = self.template.replace("{version}", label)
        missing = self.complete and version not in self.tags
        return Candidate(
            label, self.package, label, "image", location=name, problem=f"there is no image {name}" * missing
        )

    def find(self, typed: str) -> tuple[Version, str]:
        finals = [version for version in self.tags if not version.is_prerelease]
        text = self.tags[max(finals)] if typed.strip() == "latest" and finals else typed.strip().removeprefix("v")
        return _order(text), text

    def pair(self, ends: list[str]) -> list[Candidate]:
        return [self._candidate(*self.find(end)) for end in ends]

    def between(self) -> tuple[list[Candidate], bool]:
        question = self.shop.question
        good, bad = self.find(question.good), self.find(question.bad)
        if good[0] == bad[0]:
            raise InputError(f"--good and --bad are both {good[1]}. Give two different versions.")
        low, high = sorted((good, bad))
        known = dict(self.tags)
        with contextlib.suppress(BisectorError):  # the tags may be all that there is
            releases = {item.version: item.label for item in Catalogue(self.shop, self.package).releases}
            known = releases | known if {low[0], high[0]} <= releases.keys() else known
        # `2.1` beside `2.1.0` and `2.1.1` is only another name for one of them.
        parts = len(_order(self.tags.get(low[0], low[1])).release)
        inner = [
            (version, text)
            for version, text in sorted(known.items())
            if low[0] < version < high[0]
            and len(_order(text).release) >= parts
            and (question.pre or not version.is_prerelease or low[0].is_prerelease or high[0].is_prerelease)
        ]
        return [self._candidate(*item) for item in (low, *inner, high)], good > bad
