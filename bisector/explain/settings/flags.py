"""Flags that are new or have a new default, from what each side's library prints when it is asked for help."""

import re

from bisector.model.explaining import Tweak

FLAG = re.compile(r"""^\s*(--\w+)="?([^\s"]*)"?\s+(bool|int32|int64|float|string)\b""", re.MULTILINE)
"""A line of XLA's listing: the name, the default and the type."""


def suggested(variable: str, old_listing: str, new_listing: str) -> list[Tweak]:
    """Without the old side's listing, every flag would look new."""
    old = {name: default for name, default, _ in FLAG.findall(old_listing)}
    found = []
    for name, default, kind in FLAG.findall(new_listing) if old else ():
        if name in old and old[name] != default:
            found.append(Tweak(variable, f"{name}={old[name]}", is_flag=True, origin="changed default"))
        elif name not in old and kind == "bool":
            opposite = "false" if default == "true" else "true"
            found.append(Tweak(variable, f"{name}={opposite}", is_flag=True, origin="new"))
    return found
