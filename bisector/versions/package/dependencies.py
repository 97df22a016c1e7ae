"""The two versions may be those of a package that the workload reaches only through the ones that it imports."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from bisector.environments.gpu.frameworks import versions_in
from bisector.environments.interpreter import OURS, minor_of
from bisector.environments.venv.resolve import Request, cutoffs, resolve
from bisector.errors import BisectorError, Unusable
from bisector.model.candidate import Candidate
from bisector.versions.package.choice import has_versions
from bisector.versions.sources import Suppliers


@dataclass(frozen=True)
class Dependencies:
    importers: Sequence[str]
    """The distributions that the workload imports."""
    suppliers: Suppliers

    def with_versions(self, versions: Sequence[Version]) -> list[str]:
        """Those that have both, can run here in both, and were required on the day of the later one."""
        index, today = self.suppliers.of_axis().uv.index, self._resolved(self.importers)
        having = (name for name in today if name not in self.importers and has_versions(name, versions, index))
        return [name for name in having if (ends := self._ends(name)) and self._bring(ends[-1], on_the_day_of=ends[-1])]

    def pins_to_reach(self, package: str) -> tuple[str, ...]:
        """Empty where the importers of each end's own day require the package.

        The earlier ones may not, as when they had a copy of it inside. Both ends then get the later importers.
        """
        ends = self._ends(package)
        if not ends or self._bring(ends[0], on_the_day_of=ends[0]):
            return ()
        found = self._bring(ends[0], on_the_day_of=ends[-1])
        return tuple(f"{name}=={found[name]}" for name in self.importers if name in found)

    def _ends(self, package: str) -> list[Candidate]:
        """The earlier one first. Empty unless both can be had."""
        with contextlib.suppress(BisectorError):
            ends = self.suppliers.of_axis().ends(package, self.suppliers.ends).candidates
            if not any(end.problem for end in ends):
                return sorted(ends, key=lambda end: Version(end.version))
        return []

    def _bring(self, release: Candidate, on_the_day_of: Candidate) -> dict[str, str]:
        """What the importers resolve to beside that release. Empty if they do not require it."""
        found = self._resolved(self.importers, [f"{release.package}=={release.version}"], on_the_day_of)
        return found if release.package in found else {}

    def _resolved(
        self, requirements: Sequence[str], constraints: Sequence[str] = (), as_for: Candidate | None = None
    ) -> dict[str, str]:
        python, day = (minor_of(as_for.python), cutoffs(as_for)[0].moment) if as_for else (OURS, "")
        with contextlib.suppress(Unusable, BisectorError):  # a run that goes on meets the same cause, and says it
            request = Request(list(requirements), list(constraints))
            return versions_in(resolve(self.suppliers.of_axis().uv, request, python, day))
        return {}
