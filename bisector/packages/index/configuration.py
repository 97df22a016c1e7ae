"""Where packages come from: the options, and where they are silent, pip's and uv's own configuration."""

import configparser
import contextlib
import os
import sys
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bisector.errors import InputError
from bisector.model.question import IndexOptions
from bisector.packages.places import local_path
from bisector.packages.pyproject import read_pyproject
from bisector.privacy import keep_indexes_secret, with_encoded_login
from bisector.text import read_text

YES = ("1", "true", "yes", "on")


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_files() -> list[Path]:
    """In pip's order: a later one overrides an earlier one."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    files = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf")]
    if not (chosen and os.path.exists(chosen)):
        files += [Path.home() / ".pip/pip.conf", _config_home() / "pip/pip.conf"]
    files.append(Path(os.environ.get("VIRTUAL_ENV", sys.prefix), "pip.conf"))
    if chosen:
        files.append(Path(chosen))
    return [file for file in files if os.path.isfile(file) and os.access(file, os.R_OK)]  # pip skips the others too


def pip_configuration() -> dict[str, str]:
    """Its `constraint` is for the user's own environment, and is not used."""
    parser = configparser.RawConfigParser(strict=False)
    for file in _pip_files():
        try:
            parser.read_string(read_text(file))
        except configparser.Error as error:
            raise InputError(f"pip's settings in {file} are not valid: {error.message.splitlines()[0]}") from None
    found: dict[str, str] = {}
    for section in ("global", "install"):
        if parser.has_section(section):
            found.update(parser[section])
    for name, value in os.environ.items():
        if name.startswith("PIP_"):
            found[name.removeprefix("PIP_").lower()] = value
    return {key.replace("_", "-"): value for key, value in found.items()}


def _uv_files() -> list[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in YES:
        return []
    return [Path("/etc/uv/uv.toml"), _config_home() / "uv/uv.toml", Path("pyproject.toml"), Path("uv.toml")]


def _uv_configuration() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for file in _uv_files():
        with contextlib.suppress(InputError, tomllib.TOMLDecodeError):
            text, is_shared = read_text(file), file.name == "pyproject.toml"
            table = read_pyproject(text).get("tool", {}).get("uv", {}) if is_shared else tomllib.loads(text)
            found |= table | table.get("pip", {})
    return found


def _without_name(index: str) -> str:
    """UV_INDEX may name each index, as in `internal=https://…`."""
    name, equals, address = index.partition("=")
    return address if equals and "://" not in name else index


def _uv_options() -> IndexOptions:
    table = _uv_configuration()
    indexes = [index for index in table.get("index", []) if "url" in index and not index.get("explicit")]
    main_in_files = next((index["url"] for index in indexes if index.get("default")), table.get("index-url"))
    main = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or main_in_files
    extras = [
        *map(_without_name, os.environ.get("UV_INDEX", "").split()),
        *map(_without_name, os.environ.get("UV_EXTRA_INDEX_URL", "").split()),
        *(index["url"] for index in indexes if not index.get("default")),
        *table.get("extra-index-url", []),
    ]
    links = [*filter(None, os.environ.get("UV_FIND_LINKS", "").split(",")), *table.get("find-links", [])]
    return IndexOptions(main, tuple(extras), tuple(links), bool(table.get("no-index")))


def _standard(location: str) -> str:
    """A folder's absolute path, or an address with its login encoded."""
    path = local_path(location)
    return str(path) if path else with_encoded_login(location)


def _exists(location: str) -> bool:
    path = local_path(location)
    return path is None or os.path.exists(path)


def configured() -> IndexOptions:
    pip, uv = pip_configuration(), _uv_options()
    extras = (*uv.extra_index_urls, *pip.get("extra-index-url", "").split())
    links = (*uv.find_links, *pip.get("find-links", "").split())
    return IndexOptions(
        uv.index_url or pip.get("index-url"),
        tuple(filter(_exists, extras)),
        tuple(filter(_exists, links)),
        uv.no_index or pip.get("no-index", "").lower() in YES,
    )


def settle(given: IndexOptions) -> IndexOptions:
    """The places to use. Naming an index, or none, sets the configured ones aside."""
    for location in given.addresses:
        if not _exists(location):
            raise InputError(f"There is no folder {location}. Check --find-links and --index-url.")
    known = IndexOptions() if given.index_url or given.no_index else configured()
    index = given.index_url or known.index_url
    extras = dict.fromkeys(map(_standard, (*given.extra_index_urls, *known.extra_index_urls)))
    links = dict.fromkeys(map(_standard, (*given.find_links, *known.find_links)))
    settled = IndexOptions(index and _standard(index), tuple(extras), tuple(links), given.no_index or known.no_index)
    keep_indexes_secret(settled.addresses)
    for location in settled.addresses:
        if not local_path(location):
            _check_address(location)
    return settled


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        _ = parts.port  # it is checked only when it is read
    except ValueError:
        # It is not quoted, since it cannot be told where the password ends.
        raise InputError("The address of an index is not valid. If its password has a /, write that as %2F.") from None
    if parts.scheme not in ("http", "https"):
        raise InputError(f"{address} is not an http, https or file address.")
