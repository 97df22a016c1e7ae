"""A message as one line of JSON. Each named tuple is tagged with its class, and every sequence arrives as a tuple."""

import json
from typing import Any

from .. import protocol
from . import recording

CLASSES = {name: value for name, value in {**vars(recording), **vars(protocol)}.items() if hasattr(value, "_fields")}
A_DICT = ""
"""The tag of a dict, whose own keys could otherwise pass for a tag."""


def encode(message: object) -> bytes:
    return json.dumps(_plain(message)).encode() + b"\n"


def decode(line: bytes) -> Any:
    return _typed(json.loads(line.decode()))


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {A_DICT: {key: _plain(item) for key, item in value.items()}}
    if isinstance(value, (tuple, list)):
        items = [_plain(item) for item in value]
        return {type(value).__name__: items} if hasattr(value, "_fields") else items
    return value


def _typed(value: object) -> object:
    if isinstance(value, list):
        return tuple(map(_typed, value))
    if not isinstance(value, dict):
        return value
    [(tag, items)] = value.items()
    if tag == A_DICT:
        return {key: _typed(item) for key, item in items.items()}
    return CLASSES[tag](*map(_typed, items))
