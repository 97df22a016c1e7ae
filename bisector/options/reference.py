"""Prints docs/reference/options.md."""

import inspect
import re
from typing import Any

from bisector.options.declared import TOPICS, options_in
from bisector.options.option import AFTER_THE_FLAGS, MEASURING, Option

RENEW = "./dev python -m bisector.options.reference > docs/reference/options.md"
INTRODUCTION = f"""\
<!-- Made from bisector/options/declared.py by: {RENEW} -->

# Options

A first run needs three options, and bisector works out the rest:

    bisector run --workload repro.py --good 2.1.4 --bad 2.2.3

An option can be given in up to three ways:

| Where | Example |
| --- | --- |
| As a flag | `--index-url https://example.org/simple` |
| [In Python](api.md), as a keyword of `run`, `gate` or `diagnose` | `index_url="https://example.org/simple"` |
| Under `[tool.bisector]` in the nearest `pyproject.toml` | `index-url = "https://example.org/simple"` |

A flag or a keyword wins over the file, except that `--with` adds to the file's list.

In the tables, `…` marks a flag that can be repeated, which is a list in Python and in TOML. A flag without a value is
`True` in Python and `true` in TOML. A key marked (gate) is read by `bisector gate` alone. An empty cell under Python or
TOML means that the option cannot be given there. A length of time is `90` (seconds), `30m` or `1h30m`.

Reports print a `bisector run` line that asks the same question again. Since reports get published, that line leaves out
secrets, names the workload's file without its folder, and gives other paths from the folder that the workload runs in.
An absolute path outside that folder keeps only its last name. The reader fills in `YOUR_ENVIRONMENT` and
`YOUR_ACCOUNT`, and exports the variable of each `--env NAME` and each hidden argument.
A command in the terminal cuts no path short, so it works from the folder that you are in.
"""
COLUMNS = ("Flag", "Meaning", "Default", "Commands", "Python", "TOML")
CODE_IN_A_SENTENCE = re.compile(r"--[a-z-]+|FILE[:,]\S*\w|%timeit|\{out\}|'repo:\S+'|workflow_run|\S+/(?=\.|$)")


def page() -> str:
    lines = [INTRODUCTION]
    for topic in TOPICS:
        lines += [f"## {inspect.getdoc(topic)}", ""]
        rows = [COLUMNS, ("---",) * len(COLUMNS), *map(_row, options_in(topic))]
        lines += ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
        lines.append("")
    return "\n".join(lines)


def _row(option: Option[Any]) -> tuple[str, ...]:
    flag = _code(f"{option.flag} {option.placeholder}".strip())
    if option.kind.is_repeatable and option.flag != AFTER_THE_FLAGS:
        flag += " …"
    meanings = [option.help, *(f"With `{command}`: {text}" for command, text in option.help_in.items())]
    in_python = option.keyword and not set(option.commands).isdisjoint(MEASURING)
    toml = {None: "", "always": _code(option.toml_key), "gate": f"{_code(option.toml_key)} (gate)"}[option.toml]
    return (
        ", ".join([flag, *map(_code, option.aliases)]),
        CODE_IN_A_SENTENCE.sub(r"`\g<0>`", " ".join(meanings)),
        CODE_IN_A_SENTENCE.sub(r"`\g<0>`", option.otherwise) or _code(option.default_text),
        ", ".join(option.commands),
        _code(option.keyword if in_python else None),
        toml,
    )


def _code(text: str | None) -> str:
    return f"`{text}`" if text else ""


if __name__ == "__main__":
    print(page(), end="")
