"""The settings that may bring a slow release's speed back: those that its wheels suggest, and those known to help."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from bisector.explain.settings import flags, libraries, python_source
from bisector.explain.settings.known import Flags, Table, known_settings
from bisector.explain.settings.safety import may_be_tried
from bisector.model.candidate import Side
from bisector.model.explaining import Tweak
from bisector.packages.installed.contents import files_of

MOST_FROM_THE_WHEELS = 120
"""More could not be screened in the time that the search has."""
OF_ANOTHER_DEVICE = {"cpu": {"GPU", "CUDA", "CUDNN", "CUBLAS", "NCCL", "ROCM", "TPU", "TRITON"}, "gpu": {"ROCM", "TPU"}}
"""A name with one of these words has no effect on that device."""


def settings_to_try(
    sides: tuple[Side, Side],
    moved: Sequence[str],
    loaded: Collection[str],
    on_the_gpu: bool,
    ask_for_flags: Callable[[Side, Flags], str],
    users: Mapping[str, str],
    may_guess: Callable[[], bool],
) -> tuple[Tweak, ...]:
    """The likeliest first. `moved` are packages, and `loaded` is what the workload used at the top of site-packages.

    `users` are the variables that the user has set. Unless it `may_guess`, only the known settings are tried.
    """
    device = "gpu" if on_the_gpu else "cpu"
    tables = [table for table in known_settings() if not table.module or table.module in loaded]
    guessed = _guessed(sides, moved, tables, device, ask_for_flags)
    if guessed and not may_guess():
        guessed = []
    by_text: dict[str, Tweak] = {}
    for tweak in (*guessed, *(tweak for table in tables for tweak in table.tweaks(device))):
        if not (tweak.target in users.get(tweak.variable, "") if tweak.is_flag else tweak.variable in users):
            by_text.setdefault(tweak.text, tweak)
    return tuple(by_text.values())


def _guessed(
    sides: tuple[Side, Side],
    moved: Sequence[str],
    tables: Sequence[Table],
    device: str,
    ask_for_flags: Callable[[Side, Flags], str],
) -> list[Tweak]:
    old, new = (_files(side, moved) for side in sides)
    modules = {module for item in sides[1].environment.installed if item.name in moved for module in item.main_modules}
    # By the name's beginning, so that jax's table is also jaxlib's.
    of_the_moved = [table for table in tables if any(module.startswith(table.module) for module in modules)]

    found = python_source.suggested(old, new, [table.option_prefix for table in of_the_moved if table.option_prefix])
    for listing in (table.flags for table in of_the_moved if table.flags):
        found += flags.suggested(listing.variable, *(ask_for_flags(side, listing) for side in sides))
    own_prefixes = [f"{module.upper()}_" for module in sorted(modules)]
    found += libraries.suggested(
        old, new, own_prefixes, [prefix for table in of_the_moved for prefix in table.prefixes]
    )

    usable = [tweak for tweak in found if may_be_tried(tweak.target, tweak.value.rpartition("=")[2])]
    usable = [tweak for tweak in usable if OF_ANOTHER_DEVICE[device].isdisjoint(tweak.target.upper().split("_"))]
    usable.sort(key=lambda tweak: tweak.origin != "changed default")
    return usable[:MOST_FROM_THE_WHEELS]


def _files(side: Side, packages: Sequence[str]) -> dict[str, Path]:
    """By their paths under site-packages, less the packages' own tests."""
    made = side.environment
    names = (file for package in packages for file in files_of(made, side.distribution_of(package)))
    return {name: Path(made.site, name) for name in names if {"tests", "test"}.isdisjoint(name.split("/"))}
