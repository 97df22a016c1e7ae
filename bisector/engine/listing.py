"""From the question to the package and its first axis. Nothing is downloaded but index pages."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, log2
from typing import TYPE_CHECKING

from bisector.axes.ends import End, read_end
from bisector.axes.locks import lock_ends
from bisector.axes.package import ENVIRONMENT, check_used, choose_package, needs_of
from bisector.axes.releases import Releases
from bisector.errors import CannotMeasure, InputError
from bisector.model.candidate import Candidate
from bisector.model.result import Notice
from bisector.provision.builder import Needs, Workshop
from bisector.provision.download import cached
from bisector.provision.requirements import era_of, name_of
from bisector.provision.supply import file_of
from bisector.words import counted, listed, size_text

if TYPE_CHECKING:
    from bisector.axes.commits import Commits

UNPACKED = 3.5
"""A wheel and its unpacked files, as a multiple of the wheel."""


@dataclass
class Lister:
    shop: Workshop
    package: str = ""
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        question = self.shop.question
        workloads = [check.workload for check in question.checks]
        own = self.commits.name(question.bad) if question.repo and not (self.package or question.package) else None
        self.package = self.package or own or choose_package(self.shop, workloads, self.ends)
        for workload in workloads:
            check_used(self.package, workload)

    @cached_property
    def commits(self) -> "Commits":
        from bisector.axes.commits import Commits

        return Commits(self.shop)

    @cached_property
    def releases(self) -> Releases:
        return Releases(self.shop, self.package)

    @cached_property
    def ends(self) -> list[End]:
        """Empty when they are refs or tags."""
        question = self.shop.question
        return (
            []
            if question.repo or question.image
            else [read_end(text) for text in (question.good, question.bad) if text]
        )

    @property
    def has_locks(self) -> bool:
        return any(end.kind == "lock" for end in self.ends)

    def needs(self) -> Needs:
        question = self.shop.question
        if question.image:
            return Needs()
        only_locks = bool(self.ends) and all(end.kind == "lock" for end in self.ends)
        needs = needs_of(self.shop, self.package, [check.workload for check in question.checks], not only_locks)
        for line in needs.requirements:
            if "@" not in line and not self.shop.index.files(name_of(line)):
                raise InputError(f"{name_of(line)} is not in {self.shop.index}. Check --with and the script's header.")
        return needs

    def wants_latest(self, last: Candidate) -> bool:
        return self.shop.question.latest and last.kind == "release" and ".dev" not in last.version

    def latest(self, last: Candidate) -> list[Candidate]:
        """The releases beyond the range to try once a step is found, the newest first."""
        return self.releases.newest(last, last.python) if self.wants_latest(last) else []

    def sides(self) -> list[Candidate]:
        """The ends alone, in the order given: the gate's two, or the one to diagnose."""
        question = self.shop.question
        typed = [text for text in (question.good, question.bad) if text]
        if question.repo:
            found = self.commits.pair(self.package, typed)
        elif question.image:
            from bisector.axes.images import Images

            found = Images(self.shop, self.package).pair(typed)
        elif self.has_locks:
            found, left_out = lock_ends(self.shop, self.package, self.ends)
            if left_out:
                self.notices.append(
                    Notice("not-installed", f"No index can supply {listed(left_out)}, which was left out.")
                )
        else:
            usual = End("installed" if self.releases.installed() else "latest", "")
            found = self.releases.place(self.releases.ends(self.ends or [usual]), bridge=False)
        if len(found) == 2 and found[0].id == found[1].id:
            found = [replace(found[0], id=f"{found[0].id} (before)"), found[1]]
        return found

    def axis(self) -> tuple[list[Candidate], bool]:
        """The candidates, oldest first, and whether the good end is the newer."""
        question = self.shop.question
        if question.repo:
            candidates, reverse, base = self.commits.between(self.package)
            if base:
                text = (
                    f"{question.good} is no ancestor of {question.bad}, so their merge base, {base[:10]}, is measured "
                    f"as the good end. If that is slow too, the speed-up is on the way from it to {question.good}."
                )
                self.notices.append(Notice("merge-base", text))
            return candidates, reverse
        if question.image:
            from bisector.axes.images import Images

            return Images(self.shop, self.package).between()
        if not self.has_locks:
            return self.releases.between(self.ends)
        good, bad = self.sides()
        if good.pins is not None and good.pins == bad.pins:
            raise InputError(f"{good.version} and {bad.version} pin the same packages. Give two locks that differ.")
        return [good, bad], False


@dataclass(frozen=True)
class Plan:
    """What `--dry-run` prints."""

    package: str
    device: str
    candidates: tuple[Candidate, ...]
    pythons: tuple[str, ...]
    also_installs: tuple[str, ...]
    environments: int
    """About how many the search will build."""
    download: int
    """About how many bytes, with dependencies where a recipe knows their size."""
    latest: str = ""
    """The release beyond the range that is measured too if a step is found, and its size."""

    def lines(self) -> list[str]:
        first, last = self.candidates[0].id, self.candidates[-1].id
        span = f"{first} to {last}: {counted(len(self.candidates), 'candidate')}" if first != last else first
        python = f"Python {listed(self.pythons)}" if self.pythons else "the images' own Python"
        lines = [f"{f'{self.package} ' * (self.package != ENVIRONMENT)}{span}, {python}, on the {self.device.upper()}"]
        lines += [f"also installing: {', '.join(self.also_installs)}"] * bool(self.also_installs)
        if self.download:
            lines.append(
                f"to download: about {size_text(self.download)}, for {counted(self.environments, 'environment')}"
            )
        if self.latest:
            lines.append(f"if a step is found, also the latest release: {self.latest}; --no-latest skips it")
        return lines


def _latest(lister: Lister, last: Candidate) -> str:
    for newest in lister.latest(last) if lister.shop.question.command == "run" else ():
        dependencies = era_of(lister.shop, newest).dependencies_mb * 10**6 * (not newest.channel)
        return f"{newest.version}, about {size_text(newest.size + dependencies)}"
    return ""


def plan(lister: Lister, candidates: Sequence[Candidate], needs: Needs) -> Plan:
    shop = lister.shop
    usable = [candidate for candidate in candidates if not candidate.problem]
    count = len(usable) if shop.question.scan or len(usable) < 3 else 2 + ceil(log2(len(usable) - 1))
    likely = [usable[i * (len(usable) - 1) // max(count - 1, 1)] for i in range(count)]
    wanted = [c for c in likely if c.kind == "release" and not cached(shop.cache, file_of(shop, c))]
    size = sum(candidate.size for candidate in wanted) + max((c.size for c in likely if c.kind == "pins"), default=0)
    heavy = [candidate for candidate in wanted if not candidate.channel or shop.device == "gpu"]
    size += max((era_of(shop, candidate).dependencies_mb for candidate in heavy), default=0) * 10**6
    pythons = tuple(dict.fromkeys(candidate.python for candidate in candidates if candidate.python))
    also, latest = (*needs.requirements, *needs.guesses), _latest(lister, candidates[-1])
    return Plan(lister.package, shop.device, tuple(candidates), pythons, also, count, size, latest)


def check_disk(shop: Workshop, planned: Plan) -> None:
    free, needed = shutil.disk_usage(shop.cache.root).free, planned.download * UNPACKED
    if free < needed:
        raise CannotMeasure(
            f"This run needs about {size_text(needed)} of disk, and {shop.cache.root} has {size_text(free)} free. "
            "Run `bisector cache prune --max-size 0`, or set BISECTOR_CACHE_DIR to a larger disk."
        )
