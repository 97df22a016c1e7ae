"""The candidate's code is what ran."""

from collections.abc import Iterator

from bisector.inquiry.stages.moves import contents, loaded_moves, moves
from bisector.model.doubts import UpgradeUnused
from bisector.model.question import ENVIRONMENT
from bisector.model.record import CheckRecord
from bisector.model.result import Notice


def refusal(measured: CheckRecord) -> str:
    name, package = measured.check.workload.name, measured.record.start.package
    compared = _compared_modules(measured) if measured.ran else set()
    for witnessed in (outcome.witnessed for outcome in measured.ran):
        for module in sorted(compared.intersection(witnessed.strays)):
            return (
                f"In {name}, {module} was imported from {witnessed.strays[module]}, and not from the version under "
                "test. Take that folder off sys.path, or move the workload out of it."
            )
        if witnessed.uninstalled:
            removed = witnessed.uninstalled.removesuffix(".dist-info")
            return f"{name} removed {removed} from its environment. Take out its `pip install`, and use --with."
    if _never_loads_package(measured):
        if measured.check.workload.shell:
            return (
                f"{name} ran without ever loading {package} from the version under test. Check --package, and start "
                "its programs and `python` by their bare names."
            )
        if measured.check.workload.indirect:
            return (
                f"{name} ran without ever loading {package}. Check --package. If it starts a Python that is outside "
                "the environment under test, start sys.executable instead."
            )
        return f"{name} ran without ever loading {package}. Check --package, or import it."
    return ""


def _compared_modules(measured: CheckRecord) -> set[str]:
    """The package's own; and between whole environments, the main module of each package that differs."""
    record = measured.record
    found = {module for built in record.built.values() for module in built.environment.modules}
    ends = record.built_ends()
    if ends and not all(side.candidate.source.names_package for side in ends):
        moved = moves(*ends)
        differing = (item for side in ends for item in contents(side).values() if item.name in moved)
        found.update(*(item.main_modules for item in differing))
    return found


def _never_loads_package(measured: CheckRecord) -> bool:
    record = measured.record
    if record.start.package == ENVIRONMENT:
        return False
    if any(outcome.witnessed.child_loaded for outcome in measured.ran):
        return False
    if any(outcome.imported for outcome in measured.ran) and not measured.check.workload.only_imports:
        return False
    # A side that crashed may be the one that would have loaded it.
    in_broken_blocks = [block for block in measured.blocks if any(item.status != "ok" for item in block.outcomes)]
    broken = {id(outcome) for block in in_broken_blocks for outcome in block.outcomes}
    whole = [outcome for outcome in measured.ran if id(outcome) not in broken]
    names = {outcome.candidate for outcome in whole}
    ours = [record.side(name) for name in names if record.candidates[name].source.installs_package]
    children_unseen = any(outcome.witnessed.child_loaded is None for outcome in whole)
    if measured.check.workload.indirect and (children_unseen or any(side.environment.has_programs for side in ours)):
        return False
    installed = (item for side in ours for item in side.environment.installed)
    own_names = {record.start.package, *(side.candidate.distribution for side in ours)}
    own_paths = {path for item in installed if item.name in own_names for path in item.paths}
    return bool(ours) and all(own_paths.isdisjoint(outcome.loaded) for outcome in measured.ran)


def notices(measured: CheckRecord) -> Iterator[Notice]:
    name, package = measured.check.workload.name, measured.record.start.package
    if copy := next(filter(None, (outcome.witnessed.passed_over for outcome in measured.ran)), None):
        yield Notice(
            "shadowed",
            f"{name} would have imported {package} from {copy}. It was given the version under test instead.",
        )
    ends = measured.record.built_ends()
    own = {side.candidate.code.name for side in ends or () if side.candidate.code}
    if ends and moves(*ends).keys() - own and not loaded_moves(measured, *ends).keys() - own:
        yield UpgradeUnused(f"{name} imported none of the packages that differ between the two sides").notice
