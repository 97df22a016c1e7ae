"""Has pydantic validate a table of options, and turns its complaints into one message."""

import difflib
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from bisector.errors import InputError

NEXT_STEP = {
    "bool_parsing": "Give true or false.",
    "bool_type": "Give true or false.",
    "dict_type": "Give a table.",
    "greater_than_equal": "Give {ge} or more.",
    "int_from_float": "Give a whole number.",
    "int_parsing": "Give a whole number.",
    "int_type": "Give a whole number.",
    "literal_error": "Choose from {expected}.",
}
"""By pydantic's type of error. For any other type, its own words are used."""


class Table(BaseModel):
    """Options by name. A name that is not known is refused, so that a slip of the pen is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Valid = TypeVar("Valid", bound=Table)


def validated(model: type[Valid], given: Mapping[str, Any], name_of: Callable[[str], str]) -> Valid:
    """`name_of` turns a key, spelt with `-`, into what the user would call it, such as `--with`."""
    try:
        return model.model_validate(with_underscores(given))
    except ValidationError as invalid:
        errors = invalid.errors()
    # A misspelt key also leaves the right one missing, and the spelling is the better thing to tell.
    error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    key = _with_dashes(str(error["loc"][0]))
    if error["type"] == "extra_forbidden":
        known = [_with_dashes(field.alias or name) for name, field in model.model_fields.items()]
        raise InputError(f"There is no {name_of(key)}. {nearest(key, known)}")
    raise InputError(_complaint(name_of(key), error))


def with_underscores(given: Mapping[str, Any]) -> dict[str, Any]:
    """`no-index` and `no_index` are the same key."""
    return {str(key).replace("-", "_"): value for key, value in given.items()}


def nearest(key: str, known: Collection[str]) -> str:
    """The next step after an unknown key."""
    close = difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."


def _with_dashes(key: str) -> str:
    return key.replace("_", "-")


def _complaint(option: str, error: ErrorDetails) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "missing":
        return f"{option} is missing. Add it."
    if kind == "value_error":
        return f"{option}: {context['error']}"
    next_step = NEXT_STEP[kind].format(**context) if kind in NEXT_STEP else f"{error['msg']}."
    return f"{option} cannot be {error['input']!r}. {next_step}"
