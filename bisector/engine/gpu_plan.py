"""Before a run on the GPU: which builds it will measure and why, or why none can run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from packaging.version import Version

from bisector.engine.building import Builds
from bisector.environments.gpu.cuda import why_not
from bisector.environments.gpu.frameworks import Framework, frameworks_in
from bisector.environments.gpu.lock import is_pinned, pins_its_cuda
from bisector.environments.recipes import Recipe
from bisector.environments.target import Target
from bisector.model.candidate import Candidate, GpuBuild
from bisector.model.question import Question, Workload
from bisector.model.result import Notice
from bisector.versions.ordering.catalogue import Catalogue
from bisector.versions.ordering.gpu_builds import with_builds
from bisector.versions.sources.supplier import Supplier
from bisector.words import listed

OTHER_GPU_LIBRARIES = ("cupy", "numba", "triton", "onnxruntime", "pycuda", "cuda", "cudf", "cuml", "tensorrt", "warp")
"""A workload with one of these may use the card, whatever becomes of a framework beside it."""


@dataclass
class GpuPlan:
    lines: list[str] = field(default_factory=list)
    """For the preview."""
    notices: list[Notice] = field(default_factory=list)
    preferred: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """As in `Target.preferred_builds`."""
    why_not_on_the_gpu: str = ""
    """Set where the whole run can only be on the CPU."""
    refusal: str = ""
    """Set where only an end cannot run."""


def plan_gpu_builds(axis: Sequence[Candidate], supplier: Supplier, builds: Builds) -> GpuPlan:
    if not all(candidate.source.swappable for candidate in axis):
        return GpuPlan()  # an image has what it has
    catalogue = supplier.catalogue(axis[-1].package)
    if catalogue.gpu_builds and all(candidate.release_number for candidate in axis):
        return _plan_for_releases(axis, catalogue, supplier.question)
    ends = [end for end in dict.fromkeys((axis[0], axis[-1])) if not end.problem]
    versions = builds.versions_at(ends)
    for end in (end for end in ends if catalogue.gpu_builds and end.release_number):  # a release against a lock
        versions[end][end.distribution] = end.version
    return _plan_for_dependencies(versions, supplier)


def _plan_for_releases(axis: Sequence[Candidate], catalogue: Catalogue, question: Question) -> GpuPlan:
    """Where the package is itself the framework."""
    package, ends = catalogue.package, (axis[-1], axis[0])
    running = [candidate for candidate in axis if not candidate.problem]
    if lacking := next((end for end in ends if end.lacks_gpu_build), None):
        cause = f"{lacking.title} cannot run on this GPU: {lacking.problem}"
        if not running:
            rest = f" Nor can any other release from {axis[0].id} to {axis[-1].id}." if len(axis) > 1 else ""
            return GpuPlan(why_not_on_the_gpu=f"{cause}.{rest}")
        if all(_never_asks_for_a_gpu(workload, catalogue.recipe) for workload in question.workloads):
            return GpuPlan(why_not_on_the_gpu=f"{cause}. The workload does not ask for one.")
        could = f"{_span(running)} can run. {way_out(question)}"
        return GpuPlan(lines=[f"{cause}. {could}"], refusal=f"{cause}. {could}")

    stretches = [(build, list(group)) for build, group in groupby(running, lambda item: item.gpu_build) if build]
    plan = GpuPlan(notices=list(_changes(package, stretches)))
    if stretches:
        plan.lines.append(_line(package, [(build.title, _span(group)) for build, group in stretches], catalogue.target))
        plan.notices += _unlike_the_default(ends, catalogue)
    return plan


def _never_asks_for_a_gpu(workload: Workload, recipe: Recipe) -> bool:
    is_all_here = not (workload.siblings or workload.indirect) and set(workload.imports) <= {recipe.name, "numpy"}
    text = " ".join([workload.source, *workload.args])
    return bool(recipe.gpu_only_if) and is_all_here and not re.search(recipe.gpu_only_if, text, re.IGNORECASE)


def _span(candidates: Sequence[Candidate]) -> str:
    return " to ".join(dict.fromkeys(candidate.version for candidate in (candidates[0], candidates[-1])))


def _line(framework: str, stretches: Sequence[tuple[str, str]], target: Target) -> str:
    """`stretches` are each build's title, with its releases."""
    here = (
        f"on {target.cards[0].name} with driver {target.cards[0].driver}"
        if target.cards
        else "on a GPU that is not here"
    )
    if len(stretches) == 1:
        [(title, releases)] = stretches
        return f"GPU build of {framework}: {title} for {releases}, which runs {here}"
    each = ", then ".join(f"{title} for {releases}" for title, releases in stretches)
    return f"GPU builds of {framework}: {each}; no one build that runs {here} serves them all"


def _changes(package: str, stretches: Sequence[tuple[GpuBuild, list[Candidate]]]) -> Iterator[Notice]:
    for (old, before), (new, after) in pairwise(stretches):
        change = f"The build of {package} changes from {old.title} to {new.title}"
        if Version(before[-1].version).public == Version(after[0].version).public:
            message = f"{change} at {Version(after[0].version).public}, which is measured in both."
        else:
            message = f"{change} between {before[-1].id} and {after[0].id}. No release in the range is at hand in both."
        yield Notice("cuda-changes", message)


