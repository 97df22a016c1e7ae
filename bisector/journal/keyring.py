"""Puts the secrets back into a run that is resumed."""

import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from requests.utils import get_netrc_auth

from bisector.errors import InputError
from bisector.model.events import Event
from bisector.privacy import ADDRESS, LOGIN, MASK, anonymous, fill_in, has_login, hide_secrets, personal_names
from bisector.words import listed

T = TypeVar("T")


@dataclass(frozen=True)
class Withheld:
    """What was taken out of one field of an event, and is needed to go on."""

    variables: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    """As they are written: without their login."""
    exact: bool = True
    """False when putting these back would not give the same text again."""
    guessed: bool = False
    """The addresses may never have had a login. Each gets one only if the very same address is known with one."""


WithheldByField = Mapping[str, Withheld]


def rewritten(value: T, rewrite: Callable[[str, str], str], name: str = "") -> T:
    """A copy in which `rewrite(field's name, text)` stands for each text."""
    copy: Any = value
    if isinstance(value, str) and value:
        copy = rewrite(name, value)
    elif isinstance(value, tuple) and value and not isinstance(value[0], float):  # samples are many, and hold no text
        copy = tuple(rewritten(item, rewrite, name) for item in value)
    elif isinstance(value, dict):
        copy = {key: rewritten(item, rewrite, name) for key, item in value.items()}
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [item.name for item in dataclasses.fields(value)]
        copy = type(value)(**{own: rewritten(getattr(value, own), rewrite, own) for own in names})
    result: T = copy
    return result


@dataclass(frozen=True)
class Keyring:
    """The secrets that are at hand."""

    given: Mapping[str, str] = field(default_factory=dict)
    """Variables from `--env`. They come before those of our environment."""
    addresses: Sequence[str] = ()
    """Any that may hold a login, the most trusted first."""

    def _variables(self) -> dict[str, str]:
        return {**os.environ, **personal_names(), **self.given}

    def _same_address(self, address: str) -> str | None:
        known = filter(has_login, self.addresses)
        return next((other for other in known if address in (hide_secrets(other), anonymous(other))), None)

    def _with_login_of_host(self, address: str) -> str | None:
        """From the known address on that host whose path is the nearest."""
        on_host = [other for other in self.addresses if LOGIN.search(other) and _host(other) == _host(address)]
        if not on_host or MASK in address:
            return None
        nearest = max(on_host, key=lambda other: len(os.path.commonpath([_path(other), _path(address)])))
        return address.replace("://", f"://{LOGIN.findall(nearest)[0]}", 1)

    def _has_login_for(self, address: str) -> bool:
        in_netrc = MASK not in address and get_netrc_auth(address)
        return bool(self._same_address(address) or self._with_login_of_host(address) or in_netrc)

    def require(self, needs: Iterable[Withheld]) -> None:
        """Raises InputError, which names each secret that is not at hand."""
        missing = []
        for withheld in needs:
            if not withheld.exact:
                raise InputError(
                    "A run folder keeps no secrets, and those in this run's workload or options cannot be put back "
                    "exactly as they were. If the workload's file has changed, put it back. Otherwise start a new run."
                )
            missing += [f"--env {name}=VALUE" for name in withheld.variables if name not in self._variables()]
            for address in () if withheld.guessed else withheld.addresses:
                if not self._has_login_for(address):
                    missing.append(f"--login {shlex.quote(address)} (with the password or token put back into it)")
        if missing := list(dict.fromkeys(missing)):
            raise InputError(
                "A run folder keeps no secrets, and this run needs some again. "
                f"Resume it with {listed(missing, most=len(missing))}."
            )

    def restored_text(self, text: str, withheld: Withheld) -> str:
        def with_login(found: re.Match[str]) -> str:
            address = found[0]
            if address not in withheld.addresses:
                return address
            if withheld.guessed:
                return self._same_address(address) or address
            return self._same_address(address) or self._with_login_of_host(address) or address

        if not withheld.variables and not withheld.addresses:
            return text
        known = self._variables()
        values = {name: known[name] for name in withheld.variables if name in known}
        return fill_in(ADDRESS.sub(with_login, text), values)

    def restored(self, event: Event, withheld: WithheldByField) -> Event:
        def restore(name: str, text: str) -> str:
            if name == "env" and text in self.given:
                return f"{text}={self.given[text]}"
            return self.restored_text(text, withheld[name]) if name in withheld else text

        return rewritten(event, restore) if withheld else event


def _host(address: str) -> tuple[str, str]:
    """`git+https` and `https` take the same login. A password for https is never sent over http."""
    scheme, _, rest = address.partition("://")
    return scheme.rpartition("+")[2], rest.partition("/")[0].rpartition("@")[2].lower()


def _path(address: str) -> str:
    return "/" + address.partition("://")[2].partition("/")[2]
