"""Without `--bad`, the error offers the versions that the workload's text names. They are never used unasked."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bisector.model.question import Workload
from bisector.options.declared import OPTIONS, Options
from bisector.options.values import SPELT_OUT
from bisector.text import read_text
from bisector.versions.package.choice import EVERYWHERE, package_as_typed
from bisector.versions.package.users_packages import known_imports
from bisector.words import listed
from bisector.workload.forms import notebook
from bisector.workload.named_versions import UNNAMED, Mention, mentions_in

ALIAS = re.compile(r"\bimport +(\w+) +as +(\w+)")
SHORT_NAMES = (("tensorflow", "tf"), ("matplotlib", "mpl"))
"""People write these in prose, whatever their code says."""
MAY_HOLD_A_SECRET = ("env", "args")


def offer(workload: Workload, flags: Options, given: Options) -> str:
    """The sentences that follow the complaint, or none. `flags` are those of `given` that the user has typed."""
    path = Path(workload.path)
    if workload.command or workload.suite or not path.is_file():
        return ""
    text = notebook.all_its_text(read_text(path)) if path.suffix.lower() == notebook.SUFFIX else read_text(path)
    packages = _names_of_packages(workload, text, given.package)
    mentions = mentions_in(text, packages)
    subjects = _likeliest_first(set(packages.values()), mentions)
    for package in subjects:
        own = [one for one in mentions if one.package in (package, UNNAMED if package == subjects[0] else package)]
        if ends := _ends([one for one in own if one.is_about_speed], given) or _ends(own, given):
            is_named = any(one.package for one in own)
            words = ["--package", package] if is_named and len(subjects) > 1 and not given.package else []
            words += [word for flag, version in ends.items() for word in (flag, str(version))]
            named = listed([str(version) for version in sorted({one.version for one in own})])
            return f"{path.name} names {f'{package} ' if is_named else ''}{named}. {_next_step(flags, words)}"
    return ""


def _names_of_packages(workload: Workload, text: str, chosen: str | None) -> dict[str, str]:
    """Each word for a package that the workload imports: its own name, its module's, and that module's short one."""
    names = {module: known_imports().get(module) or canonicalize_name(module) for module in workload.imports}
    if chosen:
        package = package_as_typed(chosen)
        names = {name: package for name, its_package in names.items() if its_package == package} | {package: package}
    names |= {alias: names[module] for module, alias in (*SHORT_NAMES, *ALIAS.findall(text)) if module in names}
    return {word.lower(): package for name, package in names.items() for word in (name, package, f"py{name}")}


def _likeliest_first(packages: set[str], mentions: Sequence[Mention]) -> list[str]:
    """The first has the versions that stand without a name."""

    def rank(package: str) -> tuple[bool, bool, int, str]:
        places = [place for place, one in enumerate(mentions) if one.package == package]
        is_blamed = any(mentions[place].is_about_speed for place in places)
        return not is_blamed, package == EVERYWHERE, min(places, default=len(mentions)), package

    return sorted(packages, key=rank)


def _ends(mentions: Sequence[Mention], given: Options) -> dict[str, Version]:
    """The widest range, since it holds the step wherever that is. An end that the user gave stays."""
    versions = {one.version for one in mentions}
    try:
        if given.good.strip():
            later = [version for version in versions if version > Version(given.good)]
            return {"--bad": max(later)} if later else {}
    except InvalidVersion:  # such as `latest`, or a folder
        return {}
    return {"--good": min(versions), "--bad": max(versions)} if len(versions) > 1 else {}


def _next_step(flags: Options, added: Sequence[str]) -> str:
    """The user's own command is repeated, unless that might put a secret into a log."""
    typed = []
    for name, value in flags.values.items():
        option = OPTIONS[name]
        for one in value if option.kind.is_repeatable else [value]:
            word = os.fsdecode(one) if isinstance(one, SPELT_OUT) and name == "workloads" else option.kind.write(one)
            typed += [option.flag] if option.kind.is_switch else [option.flag, word]
    if any(name in flags.values for name in MAY_HOLD_A_SECRET) or any("://" in word for word in typed):
        return f"For that range, add: {shlex.join(added)}"
    return f"For that range: {shlex.join(['bisector', 'run', *typed, *added])}"
