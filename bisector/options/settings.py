"""`[tool.bisector]` in pyproject.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from bisector.errors import InputError
from bisector.options.validation import Table, validated
from bisector.options.values import Python, Several, Text, Version, Workloads
from bisector.text import read_text

GATE_ONLY = {
    *("workloads", "baseline", "candidate", "metric", "threshold", "higher_is_better", "budget", "package", "share")
}
"""These describe the project's gate, and would surprise someone who bisects another script in its folder."""


class _Slurm(Table):
    partition: Text | None = None
    gpus: int | None = None
    cpus: int | None = None
    constraint: Text | None = None
    account: Text | None = None
    time: Text | None = None


class _Bisector(Table):
    """The keys and their forms. What a value says is judged later, unless a flag takes its place."""

    package: Text | None = None
    python: Python | None = None
    base_env: Text | None = None
    device: Text | None = None
    metric: Text | None = None
    baseline: Version | None = None
    candidate: Version | None = None
    index_url: Text | None = None
    executor: Text | None = None
    threshold: Text | None = None
    timeout: Text | None = None
    budget: Text | None = None
    requirements: Several[Text] = Field((), alias="with")
    recipes: Several[Text] = ()
    share: Several[Text] = ()
    workloads: Workloads = ()
    extra_index_url: Several[Text] = ()
    find_links: Several[Text] = ()
    no_index: bool = False
    higher_is_better: bool = False
    jobs: int | None = None
    slurm: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    home: Path
    """The folder that the file's paths start from."""
    values: dict[str, Any] = field(default_factory=dict)
    """What the file sets, under the names that `Options` has."""


def setting_name(key: str) -> str:
    """Where the user finds an option in the file."""
    if key.startswith("slurm-"):
        return f"{key.removeprefix('slurm-')} in [tool.bisector.slurm]"
    return f"{key} in [tool.bisector]"


def project_settings(command: str) -> Settings:
    """What the nearest pyproject.toml sets for this command."""
    files = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next((file for file in files if file.is_file()), None)
    if path is None:
        return Settings(Path.cwd())
    table = validated(_Bisector, _our_table(path), setting_name)
    slurm = validated(_Slurm, table.slurm, lambda key: setting_name(f"slurm-{key}"))

    left_out = {"slurm"} if command == "gate" else {"slurm", *GATE_ONLY}
    values = table.model_dump(exclude_unset=True, exclude=left_out)
    values |= {f"slurm_{key}": value for key, value in slurm.model_dump(exclude_unset=True).items()}
    values["recipes"] = [_starting_from(path.parent, place) for place in table.recipes]
    values["find_links"] = [_starting_from(path.parent, place) for place in table.find_links]
    if "share" in values:
        values["share"] = [str(path.parent / Path(place).expanduser()) for place in table.share]
    if table.base_env:
        values["base_env"] = str(path.parent / Path(table.base_env).expanduser())
    return Settings(path.parent, values)


def _our_table(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if "tool.bisector" not in text:
        return {}  # a broken file that says nothing to us must not stop a run
    try:
        tools = tomllib.loads(text).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend it first.") from None
    table = tools.get("bisector", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise InputError(f"tool.bisector in {path} is not a table. Head it with the line [tool.bisector].")
    return table


def _starting_from(home: Path, place: str) -> str:
    return place if "://" in place else str(home / place)
