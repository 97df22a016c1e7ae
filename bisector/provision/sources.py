"""Where packages come from: the options, and where they are silent, pip's and uv's own settings."""

import configparser
import contextlib
import os
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bisector.errors import InputError
from bisector.model.question import Sources
from bisector.privacy import USER_INFO, hide_secrets, keep_secret
from bisector.text import read_text

YES = ("1", "true", "yes", "on")


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def pip_settings() -> dict[str, str]:
    """In pip's order of precedence. Its `constraint` is for the user's own environment, and is not used."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    files = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf")]
    if not (chosen and os.path.exists(chosen)):
        files += [Path.home() / ".pip/pip.conf", _config_home() / "pip/pip.conf"]
    files += [Path(os.environ.get("VIRTUAL_ENV", sys.prefix), "pip.conf"), *map(Path, filter(None, [chosen]))]
    parser = configparser.RawConfigParser(strict=False)
    for file in files if chosen != os.devnull else []:
        try:
            parser.read_string(read_text(file) if file.is_file() else "")
        except configparser.Error as error:
            raise InputError(f"pip's settings in {file} are not valid: {error.message.splitlines()[0]}") from None
    found = {key: value for name in ("global", "install") if name in parser for key, value in parser[name].items()}
    found |= {name[4:].lower(): value for name, value in os.environ.items() if name.startswith("PIP_")}
    return {key.replace("_", "-"): value for key, value in found.items()}


def _uv_files() -> dict[str, Any]:
    found: dict[str, Any] = {}
    chosen = os.environ.get("UV_CONFIG_FILE")
    files = [Path("/etc/uv/uv.toml"), _config_home() / "uv/uv.toml", Path("pyproject.toml"), Path("uv.toml")]
    for file in [Path(chosen)] if chosen else [] if os.environ.get("UV_NO_CONFIG", "").lower() in YES else files:
        with contextlib.suppress(InputError, tomllib.TOMLDecodeError):
            table = tomllib.loads(read_text(file))
            table = table.get("tool", {}).get("uv", {}) if file.name == "pyproject.toml" else table
            found |= table | table.get("pip", {})
    return found


def _uv_sources() -> Sources:
    table, variable = _uv_files(), os.environ.get
    indexes = [index for index in table.get("index", []) if "url" in index and not index.get("explicit")]
    default = next((index["url"] for index in indexes if index.get("default")), table.get("index-url"))
    extras = f"{variable('UV_INDEX', '')} {variable('UV_EXTRA_INDEX_URL', '')}".split()
    extras = [url if "://" in url.split("=")[0] else url.split("=", 1)[-1] for url in extras]
    extras += [index["url"] for index in indexes if not index.get("default")] + table.get("extra-index-url", [])
    links = [*filter(None, variable("UV_FIND_LINKS", "").split(",")), *table.get("find-links", [])]
    default = variable("UV_DEFAULT_INDEX") or variable("UV_INDEX_URL") or default
    return Sources(default, tuple(extras), tuple(links), bool(table.get("no-index")))


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location).expanduser().absolute()


def _absolute(location: str) -> str:
    path = local_path(location)
    return str(path) if path else location


def _exists(location: str) -> bool:
    path = local_path(location)
    return path is None or path.exists()


def configured() -> Sources:
    pip, uv = pip_settings(), _uv_sources()
    extras = (*uv.extra_index_urls, *pip.get("extra-index-url", "").split())
    links = (*uv.find_links, *pip.get("find-links", "").split())
    return Sources(
        uv.index_url or pip.get("index-url"),
        tuple(filter(_exists, extras)),
        tuple(filter(_exists, links)),
        uv.no_index or pip.get("no-index", "").lower() in YES,
    )


def settle(given: Sources) -> Sources:
    """The sources to use. Naming an index, or none, sets the configured ones aside."""
    for location in filter(None, (given.index_url, *given.extra_index_urls, *given.find_links)):
        if not _exists(location):
            raise InputError(f"There is no folder {location}. Check --find-links and --index-url.")
        if not local_path(location) and urlsplit(location).scheme not in ("http", "https"):
            raise InputError(f"{location} is not an http, https or file address.")
    known = Sources() if given.index_url or given.no_index else configured()
    index = given.index_url or known.index_url
    extras = dict.fromkeys(map(_absolute, (*given.extra_index_urls, *known.extra_index_urls)))
    links = dict.fromkeys(map(_absolute, (*given.find_links, *known.find_links)))
    keep_secret([index or "", *extras, *links])
    return Sources(index and _absolute(index), tuple(extras), tuple(links), given.no_index or known.no_index)


def with_credentials(saved: Sources, given: Sources) -> Sources:
    """A journal holds no credentials: take them from the same addresses as given or configured now."""
    known = [
        url
        for sources in (configured(), given)
        for url in (sources.index_url or "", *sources.extra_index_urls, *sources.find_links)
        if USER_INFO.search(url)
    ]
    keep_secret(known)
    full = {hide_secrets(url): url for url in known}
    return replace(
        saved,
        index_url=given.index_url or (saved.index_url and full.get(saved.index_url, saved.index_url)),
        extra_index_urls=tuple(full.get(url, url) for url in saved.extra_index_urls),
        find_links=tuple(full.get(url, url) for url in saved.find_links),
    )
