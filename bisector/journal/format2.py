"""Reads the lines of a format 2 journal as today's. The file itself is never rewritten."""

from typing import Any

WAYS_TO_MEET_AT_A_FILE = ("same-file", "borrowed-file", "large-file", "kept-file", "lock")


def migrate(fields: dict[str, Any]) -> dict[str, Any]:
    for block in [fields["block"]] if "block" in fields else fields.get("blocks", ()):
        for contact in block.get("contacts", ()):
            if contact["kind"] in WAYS_TO_MEET_AT_A_FILE:
                contact["kind"] = "file"
    return fields
