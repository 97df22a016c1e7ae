"""What a run is about to do. It is shown at the start of every run, and is all that `--dry-run` does."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

from bisector.commands.assembly import Assembly
from bisector.commands.estimate import estimate
from bisector.errors import CannotMeasure
from bisector.model.candidate import Candidate
from bisector.model.question import ENVIRONMENT
from bisector.model.result import Notice
from bisector.report.sentences.timed import plan_lines
from bisector.words import counted, listed, size_text


@dataclass(frozen=True)
class Preview:
    package: str
    device: str
    candidates: tuple[Candidate, ...]
    pythons: tuple[str, ...]
    also_installs: tuple[str, ...]
    environments: int
    """About how many the search will build."""
    download: int
    """About how many bytes, with all dependencies."""
    disk: int
    latest: str = ""
    """The release beyond the range that is measured too if a step is found, and its size."""
    base_env: str = ""
    gpu_builds: tuple[str, ...] = ()
    """What was chosen, and why."""
    timing: tuple[str, ...] = ()
    through: tuple[str, ...] = ()
    """Where the package was chosen among dependencies: those of which."""
    warnings: tuple[Notice, ...] = ()
    """About the candidates. A run has them in its result, so they are not among the lines."""

    def lines(self) -> list[str]:
        first, last = self.candidates[0].id, self.candidates[-1].id
        what = f"{first} to {last}: {counted(len(self.candidates), 'candidate')}" if first != last else first
        if self.package != ENVIRONMENT:
            what = f"{self.package} {what}"
        python = f"Python {listed(self.pythons)}" if self.pythons else "the images' own Python"
        lines = [f"{what}, {python}, on the {self.device.upper()}"]
        if self.through:
            lines.append(f"{listed(self.through)} lacks those versions, so they are taken as its dependency's")
        lines += [*self.timing, *self.gpu_builds]
        if self.base_env:
            lines.append(f"over the environment of {self.base_env}, which stays as it is")
        if self.also_installs:
            lines.append(f"also installing: {', '.join(self.also_installs)}")
        if self.download:
            environments = counted(self.environments, "environment")
            lines.append(f"to download: about {size_text(self.download)}, for {environments}")
            lines[-1] += f", which take about {size_text(self.disk)} of disk"
        if self.latest:
            lines.append(f"if a step is found, also the latest release: {self.latest}; --no-latest skips it")
        return lines


def preview(parts: Assembly) -> Preview:
    candidates, lister, builds, needs = parts.first_axis.candidates, parts.lister, parts.builds, parts.needs
    likely = _likely_built([candidate for candidate in candidates if not candidate.problem], lister.question.scan)
    with parts.activity.doing("working out what has to be downloaded"):
        sizes = estimate(likely, builds)
    latest = ""
    for newest in lister.likely_latest(candidates[-1]) if lister.question.command == "run" else ():
        size = 0 if newest.problem else estimate([newest], builds).download
        latest = f"{newest.version}, about {size_text(size)}" if size else newest.version
    return Preview(
        package=lister.package,
        device=parts.device,
        candidates=tuple(candidates),
        pythons=tuple(dict.fromkeys(candidate.python for candidate in candidates if candidate.python)),
        also_installs=(*needs.requirements, *needs.guesses),
        environments=len(likely),
        download=sizes.download,
        disk=sizes.disk,
        latest=latest,
        gpu_builds=tuple(parts.gpu_plan.lines),
        timing=() if lister.question.command == "diagnose" else tuple(plan_lines(lister.question.checks)),
        base_env=lister.question.base_env or "",
        through=() if lister.question.package else needs.through,
        warnings=tuple(parts.first_axis.notices),
    )


def _likely_built(usable: list[Candidate], scan: bool) -> list[Candidate]:
    """As many as a bisection builds, evenly spread: both ends, and one more for each halving."""
    gaps = len(usable) - 1
    if scan or gaps < 2:
        return usable
    count = 2 + math.ceil(math.log2(gaps))
    return [usable[number * gaps // (count - 1)] for number in range(count)]


def check_disk(cache_folder: Path, needed: int) -> None:
    free = shutil.disk_usage(cache_folder).free
    if free < needed:
        raise CannotMeasure(
            f"This run needs about {size_text(needed)} of disk, and {cache_folder} has {size_text(free)} free. "
            "Run `bisector cache prune --max-size 0`, or set BISECTOR_CACHE_DIR to a larger disk."
        )
