"""What a run is about to do. It is shown at the start of every run, and is all that `--dry-run` does."""

import math
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bisector.engine.listing import Lister
from bisector.errors import CannotMeasure
from bisector.model.candidate import Candidate
from bisector.model.question import ENVIRONMENT
from bisector.provision.target import Needs
from bisector.sources import Suppliers
from bisector.words import counted, listed, size_text

UNPACKED = 3.5
"""A wheel and its unpacked files, as a multiple of the wheel."""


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
    """About how many bytes, with dependencies where a recipe knows their size."""
    latest: str = ""
    """The release beyond the range that is measured too if a step is found, and its size."""

    def lines(self) -> list[str]:
        first, last = self.candidates[0].id, self.candidates[-1].id
        what = f"{first} to {last}: {counted(len(self.candidates), 'candidate')}" if first != last else first
        if self.package != ENVIRONMENT:
            what = f"{self.package} {what}"
        python = f"Python {listed(self.pythons)}" if self.pythons else "the images' own Python"
        lines = [f"{what}, {python}, on the {self.device.upper()}"]
        if self.also_installs:
            lines.append(f"also installing: {', '.join(self.also_installs)}")
        if self.download:
            environments = counted(self.environments, "environment")
            lines.append(f"to download: about {size_text(self.download)}, for {environments}")
        if self.latest:
            lines.append(f"if a step is found, also the latest release: {self.latest}; --no-latest skips it")
        return lines


def preview(candidates: Sequence[Candidate], lister: Lister, needs: Needs, device: str) -> Preview:
    likely = _likely_built([candidate for candidate in candidates if not candidate.problem], lister.question.scan)
    latest = ""
    for newest in lister.likely_latest(candidates[-1]) if lister.question.command == "run" else ():
        size = _download_size([newest], lister.suppliers)
        latest = f"{newest.version}, about {size_text(size)}" if size else newest.version
    return Preview(
        package=lister.package,
        device=device,
        candidates=tuple(candidates),
        pythons=tuple(dict.fromkeys(candidate.python for candidate in candidates if candidate.python)),
        also_installs=(*needs.requirements, *needs.guesses),
        environments=len(likely),
        download=_download_size(likely, lister.suppliers),
        latest=latest,
    )


def _likely_built(usable: list[Candidate], scan: bool) -> list[Candidate]:
    """As many as a bisection builds, evenly spread: both ends, and one more for each halving."""
    gaps = len(usable) - 1
    if scan or gaps < 2:
        return usable
    count = 2 + math.ceil(math.log2(gaps))
    return [usable[number * gaps // (count - 1)] for number in range(count)]


def _download_size(candidates: Sequence[Candidate], suppliers: Suppliers) -> int:
    by_source = defaultdict(list)
    for candidate in candidates:
        by_source[type(candidate.source)].append(candidate)
    return sum(suppliers.of_candidate(alike[0]).download_size(alike) for alike in by_source.values())


def check_disk(cache_folder: Path, download: int) -> None:
    free, needed = shutil.disk_usage(cache_folder).free, download * UNPACKED
    if free < needed:
        raise CannotMeasure(
            f"This run needs about {size_text(needed)} of disk, and {cache_folder} has {size_text(free)} free. "
            "Run `bisector cache prune --max-size 0`, or set BISECTOR_CACHE_DIR to a larger disk."
        )
