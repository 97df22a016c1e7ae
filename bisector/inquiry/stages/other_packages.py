"""The user's two versions may be those of another package than the one that was chosen."""

from bisector.inquiry.wants import ListOtherPackages
from bisector.model.record import Record

OF_PYTEST = {"pytest", "pytest-benchmark", "pluggy", "pygments", "iniconfig", "packaging", "py", "py-cpuinfo", "tomli"}
"""They are loaded to run a suite, and are not what it is about."""


def want(record: Record) -> ListOtherPackages | None:
    """It is not asked where the user named the package, and a slowdown was found in it."""
    ends = record.built_ends()
    if record.other_packages is not None or ends is None:
        return None
    if not all(side.candidate.source.published and side.candidate.source.installs_package for side in ends):
        return None
    checks = record.of_each_check()
    verdicts = (measured.verdict(record.first_stage) for measured in checks)
    if record.question.package and any(verdict and verdict.answer == "regression" for verdict in verdicts):
        return None
    loaded = {path for measured in checks for outcome in measured.ran for path in outcome.loaded}
    own_names = {record.start.package, *(side.candidate.distribution for side in ends)}
    if any(measured.check.workload.suite for measured in checks):
        own_names |= OF_PYTEST
    installed = (item for side in ends for item in side.environment.installed)
    used = [item for item in installed if item.name not in own_names and not item.build and loaded & set(item.paths)]
    return ListOtherPackages(tuple(dict.fromkeys(used)), ends[1].candidate) if used else None
