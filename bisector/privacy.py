"""Keeps credentials and personal names out of everything that is written or printed.

A value that came from an environment variable is replaced by `${NAME}`, so `resume` can put it back.
"""

import contextlib
import getpass
import os
import re
import socket
from collections.abc import Iterable
from urllib.parse import unquote

SECRET_NAME = re.compile(r"TOKEN(?!IZER)|SECRET|PASSW|CREDENTIAL|(^|_)(KEY|APIKEY|AUTH|PASS|PAT)($|_)", re.I)
USER_INFO = re.compile(r"(?<=://)[^/\s'\"]+@")
QUERY = re.compile(r"([?&][\w-]*(?:token|key|sig|signature|secret|password|credential)=)[^&\s'\"#]+", re.I)
GENERIC = {"root", "user", "test", "admin", "runner", "ubuntu", "localhost", "python", "build", "data"}
_told: dict[str, str] = {}


def keep_secret(addresses: Iterable[str], variables: Iterable[tuple[str, str]] = ()) -> None:
    """Remember the passwords in these, to hide them wherever they show."""
    for found in (found for address in addresses for found in USER_INFO.findall(address)):
        secret = found[:-1].split(":", 1)[-1]
        _told.update(dict.fromkeys((secret, unquote(secret)), "****"))
    _told.update((value, f"${{{name}}}") for name, value in variables if SECRET_NAME.search(name))


def _people() -> dict[str, str]:
    names = {"HOSTNAME": socket.gethostname()}
    with contextlib.suppress(KeyError, OSError):
        names["USER"] = getpass.getuser()
    return names


def hide_secrets(text: str) -> str:
    secrets = dict(_told)
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= 8 and not value.startswith("/"):
            secrets[value] = f"${{{name}}}"
        for found in USER_INFO.findall(value) if "://" in value else ():
            secrets.setdefault(found[:-1].split(":", 1)[-1], "****")
    text = QUERY.sub(r"\1****", USER_INFO.sub(lambda found: "git@" * (found[0] == "git@"), text))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 6:
            text = text.replace(secret, secrets[secret])
    return text


def anonymous(text: str) -> str:
    """For text that may be published: also without the home folder, the user's name and the host's."""
    text, home = hide_secrets(text), os.path.expanduser("~")
    if len(home) > 1:
        start = "" if home.count("/") > 1 else r"(?<!\w)"  # /root is also the end of other paths
        text = re.sub(rf"{start}{re.escape(home)}\b", "${HOME}", text)
    for name, value in _people().items():
        if len(value) >= 4 and value not in GENERIC:
            text = re.sub(rf"\b{re.escape(value)}\b", f"${{{name}}}", text)
    return text


def restore(text: str) -> str:
    values = _people() | {"HOME": os.path.expanduser("~")}
    values |= {name: value for name, value in os.environ.items() if SECRET_NAME.search(name)}
    return re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)
