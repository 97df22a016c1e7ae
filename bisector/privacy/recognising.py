"""Which texts are secrets. Hiding one too many costs little, so these rules err that way."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

SECRET_NAME = re.compile(
    r"TOKEN(?!IZER|S($|_))|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTHORI[SZ]ATION|COOKIE|BEARER|(API|ACCESS|PRIVATE)KEY"
    r"|(^|_)(KEY|AUTH|PAT|PW|DSN|JWT|CREDS?)($|_)|(_PWD|(?<!BY)PASS|API_KEYS)($|_)",
    re.I,
)
SECRET_IN_A_VALUE = re.compile(
    r"\b(?:Bearer|Basic|Token) +(\S+)"
    r"|(?:password|passwd|pwd|secret|token|key|cookie)[\"']? *[=:] *[\"']?([^\s\"';,&]+)",
    re.I,
)
"""As in a header, a connection string or JSON."""
LOOKS_RANDOM = re.compile(r"(?=.*[A-Za-z].*[A-Za-z])(?=(?:.*\d){3}|.*\d\D+\d)[A-Za-z\d!#$%*+]{10,}")
"""One word of letters and several digits. A model's or a type's name is shorter, or has hyphens."""
ARGUMENT = "ARG_"
"""Begins the name of a variable that stands for an argument of the workload."""
PASSWORD_NAME = re.compile(r"PASSW|PASSPHRASE|_PWD$|(?<!BY)PASS$|SECRET($|_KEY)", re.I)
"""Such a value is a secret however plain it looks."""
KEY_NAME = re.compile(r"(API|ACCESS|AUTH|PRIVATE|BEARER|HF|HUB)[_-]?(KEY|TOKEN)$", re.I)
"""In code, a mere `key` or `token` is often a column or a piece of text."""
TOKEN_NAME = re.compile(r"(?<!PAD_|EOS_|BOS_|UNK_|SEP_|CLS_|END_)(?<!MASK_|STOP_)(?<!START_)TOKEN\d*$")
SHORTEST_GUESSED = 8
"""Characters of a value that the user never mentioned, and that only has a name like a secret's."""
_NAME = r"(?<!\w)(?P<name>[A-Za-z_][\w-]{0,60})"
_GETS = r"""(?:["']\]?[ \t]*[=:,]|[ \t]*(?::[ \t]*[\w\[\]| ]{1,30})?=|:)"""
_BY_DEFAULT = r"""(?:["'][^()\n]{0,200}\bdefault[ \t]*=|[ \t]*=[ \t]*[\w.]+\([ \t]*["']\w+["'],)"""
_VALUE = r"""(?:[rbu]?(?P<quote>["'])(?P<quoted>[^"'\n]{1,500})(?P=quote)|(?P<bare>[^\s"',;]{1,500})(?=\s|$))"""
ASSIGNMENTS = [re.compile(rf"(?=(?P<head>{_NAME}{how}[ \t]*){_VALUE})") for how in (_GETS, _BY_DEFAULT)]
"""As in `NAME = "..."`, `environ["NAME"] = "..."`, a dict, a line of a settings file, or the default of an option."""
QUOTED_WORD = re.compile(r"""(?<=["'])[\w+=-]{20,200}(?=["'])""")
CHANGE_OF_KIND = re.compile(r"(?=[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z])")
"""From small letter to capital, or between letter and digit. Names have few of these, and random keys many."""
CHARACTERS_FOR_A_CHANGE = 4
WORD_OF_A_NAME = re.compile(r"[A-Z][a-z]{3,}")
"""Most of `Conv2DBackpropFilter` is such words, and little of a key."""
LEAST_CHANGES, SHORTEST_TOKEN = 3, 10
"""Of a token in a path. `manylinux2014` has one change."""
HASH = re.compile(r"[\da-f-]+")
"""Outside an index's address, that is a commit or a checksum."""
MAY_HOLD_A_KEY = re.compile(r"[A-Za-z\d]{16}|PRIVATE KEY")
FURTHER_KEYS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]+-----|\Z)",
    r"\b(?:hf_|gsk_|r8_|github_pat_|AIza)[A-Za-z\d]\w{29}",
    r"\bsk-(?=[\w-]{0,100}[A-Za-z\d]{20})[\w-]{20}",
    r"(?<=:_authToken=)\s*(?:npm_\w+|[A-Fa-f\d-]{36})",
)
"""A private key to its end, and the keys of model hubs and APIs that detect-secrets does not know."""
REST_OF_A_KEY = re.compile(r"(?<=[\w.])[\w.+/-]*\w")
OTHER_DETECTORS = ("IPPublicDetector", "BasicAuthDetector", "PrivateKeyDetector", "NpmDetector")
"""An address is no secret, a login is dropped whole, and of a private key that one finds only the first line.

npm's pattern takes minutes on a long line of base64, so its token is among the further keys.
"""


def is_secret_name(name: str) -> bool:
    return SECRET_NAME.search(name) is not None


