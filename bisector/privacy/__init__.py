"""Takes credentials and personal names out of text that leaves the process. What is built and run keeps them.

A value that came from an environment variable is replaced by `${NAME}`, and a login is dropped from its address.
"""

import contextlib
import getpass
import itertools
import json
import os
import re
import socket
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

from bisector.privacy.recognising import (
    ARGUMENT,
    PASSWORD_NAME,
    SECRET_IN_A_VALUE,
    SHORTEST_GUESSED,
    holds_a_secret,
    is_plainly_named,
    is_secret_name,
    secrets_in_text,
    tokens_in_path,
    well_known_keys,
)

ADDRESS = re.compile(r"\b[a-z][\w+.-]*://[^\s'\"]+", re.I)
LOGIN = re.compile(r"(?<=://)[^/\s'\"]+@")
"""In running text, where a space or a quote ends an address."""
LOGIN_AS_TYPED = re.compile(r"(?<=://)[^/]+@")
"""In a text that is known to be one address."""
EVERYONES_LOGIN = "git@"
"""An ssh address does not work without it."""
SECRET_IN_QUERY = re.compile(r"([?&][\w-]*(?:token|key|sig|signature|secret|password|credential)=)[^&\s'\"#]+", re.I)
PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
MASK = "****"

SHORTEST_SECRET, SHORTEST_ANYWHERE = 3, 6
"""Characters. A plain word or number that is shorter than the second is hidden only where it stands alone."""
SWITCHES = {"true", "false", "yes", "off", "none", "null"}
TELLING_PART = 24
"""Characters. A part of a secret that is this long is hidden too. Shorter ones are often a common prefix."""
SHORTEST_NAME = 4
"""Of a user or a host. A shorter one is a part of too many sentences."""
NOBODYS_NAMES = {"root", "user", "test", "admin", "runner", "ubuntu", "localhost", "python", "build", "data"}

_told_variables: dict[str, str] = {}
_told_passwords: set[str] = set()
_told_tokens: set[str] = set()
"""The secrets that came with the options or from the workload. The tokens are those in the paths of addresses."""


def is_secret_variable(name: str, value: str) -> bool:
    return is_secret_name(name) or bool(_passwords(value)) or holds_a_secret(value)


def placeholder(name: str) -> str:
    return f"${{{name}}}"


def with_encoded_login(address: str) -> str:
    """People type a password as it is. Encoded, it means the same, and can be found again in running text."""
    return LOGIN_AS_TYPED.sub(lambda login: quote(login[0].removesuffix("@"), safe=":%") + "@", address, count=1)


def without_login(text: str) -> str:
    return LOGIN.sub(lambda login: login[0] if login[0] == EVERYONES_LOGIN else "", text)


def has_login(address: str) -> bool:
    has_a_token = not _told_tokens.isdisjoint(address.split("/"))
    return has_a_token or without_login(address) != address or SECRET_IN_QUERY.search(address) is not None


def _passwords(address: str) -> list[str]:
    """A login without a password is a token."""
    logins = (login for login in LOGIN_AS_TYPED.findall(address) if login != EVERYONES_LOGIN)
    passwords = [login.removesuffix("@").split(":", 1)[-1] for login in logins]
    return [*passwords, *map(unquote, passwords)]


def keep_secret(addresses: Iterable[str], variables: Iterable[tuple[str, str]] = ()) -> None:
    """Remember the passwords in these, to hide them wherever they show."""
    for address in addresses:
        _told_passwords.update(_passwords(address))
        _told_tokens.update(token for found in ADDRESS.findall(address) for token in tokens_in_path(found, False))
    for name, value in variables:
        keep_secret([value])
        if is_secret_name(name) or name.startswith(ARGUMENT) or holds_a_secret(value):
            _tell(name, value)


def _is_no_chance(name: str, value: str) -> bool:
    """For a variable that the user never mentioned. `SORT_KEY=time` would hide that word all over."""
    return len(value) >= SHORTEST_GUESSED or is_plainly_named(name)


def keep_found_secrets(variables: Iterable[tuple[str, str]]) -> None:
    """Among those of a `.env` file, or those that a workload has set."""
    keep_secret((), ((name, value) for name, value in variables if _is_no_chance(name, value)))


def keep_indexes_secret(addresses: Iterable[str]) -> None:
    for address in addresses:
        keep_secret([address])
        _told_tokens.update(tokens_in_path(address, is_an_index=True))


def keep_secrets_in(text: str, is_code: bool = True) -> None:
    """Those in a script, or in a file of settings."""
    _told_passwords.update(password for address in ADDRESS.findall(text) for password in _passwords(address))
    for name, value in secrets_in_text(text, is_code):
        if value not in _told_variables.values():
            _tell(name, value)


def _tell(name: str, value: str) -> None:
    """A second value of one name gets a number."""
    for count in itertools.count(1):
        if _told_variables.setdefault(name if count == 1 else f"{name}_{count}", value) == value:
            break
    _told_passwords.update("".join(parts) for parts in SECRET_IN_A_VALUE.findall(value))


