"""`[tool.bisector]` in pyproject.toml."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bisector.errors import InputError
from bisector.text import read_text

SLURM_KEYS = {"partition": str, "gpus": int, "cpus": int, "constraint": str, "account": str, "time": str}
SETTINGS = {
    **dict.fromkeys(("package", "python", "device", "metric", "baseline", "candidate", "index-url", "executor"), str),
    **dict.fromkeys(("threshold", "timeout", "budget"), (str, int, float)),
    **dict.fromkeys(("with", "recipes", "workloads", "extra-index-url", "find-links"), list),
    "no-index": bool,
    "higher-is-better": bool,
    "jobs": int,
    "slurm": dict,
}
GATE_ONLY = ("workloads", "baseline", "candidate", "metric", "threshold", "higher-is-better", "budget", "package")


def refuse_unknown(table: Mapping[str, Any], kinds: Mapping[str, Any], where: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            close = difflib.get_close_matches(key, list(kinds), 1)
            raise InputError(
                f"{where} has no setting {key}. "
                + (f"Did you mean {close[0]}?" if close else f"It has: {', '.join(kinds)}.")
            )
        if not isinstance(value, kinds[key]):
            raise InputError(f"{key} in {where} cannot be {value!r}. See docs/gate.md for each setting's form.")


def project_settings() -> tuple[dict[str, Any], Path]:
    """`[tool.bisector]` of the nearest pyproject.toml, and the folder that its paths start from."""
    path = next((p for folder in (Path.cwd(), *Path.cwd().parents) if (p := folder / "pyproject.toml").is_file()), None)
    text = read_text(path) if path else ""
    if not path or "tool.bisector" not in text:
        return {}, Path.cwd()
    try:
        table = tomllib.loads(text).get("tool", {}).get("bisector", {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    table = {key.replace("_", "-"): value for key, value in table.items()}
    refuse_unknown(table, SETTINGS, "[tool.bisector]")
    refuse_unknown(table.get("slurm", {}), SLURM_KEYS, "[tool.bisector.slurm]")
    return table, path.parent
