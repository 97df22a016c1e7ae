"""Which other packages the user's two versions could belong to."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from packaging.version import Version

from bisector.environments.interpreter import minor_of
from bisector.environments.recipes import Recipes
from bisector.model.candidate import Candidate, Installed
from bisector.model.question import Question
from bisector.packages.index.files import by_version
from bisector.packages.index.listing import Index
from bisector.packages.wheels import best_file
from bisector.versions.package.choice import EVERYWHERE

SAME_TIME = timedelta(days=3 * 365)
"""Nearly every old package once had a 1.3. One that could be meant came out within this of the bad one."""


def other_packages(
    used: Sequence[Installed],
    versions: Collection[Version],
    bad: Candidate,
    question: Question,
    index: Index,
    recipes: Recipes,
) -> tuple[str, ...]:
    """`used` are the packages that the workload loaded, and `versions` the ends that were given by number."""
    imports = {module for workload in question.workloads for module in workload.imports}
    companions = {companion.name for companion in recipes[bad.package].companion}
    found = []
    for item in (item for item in used if item.name not in companions):
        is_imported = not imports.isdisjoint(path.partition(".")[0] for path in item.paths)
        if not versions:  # `latest` or a day, which every package has
            could_be_meant = is_imported and item.name != EVERYWHERE and not question.package
        else:
            could_be_meant = (is_imported or _is_near(item, versions)) and _has_them(item.name, versions, bad, index)
        if could_be_meant:
            found.append(item.name)
    return tuple(dict.fromkeys(found))


def _is_near(item: Installed, versions: Collection[Version]) -> bool:
    """This spares listing every dependency."""
    major = item.version.partition(".")[0]
    return major.isdigit() and any(abs(int(major) - version.major) <= 1 for version in versions)


def _has_them(package: str, versions: Collection[Version], bad: Candidate, index: Index) -> bool:
    releases = by_version(index.files(package))
    if not all(best_file(releases.get(version, ()), minor_of(bad.python)) for version in versions):
        return False
    uploaded = releases[max(versions)][0].uploaded
    if not (uploaded and bad.date):
        return True
    return abs(datetime.fromisoformat(uploaded) - datetime.fromisoformat(bad.date)) < SAME_TIME
