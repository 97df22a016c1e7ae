"""Lists the axis that a stage wants. Nothing is downloaded but index pages."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bisector.environments.requirements import was_out
from bisector.errors import BisectorError, CannotMeasure, InputError
from bisector.inquiry import wants
from bisector.inquiry.stages.sequence import looks_beyond
from bisector.model.candidate import Candidate
from bisector.model.code import UNNAMED
from bisector.model.question import Question
from bisector.model.result import Notice
from bisector.model.stage import Stride
from bisector.packages.index.listing import Index
from bisector.versions.ordering.changes import dependency_axis, other_pins, pinned_back, swap_axis
from bisector.versions.ordering.partners import partners_axis, range_of
from bisector.versions.package.other_packages import other_packages
from bisector.versions.package.users_packages import distribution_of
from bisector.versions.project.code import about_the_workload
from bisector.versions.sources import Suppliers
from bisector.versions.sources.supplier import Axis
from bisector.words import listed
from bisector.workload.python.imports import STANDARD


def _on_no_index(want: wants.ListDependency, published: Sequence[str]) -> Iterator[Notice]:
    ends = range_of(want.package, want.before, want.after) or ()
    missing = [str(version) for version in ends if version.public not in published]
    if missing and len({version.public for version in ends}) > 1:
        yield Notice(
            "on-no-index",
            f"The releases of {want.package} were not bisected, since {listed(missing)} came from no index that this "
            f"run knows. If you have them, give --package {want.package} with --index-url or --find-links, and the two "
            "versions as --good and --bad.",
        )


@dataclass(frozen=True)
class Lister:
    question: Question
    package: str
    suppliers: Suppliers
    index: Index

    def axis(self, want: wants.ListAxis) -> Axis:
        supplier = self.suppliers.of_axis()
        match want:
            case wants.ListEnds():
                return self._from_the_ends(lambda: supplier.ends(self.package, self.suppliers.ends))
            case wants.ListCandidates() if self.question.goes_back:
                return self._from_the_ends(lambda: self._back(want.back, want.bad))
            case wants.ListCandidates():
                return self._from_the_ends(lambda: supplier.between(self.package, *self.suppliers.ends))
            case wants.ListFiner():
                return supplier.finer(want.before, want.after, want.nightlies)
            case wants.ListSwaps():
                return Axis(swap_axis(want.before, want.after, want.moved, supplier.recipes, want.stage.attempt))
            case wants.ListDependency():
                return self._dependency_axis(want)
            case wants.ListLatest():
                return Axis(self._latest_axis(want))
            case wants.ListPin():
                return Axis([pinned_back(want.slow, want.old, want.packages)])

    def _back(self, distance: int, listed: Candidate | None) -> Axis:
        """From the version that lies so far before the bad one."""
        supplier, [bad] = self.suppliers.of_axis(), self.suppliers.ends
        if listed and (listed.source.commit or listed.source.published) and not listed.source.in_base:
            bad = replace(bad, text=listed.version)
        earlier = supplier.earlier(self.package, bad)
        if not earlier:
            raise InputError(f"There is nothing before {bad.text} to compare it with. Check --bad, or give --good.")
        distance = min(distance, len(earlier))
        return replace(
            supplier.between(self.package, earlier[distance - 1], bad), stride=Stride(distance, len(earlier))
        )

    def _from_the_ends(self, listing: Callable[[], Axis]) -> Axis:
        doubts = self.suppliers.other_readings()
        try:
            axis = _with_two_names(listing())
        except InputError as error:
            raise InputError(" ".join([str(error), *doubts])) from None
        axis = _with_code_on_all(axis)
        notices = [*axis.notices, *about_the_workload(axis.candidates, self.suppliers.checkouts)]
        return replace(axis, notices=[*notices, *(Notice("also-an-environment", text) for text in doubts)])

    def _dependency_axis(self, want: wants.ListDependency) -> Axis:
        before, after = want.before.candidate, want.after.candidate
        catalogue = partial(self.suppliers.of_axis().catalogue, places=before.indexes.joined(after.indexes))
        built = [item.name for side in (want.before, want.after) for item in side.environment.installed if item.build]
        if built.count(want.package) > 1:  # no index is asked, since a stranger may own its name there
            return Axis(notices=list(_on_no_index(want, published=())))
        try:
            own = catalogue(want.package)
            axis = dependency_axis(want.before, want.after, own, want.partners)
            for partner in want.partners:
                axis = axis or partners_axis(want.before, want.after, want.package, catalogue(partner), other_pins)
            published = [release.version.public for release in own.releases]
            return Axis(axis, notices=[] if axis else list(_on_no_index(want, published)))
        except CannotMeasure as error:
            if not (before.borrowed_names and after.borrowed_names):
                raise
            # Two existing environments have needed no index so far, and the culprit stands without one.
            return Axis(notices=[Notice("offline", f"The releases of {want.package} were not searched. {error}")])

    def _latest_axis(self, want: wants.ListLatest) -> list[Candidate]:
        end = want.end_of_range
        newest = self.suppliers.of_candidate(end).latest(end, want.last_good.python)
        if newest == [end]:
            return newest  # it has been measured already
        return [want.last_good, newest[want.stage.attempt]] if want.stage.attempt < len(newest) else []

    def likely_latest(self, end_of_range: Candidate) -> list[Candidate]:
        """The one release beyond the range that will be measured if a step is found; or none."""
        if not looks_beyond(self.question, end_of_range):
            return []
        newest = self.suppliers.of_candidate(end_of_range).latest(end_of_range, end_of_range.python)
        return [] if newest == [end_of_range] else newest[:1]

    def other_packages(self, want: wants.ListOtherPackages) -> tuple[str, ...]:
        with contextlib.suppress(BisectorError):  # it is only a hint
            return other_packages(
                want.used, self.suppliers.numbers, want.bad, self.question, self.index, self.suppliers.of_axis().recipes
            )
        return ()

    def provider(self, want: wants.Provide) -> str:
        """Empty if the index has none. A module that some Python has, or had, of its own is never looked up."""
        if want.module.startswith("_") or want.module in STANDARD:
            return ""
        module, bracket, extras = want.module.partition("[")
        name = distribution_of(module)
        is_there = not extras and name in (self.package, *want.installed)
        return name + bracket + extras if name and not is_there and was_out(self.index, name, want.candidate) else ""

    def offline_notices(self) -> Iterator[Notice]:
        for place in self.index.remembered:
            name = self.index.describe([place])
            yield Notice("offline", f"There was no answer from {name}, so its listing from an earlier run was used.")


def _with_code_on_all(axis: Axis) -> Axis:
    """Where one end brings the user's code of its commit, the other has that as it is now."""
    code = next(filter(None, (candidate.code for candidate in axis.candidates)), None)
    if code is None:
        return axis
    borrows_it = any(code.name in candidate.borrowed_names for candidate in axis.candidates)
    code = replace(code, name=UNNAMED if borrows_it else code.name)
    commits = ((one, one.code.commit if one.code else "") for one in axis.candidates)
    return replace(axis, candidates=[replace(one, code=replace(code, commit=commit)) for one, commit in commits])


def _with_two_names(axis: Axis) -> Axis:
    """Two ends can bear one name: a release against itself, or two files called requirements.txt."""
    first, *others = axis.candidates
    if len(others) != 1 or first.id != others[0].id:
        return axis
    return replace(axis, candidates=[replace(first, id=f"{first.id} (before)"), *others])


def with_unique_ids(candidates: Sequence[Candidate], known: Mapping[str, Candidate]) -> tuple[Candidate, ...]:
    """Blocks name candidates by id, so one whose id is taken by another gets a number."""
    taken = dict(known)
    unique = []
    for candidate in candidates:
        same_name = taken.get(candidate.id, candidate)
        is_that_commit = candidate.code and candidate.source.commit and same_name.source == candidate.source
        renamed, number = same_name if is_that_commit and not candidate.swap else candidate, 1  # its lock may be unread
        while taken.setdefault(renamed.id, renamed) != renamed:
            number += 1
            is_by_python = number == 2 and "" != candidate.python != taken[candidate.id].python != ""
            mark = f"(Python {candidate.python})" if is_by_python else f"#{number}"
            renamed = replace(candidate, id=f"{candidate.id} {mark}")
        unique.append(renamed)
    return tuple(unique)