def holds_a_secret(value: str) -> bool:
    if value.startswith(("/", "./", "../", "~")) or os.path.exists(value) or "://" in value:
        return False
    return bool(SECRET_IN_A_VALUE.search(value)) or any(map(LOOKS_RANDOM.fullmatch, re.split(r"[\s_.:=/,-]", value)))


def secret_arguments(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each with the name of the variable that stands for it: ARG_API_KEY for `--api-key`, or ARG_2 by its place."""
    taken: dict[str, str] = {}
    flag = ""  # the last one, which may take several values
    for position, argument in enumerate(arguments):
        follows_its_flag = position > 0 and arguments[position - 1] == flag
        # A random token may begin with a hyphen.
        is_a_token = follows_its_flag and is_secret_name(_variable_for(flag)) and re.fullmatch(r"-[^-]\S{4,}", argument)
        if argument.startswith("-") and "=" not in argument and not is_a_token:
            flag = argument
            continue
        key, equals, value = argument.partition("=")
        if not equals or not re.fullmatch(r"[\w.-]+", key):
            key, value = flag if follows_its_flag or flag.endswith("s") else "", argument
        name = _variable_for(key or str(position + 1))
        is_a_count = value.isdigit() and "PASS" not in name
        is_a_login = re.search(r"_(U|USER|LOGIN)$", name) and ":" in value
        if value and not is_a_count and (is_secret_name(name) or is_a_login or holds_a_secret(value)):
            yield name if taken.setdefault(name, value) == value else f"{name}_{position + 1}", value


def _variable_for(flag: str) -> str:
    return ARGUMENT + re.sub(r"\W+", "_", flag).strip("_").upper()


@cache
def _well_known_patterns() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class  # late, since it is slow to load

    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    wanted = (detector for detector in detectors.values() if detector.__name__ not in OTHER_DETECTORS)
    known = [pattern for detector in wanted for pattern in getattr(detector, "denylist", ())]
    return [*known, *map(re.compile, FURTHER_KEYS)]


def well_known_keys(text: str) -> set[str]:
    """Those that their shape gives away. A pattern may stop short of the key's end."""
    keys = set()
    for pattern in _well_known_patterns() if MAY_HOLD_A_KEY.search(text) else ():
        end = 0
        while found := pattern.search(text, end):
            rest = REST_OF_A_KEY.match(text, found.end())
            start, end = found.start(), (rest or found).end()
            if not (text[start].isalnum() and text[start - 1 : start].isalnum()):  # it would be the end of a word
                keys.add(text[start:end].strip(" \t\n=:\"'"))
    return keys


def _is_random(word: str) -> bool:
    is_a_name = 2 * len(WORD_OF_A_NAME.sub("", word)) < len(word)
    return not is_a_name and CHARACTERS_FOR_A_CHANGE * len(CHANGE_OF_KIND.findall(word)) >= len(word)


def named_secrets(text: str, is_code: bool) -> Iterator[tuple[str, str]]:
    """Each with its name. In code, a value that is not in quotes is an expression."""
    for found in (found for pattern in ASSIGNMENTS for found in pattern.finditer(text)):
        name, value = re.sub(r"\W", "_", found["name"]).upper(), found["quoted"] or ("" if is_code else found["bare"])
        # `["user", "password", "email"]` is a list, and `getenv("NAME", "...")` has a default.
        is_a_list = re.fullmatch(r"[\w-]+.\]?\s*,\s*", found["head"]) and name != found["name"]
        if not value or is_a_list or not is_secret_name(name) or re.fullmatch(r"[A-Z]+(_[A-Z]+)+|[/~$<{[].*", value):
            continue
        is_long = len(value) >= SHORTEST_GUESSED
        is_no_word = (
            is_long
            and (
                TOKEN_NAME.search(name)
                or (found["name"].isupper() and CHANGE_OF_KIND.search(value))
                or _is_random(value)
            )
            and " " not in value
        )
        if is_plainly_named(name) or is_no_word or holds_a_secret(value):
            yield name, value


def is_plainly_named(name: str) -> bool:
    return bool(PASSWORD_NAME.search(name) or KEY_NAME.search(name))


def secrets_in_text(text: str, is_code: bool) -> Iterator[tuple[str, str]]:
    """Each with a name for it."""
    yield from named_secrets(text, is_code)
    yield from (("KEY", key) for key in sorted(well_known_keys(text)))
    for word in QUOTED_WORD.findall(text):
        if _is_random(re.sub(r"^([a-z]+[_-])+", "", word)) and LOOKS_RANDOM.search(word) and not HASH.fullmatch(word):
            yield "KEY", word


def tokens_in_path(address: str, is_an_index: bool) -> list[str]:
    """Some hosts take the login as one of the path's folders."""
    path = re.match(r"(?:\w+\+)?https?://[^/]+(/[^?#\s]*)", address)
    folders = [part for part in path[1].split("/") if re.fullmatch(r"[\w=-]+", part)] if path else []
    tokens = (
        part for part in folders if len(part) >= SHORTEST_TOKEN and len(CHANGE_OF_KIND.findall(part)) >= LEAST_CHANGES
    )
    return [token for token in tokens if is_an_index or (_is_random(token) and not HASH.fullmatch(token))]
