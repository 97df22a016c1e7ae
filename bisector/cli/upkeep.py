"""The commands that measure nothing: `comment`, `workloads`, `doctor` and `cache`. Each returns the exit code."""

import contextlib
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from bisector.cache import KINDS, SHARED, Cache
from bisector.cli.progress import Progress, show
from bisector.commands.comment import comment_on
from bisector.commands.comment import post as post_comment
from bisector.commands.doctor import examine
from bisector.errors import InputError
from bisector.model.result import FORMAT
from bisector.options.quantities import seconds, size
from bisector.options.question import index_options
from bisector.options.reading import read_flags
from bisector.packages.index.configuration import settle
from bisector.report.formats.text import aligned
from bisector.words import counted, size_text
from bisector.workload.read import bundled


def comment(_: Progress, folder: str, post: bool, only_if_wrong: bool) -> int:
    if text := (post_comment if post else comment_on)(Path(folder), only_if_wrong):
        show([text])
    return 0


def workloads(_: Progress, as_json: bool) -> int:
    listed = [{"name": name, "about": about} for name, about in bundled().items()]
    show([json.dumps(listed, indent=2)] if as_json else aligned([list(item.values()) for item in listed]))
    return 0


def doctor(_: Progress, as_json: bool, **given: Any) -> int:
    found = []
    for item in examine(settle(index_options(read_flags(given)))):
        found.append(asdict(item))
        show([f"{'ok' if item.ok else '--'}  {item.name:<12} {item.detail}"], as_json)
    if as_json:
        click.echo(json.dumps({"format": FORMAT, "checks": found}, indent=2))
    return 0


def cache(_: Progress, as_json: bool) -> int:
    with contextlib.closing(Cache()) as store:
        entries = store.entries()
    counts = Counter(entry.kind for entry in entries)
    sizes = Counter[str]()
    for entry in entries:
        sizes[entry.kind] += entry.size
    if as_json:
        click.echo(
            json.dumps({"format": FORMAT, "folder": str(store.root), "bytes": sizes, "total": sizes.total()}, indent=2)
        )
        return 0
    rows = [[kind, str(counts[kind]), size_text(sizes[kind])] for kind in KINDS]
    rows += [[kind, "", size_text(sizes[kind])] for kind in SHARED]
    rows.append(["total", "", size_text(sizes.total())])
    show([str(store.root), *aligned(rows)])
    if in_use := sum(entry.in_use for entry in entries if entry.kind in KINDS):
        show([f"{in_use} in use"])
    return 0


def prune(_: Progress, older_than: str | None, max_size: str | None) -> int:
    if older_than is None and max_size is None:
        raise InputError("Say what to prune: --older-than 30d, or --max-size 20GB (0 for everything).")
    limits = (None if older_than is None else seconds(older_than), None if max_size is None else size(max_size))
    with contextlib.closing(Cache()) as store:
        removed = store.prune(*limits)
    show([f"Removed {counted(len(removed), 'folder')}, {size_text(sum(entry.size for entry in removed))}."])
    return 0