Told = tuple[dict[str, str], set[str]]


def told() -> Told:
    """For a job on another node to hand to `keep_told`."""
    return told_variables(), set(_told_passwords)


def keep_told(elsewhere: Told) -> None:
    for name, value in elsewhere[0].items():
        _tell(name, value)
    _told_passwords.update(elsewhere[1])


def told_variables() -> dict[str, str]:
    return dict(_told_variables)


def _as_programs_print_it(secret: str) -> list[str]:
    """In a `repr`, in JSON, in an address, in a shell's quotes, with its lines joined, and line by line."""
    escaped = [repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe=""), secret.replace("'", "'\"'\"'")]
    lines = [line.strip() for line in secret.splitlines() if len(line.strip()) >= TELLING_PART]
    return [secret, *escaped, " ".join(secret.split()), *lines]


def _is_worth_hiding(value: str, name: str = "PASSWORD") -> bool:
    """`USE_AUTH=true` and `SORT_KEY=100` would hide words and numbers all over."""
    is_a_count = value.isdigit() and len(value) < SHORTEST_ANYWHERE and not PASSWORD_NAME.search(name)
    return len(value) >= SHORTEST_SECRET and value.lower() not in SWITCHES and not is_a_count


def _pattern(secret: str) -> str:
    if len(secret) < SHORTEST_ANYWHERE and (secret.isalpha() or secret.isdigit() or len(secret) == SHORTEST_SECRET):
        return rf"(?<![^\W_])(?<!\d\.){re.escape(secret)}(?![^\W_])(?!\.\d)"
    # A password such as `postgres` also begins longer words. Masking it there would only give it away.
    return re.escape(secret) + ("(?![a-z])" if secret.isalpha() and secret.islower() else "")


@lru_cache(maxsize=1)
def _secrets(
    environment: tuple[tuple[str, str], ...], variables: tuple[tuple[str, str], ...], passwords: frozenset[str]
) -> tuple[dict[str, str], re.Pattern[str]]:
    """Each with what is shown in its place, and a pattern that finds them all."""
    named = [(name, value) for name, value in environment if is_secret_name(name) and _is_no_chance(name, value)]
    named = [(name, value) for name, value in named if not value.startswith("/")] + list(variables)
    named = [(name, value) for name, value in named if _is_worth_hiding(value, name)]
    logins = filter(_is_worth_hiding, passwords.union(*(_passwords(value) for _, value in environment)))
    secrets = [*logins, *(value for _, value in named)]
    shown = {form: MASK for secret in secrets for form in _as_programs_print_it(secret) if form}
    shown |= {value: placeholder(name) for name, value in named}
    return shown, re.compile("|".join([PLACEHOLDER.pattern, *map(_pattern, sorted(shown, key=len, reverse=True))]))


def hide_secrets(text: str) -> str:
    text = SECRET_IN_QUERY.sub(rf"\g<1>{MASK}", without_login(text))
    told_so_far = tuple(_told_variables.items()), frozenset(_told_passwords | _told_tokens)
    secrets, pattern = _secrets(tuple(os.environ.items()), *told_so_far)
    text = pattern.sub(lambda found: secrets.get(found[0], found[0]), text)
    for secret in secrets:
        text = _without_beginning(text, secret)
    for key in sorted(well_known_keys(text), key=len, reverse=True):
        text = text.replace(key, MASK)
    return text


def _without_beginning(text: str, secret: str) -> str:
    """A message that is cut short may end in the middle of a long secret."""
    while len(secret) > TELLING_PART and (start := text.find(secret[:TELLING_PART])) >= 0:
        end = start + TELLING_PART
        while end < len(text) and text[end] == secret[end - start : end - start + 1]:
            end += 1
        text = text[:start] + MASK + text[end:]
    return text


def could_be_hidden_from(shown: str, text: str) -> bool:
    """Whether `shown` is `text` with some secrets hidden, whichever those were."""
    kept = re.split(rf"\$\{{\w+\}}|{re.escape(MASK)}", shown)
    return re.fullmatch(".+?".join(map(re.escape, kept)), without_login(text), re.DOTALL) is not None


def personal_names() -> dict[str, str]:
    """The home folder, the user and the host, by the names of their placeholders."""
    names = {"HOME": os.path.expanduser("~"), "HOSTNAME": socket.gethostname()}
    with contextlib.suppress(KeyError, OSError):
        names["USER"] = getpass.getuser()
    return names


def anonymous(text: str) -> str:
    """For text that may be published: also without the home folder, the user's name and the host's."""
    text = hide_secrets(text)
    names = personal_names()
    home = names.pop("HOME")
    if home != "/":
        start = "" if home.count("/") > 1 else r"(?<!\w)"  # /root is also the end of other paths
        text = re.sub(rf"{start}{re.escape(home)}\b", placeholder("HOME"), text)
    for name, value in names.items():
        if len(value) >= SHORTEST_NAME and value not in NOBODYS_NAMES:
            text = re.sub(rf"\b{re.escape(value)}\b", placeholder(name), text)
    return text


def fill_in(text: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders that have a value."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
