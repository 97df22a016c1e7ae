"""Takes credentials and personal names out of text that leaves the process. What is built and run keeps them.

A value that came from an environment variable is replaced by `${NAME}`, and a login is dropped from its address.
"""

import contextlib
import getpass
import os
import re
import socket
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

SECRET_NAME = re.compile(r"TOKEN(?!IZER)|SECRET|PASSW|CREDENTIAL|(^|_)(KEY|APIKEY|AUTH|PASS|PAT)($|_)", re.I)
ADDRESS = re.compile(r"\b[a-z][\w+.-]*://[^\s'\"]+", re.I)
LOGIN = re.compile(r"(?<=://)[^/\s'\"]+@")
SECRET_IN_QUERY = re.compile(r"([?&][\w-]*(?:token|key|sig|signature|secret|password|credential)=)[^&\s'\"#]+", re.I)
PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
MASK = "****"

SHORTEST_SECRET = 6
"""Characters. Shorter values, such as `1` or `true`, stand in ordinary text all the time."""
SHORTEST_GUESSED_SECRET = 8
"""For a variable that the user never mentioned, and that only has a name like a secret's."""
SHORTEST_NAME = 4
"""Of a user or a host. A shorter one is a part of too many sentences."""
NOBODYS_NAMES = {"root", "user", "test", "admin", "runner", "ubuntu", "localhost", "python", "build", "data"}

_told: dict[str, str] = {}
"""Secrets that came with the options, each with what is shown in its place."""


def is_secret_name(name: str) -> bool:
    return SECRET_NAME.search(name) is not None


def placeholder(name: str) -> str:
    return f"${{{name}}}"


def without_login(text: str) -> str:
    """`git@` is the same for everyone, and an ssh address does not work without it."""
    return LOGIN.sub(lambda login: login[0] if login[0] == "git@" else "", text)


def _passwords(text: str) -> list[str]:
    """A login without a password is a token."""
    passwords = [login.removesuffix("@").split(":", 1)[-1] for login in LOGIN.findall(text)]
    return [*passwords, *map(unquote, passwords)]


def keep_secret(addresses: Iterable[str], variables: Iterable[tuple[str, str]] = ()) -> None:
    """Remember the passwords in these, to hide them wherever they show."""
    for address in addresses:
        _told.update(dict.fromkeys(_passwords(address), MASK))
    _told.update((value, placeholder(name)) for name, value in variables if is_secret_name(name))


def _secrets() -> dict[str, str]:
    secrets = dict(_told)
    for name, value in os.environ.items():
        names_a_file = value.startswith("/")
        if is_secret_name(name) and len(value) >= SHORTEST_GUESSED_SECRET and not names_a_file:
            secrets[value] = placeholder(name)
        for password in _passwords(value):
            secrets.setdefault(password, MASK)
    return {secret: shown for secret, shown in secrets.items() if len(secret) >= SHORTEST_SECRET}


def hide_secrets(text: str) -> str:
    text = SECRET_IN_QUERY.sub(rf"\1{MASK}", without_login(text))
    secrets = _secrets()
    for secret in sorted(secrets, key=len, reverse=True):
        # A password such as `postgres` also begins longer words. Masking it there would only give it away.
        not_a_longer_word = "(?![a-z])" if secret.isalpha() and secret.islower() else ""
        text = re.sub(re.escape(secret) + not_a_longer_word, secrets[secret], text)
    return text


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
