"""The files in `envs/settings/`: settings that often help, and how to ask a framework for its flags."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from bisector.data import data_folder
from bisector.environments.recipes import strict
from bisector.model.explaining import Tweak


@strict
@dataclass(frozen=True)
class Flags:
    """Running `code` with `ask` in `variable` prints every flag with its default."""

    variable: str
    ask: str
    code: str


@strict
@dataclass(frozen=True)
class OnADevice:
    variables: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()


@strict
@dataclass(frozen=True)
class Table:
    """docs/reference/explanation.md explains each key."""

    module: str = ""
    prefixes: tuple[str, ...] = ()
    option_prefix: str = ""
    flags: Flags | None = None
    variables: tuple[str, ...] = ()
    cpu: OnADevice = OnADevice()
    gpu: OnADevice = OnADevice()

    def tweaks(self, device: str) -> Iterator[Tweak]:
        here = self.gpu if device == "gpu" else self.cpu
        for text in (*self.variables, *here.variables):
            name, _, value = text.partition("=")
            yield Tweak(name, value)
        if self.flags:
            yield from (Tweak(self.flags.variable, flag, is_flag=True) for flag in here.flags)
        yield from (Tweak(module=self.module, statement=statement) for statement in here.statements)


@cache
def known_settings() -> tuple[Table, ...]:
    paths = sorted((data_folder("envs") / "settings").glob("*.toml"))
    return tuple(TypeAdapter(Table).validate_python(tomllib.loads(path.read_text("utf-8"))) for path in paths)
