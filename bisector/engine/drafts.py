"""Records both sides of a step, and has scripts drafted from that. The recordings themselves are never kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bisector.cache import digest
from bisector.explain.reproducer import drafts_of_an_import, drafts_of_calls
from bisector.explain.reproducer.notes import Notes
from bisector.explain.reproducer.private import Vocabulary
from bisector.inquiry.wants import DraftScripts
from bisector.measure.executors import Executor, run_one
from bisector.measure.recording import RecordingTask
from bisector.measure.session import Setting, Subject
from bisector.model.candidate import Installed, Side
from bisector.model.events import Drafted
from bisector.packages.installed.contents import files_of
from bisector.probe.protocol import Recording


def drafted(
    want: DraftScripts, key: tuple[int, tuple[str, str]], sides: tuple[Side, Side], setting: Setting, executor: Executor
) -> Drafted:
    slow = sides[1].environment
    packages = slow.with_what_they_require(want.packages)
    if want.kind == "import":
        drafts = drafts_of_an_import(sorted(slow.modules_of(want.packages[:1]) & set(slow.modules)))
        return Drafted(*key, tuple(drafts.scripts), (), round(want.seconds))
    own = [item for item in slow.installed if item.name in {*slow.own_projects, *slow.unpublished} - set(want.packages)]
    recording = Recording(
        packages=sorted({module.partition(".")[0] for module in slow.modules_of([item.name for item in packages])}),
        callers=[*want.callers, *(path for item in own for path in item.paths)],
        of_memory=want.kind == "memory",
    )
    setting, recorded = replace(setting, timeout=min(setting.timeout, want.timeout)), []
    for side in sides:
        task = RecordingTask(Subject(side.candidate.id, side.environment), want.check, setting, recording)
        recorded.append(run_one(executor, digest("recording", key, side.candidate.id), task))
    old, new = (Notes(one.notes) for one in recorded)
    drafts = drafts_of_calls(old, new, want.kind, bool(want.check.plan.job), Vocabulary(_files(sides[1], packages)))
    if not drafts.scripts and (failure := recorded[1].failure or recorded[0].failure):
        drafts.refused.append(f"the run in which calls were noted ended early: {failure}")
    return Drafted(*key, tuple(drafts.scripts), tuple(drafts.refused), round(want.seconds), processes=len(sides))


def _files(side: Side, packages: Sequence[Installed]) -> Iterator[Path]:
    """Less their tests. A ready-made image's are out of reach."""
    made = side.environment
    for name in (name for item in packages if made.site for name in files_of(made, item.name)):
        if {"tests", "test", "testing", "datasets"}.isdisjoint(name.split("/")):
            yield Path(made.site, name)
