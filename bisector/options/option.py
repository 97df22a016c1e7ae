"""What the declaration of an option says."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Literal, TypeVar

from bisector.model.question import Check
from bisector.options.values import Kind

T = TypeVar("T")
MEASURING = ("run", "gate", "diagnose")
AFTER_THE_FLAGS = "--"
"""Stands as the flag of the workload's own arguments."""


@dataclass
class Option(Generic[T]):
    kind: Kind[T]
    help: str
    placeholder: str = ""
    """Stands for its value in the help. A switch has none."""
    _: KW_ONLY
    commands: tuple[str, ...] = MEASURING
    help_in: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """By command, where it means something else."""
    otherwise: str = ""
    """The default in words, where that is no fixed value."""
    flag: str = ""
    """Default: its name, with dashes."""
    aliases: tuple[str, ...] = ()
    keyword: str | None = ""
    """In Python. Default: its name. None if it only chooses what is printed or the exit code, as a call has neither."""
    toml: Literal["always", "gate"] | None = None
    """When `[tool.bisector]` can set it. What describes the gate would surprise someone who bisects another script."""
    toml_key: str = ""
    """Default: its name, with dashes. A dot leads into a table."""
    path_in_toml: Literal["always", "if it exists"] | None = None
    """When its value in `[tool.bisector]` is a path, which starts from that file's folder."""
    field: str | None = ""
    """The Question's field that holds it. Default: its name. A dot leads into a part. `no_x` is the opposite of `x`."""
    of_check: Callable[[Check], Any] | None = None
    """Gives its value back, if each check holds it and no field does."""
    printed: Callable[[Any, str], str] | None = None
    """From a value and the user's folder to its word in a published command. Default: as its kind writes it."""

    def __set_name__(self, topic: type, name: str) -> None:
        self.name, dashed = name, name.replace("_", "-")
        self.flag = self.flag or f"--{dashed}"
        self.toml_key = self.toml_key or dashed
        if self.keyword == "":
            self.keyword = name
        if self.field == "":
            self.field = None if self.of_check else name

    def __get__(self, given: object, topic: type) -> T:
        """Python asks this only for an option that was not given."""
        return self.kind.default

    @property
    def is_opposite_of_field(self) -> bool:
        return self.name == f"no_{self.field}"

    @property
    def default_text(self) -> str:
        return self.otherwise or (self.kind.write(self.kind.default) if self.kind.default else "")
