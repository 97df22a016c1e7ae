"""Takes the secrets out of an event before it is written, and puts them back when the run is resumed."""

import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from requests.utils import get_netrc_auth

from bisector import privacy
from bisector.errors import InputError
from bisector.model.events import Event
from bisector.privacy import ADDRESS, LOGIN, MASK, PLACEHOLDER, anonymous, hide_secrets, placeholder
from bisector.words import listed


def _requirement(text: str) -> str:
    """A package's name and version are public, even when a password is spelt the same. Its address may not be."""
    return ADDRESS.sub(lambda address: anonymous(address[0]), text)


def _lock(text: str) -> str:
    """As a requirement, but with its paths left usable."""
    return ADDRESS.sub(lambda address: hide_secrets(address[0]), text)


def _variable(text: str) -> str:
    """`NAME=VALUE`. A value that holds a secret goes as a whole, so that it can be asked for by the name."""
    name, _, value = text.partition("=")
    if value and (privacy.is_secret_name(name) or hide_secrets(value) != value):
        return f"{name}={placeholder(name)}"
    return f"{name}={anonymous(value)}" if value else text


SHOWN_FIELDS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("reason", "message", "problem", "notes", "note", "failure", "lines"), anonymous),
    **dict.fromkeys(("summary", "next_steps"), anonymous),
    "links": hide_secrets,
}
"""Text that is only ever read, by the name of its field. Fields that are in neither table are written as they are."""
NEEDED_FIELDS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("index_url", "extra_index_urls", "find_links", "repo", "channel"), hide_secrets),
    **dict.fromkeys(("source", "args", "build_command"), anonymous),
    **dict.fromkeys(("requirements", "dependencies"), _requirement),
    **dict.fromkeys(("pins", "lock"), _lock),
    "env": _variable,
}
"""Text that a resumed run builds or runs with, and so needs back as it was."""


@dataclass(frozen=True)
class Withheld:
    """What was taken out of an event, and is needed to go on."""

    variables: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    """As they are written: without their login."""
    certain: bool = True
    """False when the addresses may never have had a login. One is then put in if it is at hand, and not asked for."""


def _rewritten(value: Any, rewrite: Callable[[str, str], str], name: str = "") -> Any:
    """A copy in which `rewrite(field's name, text)` stands for each text."""
    if isinstance(value, str):
        return rewrite(name, value) if value else value
    if isinstance(value, tuple):
        are_samples = bool(value) and isinstance(value[0], float)  # thousands of them, and no text
        return value if are_samples else tuple(_rewritten(item, rewrite, name) for item in value)
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite, name) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [item.name for item in dataclasses.fields(value)]
        return type(value)(**{own: _rewritten(getattr(value, own), rewrite, own) for own in names})
    return value


def taken_out(text: str, shown: str) -> Withheld:
    """What it takes to get `text` back from `shown`."""
    variables = [name for name in PLACEHOLDER.findall(shown) if placeholder(name) not in text]
    with_login = (address for address in ADDRESS.findall(text) if _has_login(address))
    hidden = (form for address in with_login for form in (anonymous(address), hide_secrets(address)))
    return Withheld(tuple(dict.fromkeys(variables)), tuple(dict.fromkeys(form for form in hidden if form in shown)))


def _has_login(address: str) -> bool:
    return privacy.without_login(address) != address or privacy.SECRET_IN_QUERY.search(address) is not None


def _together(parts: Sequence[Withheld]) -> Withheld:
    variables = dict.fromkeys(name for part in parts for name in part.variables)
    addresses = dict.fromkeys(address for part in parts for address in part.addresses)
    return Withheld(tuple(variables), tuple(addresses))


def published(event: Event) -> tuple[Event, Withheld]:
    """A copy of the event that is safe to share."""
    parts = []

    def hide(name: str, text: str) -> str:
        if name not in NEEDED_FIELDS:
            return SHOWN_FIELDS.get(name, str)(text)
        shown = NEEDED_FIELDS[name](text)
        parts.append(taken_out(text, shown))
        if name == "env" and text in os.environ:  # `--env NAME` passes our own value on
            parts.append(Withheld(variables=(text,)))
        return shown

    return _rewritten(event, hide), _together(parts)


@dataclass(frozen=True)
class Keyring:
    """The secrets that a resumed run has at hand."""

    given: Mapping[str, str] = field(default_factory=dict)
    """Variables from `--env`. They come before those of our environment."""
    addresses: Sequence[str] = ()
    """Any that may hold a login, the most trusted first."""

    def _variables(self) -> dict[str, str]:
        return {**os.environ, **privacy.personal_names(), **self.given}

    def _with_login(self, address: str) -> str | None:
        """The same address as it is known here, or else with the login of the nearest one on its host."""
        known = [other for other in self.addresses if _has_login(other)]
        for other in known:
            if address in (hide_secrets(other), anonymous(other)):
                return other
        if MASK in address:
            return None
        on_host = [other for other in known if LOGIN.search(other) and _host(other) == _host(address)]
        if not on_host:
            return None
        nearest = max(on_host, key=lambda other: len(os.path.commonpath([_path(other), _path(address)])))
        return address.replace("://", f"://{LOGIN.findall(nearest)[0]}", 1)

    def require(self, parts: Sequence[Withheld]) -> None:
        needed = _together(parts)
        if unknown := [name for name in self.given if name not in needed.variables]:
            raise InputError(
                f"This run does not need {unknown[0]} again. `resume --env` only gives back what its folder left out. "
                "To change the workload's variables, start a new run."
            )
        missing = [f"--env {name}=VALUE" for name in needed.variables if name not in self._variables()]
        for address in _together([part for part in parts if part.certain]).addresses:
            in_netrc = MASK not in address and get_netrc_auth(address)
            if not self._with_login(address) and not in_netrc:
                missing.append(f"--login {shlex.quote(address)} (with the password or token put back into it)")
        if missing:
            raise InputError(
                "A run folder keeps no secrets, and this run needs some again. "
                f"Resume it with {listed(missing, most=len(missing))}."
            )

    def restored_text(self, text: str, withheld: Withheld) -> str:
        def with_login(found: re.Match[str]) -> str:
            if found[0] not in withheld.addresses:
                return found[0]
            return self._with_login(found[0]) or found[0]

        known = self._variables()
        values = {name: known[name] for name in withheld.variables if name in known}
        return privacy.fill_in(ADDRESS.sub(with_login, text), values)

    def restored(self, event: Event, withheld: Withheld) -> Event:
        def restore(name: str, text: str) -> str:
            if name == "env" and text in self.given:
                return f"{text}={self.given[text]}"
            return self.restored_text(text, withheld) if name in NEEDED_FIELDS else text

        restored: Event = event if withheld == Withheld() else _rewritten(event, restore)
        return restored


def _host(address: str) -> tuple[str, str]:
    """`git+https` and `https` take the same login. A password for https is never sent over http."""
    parts = urlsplit(address)
    return parts.scheme.rpartition("+")[2], parts.netloc.rpartition("@")[2].lower()


def _path(address: str) -> str:
    return urlsplit(address).path or "/"