def _unlike_the_default(ends: Sequence[Candidate], catalogue: Catalogue) -> Iterator[Notice]:
    """An upgrade with pip changes the CUDA too, and that may be all that the user has noticed."""
    builds = catalogue.gpu_builds
    assert builds
    if ends[0].gpu_build != ends[1].gpu_build or not builds.recipe.has_an_index_for_each_build:
        return
    versions = [Version(Version(end.version).public) for end in reversed(ends)]
    old, new = (builds.default_of(version) for version in versions)
    if (
        old
        and new
        and old.name != new.name
        and not why_not(old, catalogue.target)
        and not why_not(new, catalogue.target)
    ):
        yield Notice(
            "cuda-held",
            f"pip's own wheels of {versions[0]} and {versions[1]} are built for {old.title} and {new.title}. That "
            f"change is left out here. To measure it too, give the versions as {versions[0]}+{old.name} and "
            f"{versions[1]}+{new.name}.",
        )


def _plan_for_dependencies(ends: Mapping[Candidate, Mapping[str, str]], supplier: Supplier) -> GpuPlan:
    """Where frameworks come with the package or with a lock. `ends` has the versions that each end resolves to."""
    plan, question, target = GpuPlan(), supplier.question, supplier.target
    found: dict[str, list[tuple[Candidate, Framework]]] = {}
    for end, versions in ends.items():
        for framework in frameworks_in(versions, supplier.recipes, supplier.uv.index.with_places(end.indexes), target):
            found.setdefault(framework.recipe.name, []).append((end, framework))

    problems = []
    for name, at_the_ends in found.items():
        runs = [version for end, item in at_the_ends if (version := _version_that_runs(end, item, question))]
        last = at_the_ends[-1][1]
        if not runs:
            problems.append(f"{last.distribution} {last.version} cannot run on this GPU: {_problem(*at_the_ends[-1])}.")
            if not is_pinned(last.distribution, at_the_ends[-1][0].pins or ()) and not _is_in_base(last):
                later = last.builds.next_that_runs(last.version)
                problems[-1] += f" A later one can: add --with {last.distribution}=={later}." if later else ""
        elif all(_is_in_base(item) for _, item in at_the_ends):
            plan.lines.append(f"GPU build of {name}: the base environment's {last.version}")
        elif all(pins_its_cuda(end) or item.version.local for end, item in at_the_ends):
            plan.lines.append(f"GPU build of {name}: as it is pinned")
        else:
            _choose(plan, supplier.catalogue(last.distribution, at_the_ends[-1][0].indexes), min(runs), max(runs))
    names = [*(module for item in question.workloads for module in item.imports), *(end.package for end in ends)]
    if problems and len(problems) == len(found) and not any(name.startswith(OTHER_GPU_LIBRARIES) for name in names):
        return GpuPlan(why_not_on_the_gpu=" ".join(problems))
    plan.lines += problems
    return plan


def _is_in_base(framework: Framework) -> bool:
    base = framework.builds.target.base_env
    return base is not None and base.has(framework.distribution, str(framework.version))


def _problem(end: Candidate, framework: Framework) -> str:
    """Why it cannot run on the GPU in the version that it has. Empty where it can, or nothing is known."""
    builds, version = framework.builds, framework.version
    if builds.is_for_the_cpu(version):
        return builds.why_none(version)
    if _is_in_base(framework):
        return ""
    if builds.recipe.has_an_index_for_each_build and (version.local or pins_its_cuda(end)):
        own = builds.default_of(version)
        problem = why_not(own, builds.target) if own else ""
        return f"its build for {own.title} {problem}" if own and problem else ""
    return "" if builds.offers(version) else builds.why_none(version)


def _version_that_runs(end: Candidate, framework: Framework, question: Question) -> Version | None:
    if not _problem(end, framework):
        return framework.version
    is_fixed = is_pinned(framework.distribution, [*(end.pins or ()), *question.requirements])
    if is_fixed or _is_in_base(framework) or framework.builds.is_for_the_cpu(framework.version):
        return None
    return framework.builds.newest_that_runs(framework.version)


def _choose(plan: GpuPlan, catalogue: Catalogue, low: Version, high: Version) -> None:
    lowest, highest = Version(low.public), Version(high.public)
    releases = [item for item in catalogue.releases if lowest <= Version(item.version.public) <= highest]
    releases = [item for item in releases if item.is_final or Version(item.version.public) in (lowest, highest)]
    placed = [item for item in with_builds(catalogue, releases, bridges=False) if item.gpu_build] if releases else []
    stretches = [(build, list(group)) for build, group in groupby(placed, lambda item: item.gpu_build) if build]
    names = tuple(dict.fromkeys(build.name for build, _ in stretches))
    if not names:
        return
    plan.preferred[catalogue.recipe.name] = names
    spans: dict[str, list[str]] = {}
    for build, group in stretches:
        spans.setdefault(build.title, []).extend(item.version.public for item in group)
    shown = [(title, " to ".join(dict.fromkeys((each[0], each[-1])))) for title, each in spans.items()]
    plan.lines.append(_line(catalogue.package, shown, catalogue.target))
    if len(shown) > 1:
        changes = listed([f"{title} for {each}" for title, each in shown])
        plan.notices.append(Notice("cuda-changes", f"The build of {catalogue.package} changes: {changes}."))


def way_out(question: Question) -> str:
    """Where the versions have no GPU build that can run."""
    return f"Choose other versions{'' if question.needs_gpu else ', or --device cpu for the CPU builds'}."
