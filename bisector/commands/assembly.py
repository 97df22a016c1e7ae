"""Puts the parts together for one question, gives each the values that it needs, and takes them down again."""

import contextlib
import errno
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache
from bisector.commands.listener import Listener
from bisector.engine import backend
from bisector.engine.building import Builds
from bisector.engine.gpu_plan import GpuPlan, plan_gpu_builds, way_out
from bisector.engine.listing import Lister
from bisector.engine.package import choose_package, find_needs
from bisector.engine.scheduler import Scheduler
from bisector.environments.recipes import Recipes
from bisector.environments.target import Needs
from bisector.errors import CannotMeasure
from bisector.inquiry import COMMANDS
from bisector.inquiry.conclusion.log import log_entry
from bisector.journal import Journal
from bisector.journal.folder import RunFolder
from bisector.journal.lines import Line
from bisector.measure.executors import Executor
from bisector.measure.session import Setting
from bisector.model.measurement import Machine
from bisector.model.question import Question
from bisector.model.record import Record
from bisector.model.result import Notice
from bisector.packages.index.listing import Index
from bisector.packages.index.prefetch import Downloads
from bisector.packages.uv import Uv
from bisector.privacy import keep_secret
from bisector.privacy.recognising import secret_arguments
from bisector.report.log.lines import event_line, stamped
from bisector.versions.sources import Suppliers
from bisector.versions.sources.supplier import Axis
from bisector.workload.secrets import keep_secrets_of

DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NOT_ALLOWED = (errno.EACCES, errno.EROFS, errno.EPERM, errno.ENOTDIR)


@contextlib.contextmanager
def machine_faults() -> Iterator[None]:
    """Turns the errors that are the machine's, and not ours, into messages."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        if error.errno in DISK_IS_FULL:
            raise CannotMeasure(
                f"The disk is full{where}. Free some, for instance with `bisector cache prune --max-size 0`, then "
                "`bisector resume` the run."
            ) from None
        if error.errno in NOT_ALLOWED:
            raise CannotMeasure(f"{error.strerror}{where}. Check --out and BISECTOR_CACHE_DIR.") from None
        raise


@dataclass(frozen=True)
class Assembly:
    """Only the commands see this. They need no more than it takes to show a preview and to start the scheduler."""

    machine: Machine
    device: backend.Device
    first_axis: Axis
    """Empty in a resumed run, which has it on record."""
    gpu_plan: GpuPlan
    needs: Needs
    lister: Lister
    builds: Builds
    executor: Executor
    setting: Setting
    cache: Cache
    activity: Activity

    def scheduler(self, journal: Journal, folder: RunFolder, listener: Listener) -> Scheduler:
        def show(line: Line) -> None:
            if text := event_line(journal.published, log_entry(journal.published, line.age, line.event)):
                listener.say(text)
                folder.add_to_log(text)

        return Scheduler(
            journal=journal,
            folder=folder,
            lister=self.lister,
            builds=self.builds,
            executor=self.executor,
            setting=self.setting,
            cache=self.cache,
            activity=self.activity,
            on_line=show,
            on_progress=listener.searching,
        )


@contextlib.contextmanager
def assembled(
    question: Question,
    folder: Path,
    listener: Listener,
    began: float,
    earlier: Record | None = None,
    dry: bool = False,
) -> Iterator[Assembly]:
    """`began` is when the run's age was zero. A resumed run keeps the package and the device of its `earlier` record.

    A `dry` run may ask about a GPU that is not here.
    """
    addresses = [*question.indexes.addresses, *question.env, *question.requirements, question.repo or ""]
    addresses.append(question.source_repo or "")
    arguments = [argument for workload in question.workloads for argument in workload.args]
    keep_secret([*addresses, *arguments], [*backend.workload_variables(question), *secret_arguments(arguments)])
    for workload in question.workloads:
        keep_secrets_of(workload)
    activity = Activity(lambda text: listener.say(stamped(time.monotonic() - began, text)))
    listener.watch(activity)
    recipes = Recipes(question.recipes)
    transport = backend.transport_for(question)
    with (
        machine_faults(),
        contextlib.closing(Cache(check=activity.check)) as cache,
        contextlib.closing(backend.executor_for(question, folder, cache, activity)) as executor,
        cache.scratch() as scratch,
    ):
        try:
            machine = backend.machine_of(executor, question, cache)
            wanted = earlier.start.device if earlier else question.device
            device: backend.Device = (
                "gpu" if dry and wanted == "gpu" else backend.device_on(machine, wanted, executor, question)
            )
            setting = Setting(transport, backend.views_for(question, scratch), question.timeout, device)
            uv = Uv(Index(question.indexes, cache), cache, activity)
            parts = _assemble(question, machine, executor, setting, recipes, uv, earlier)
            if why := parts.gpu_plan.why_not_on_the_gpu:
                if wanted == "gpu":
                    raise CannotMeasure(f"{why} {way_out(question)}")
                parts = _assemble(question, machine, executor, replace(setting, device="cpu"), recipes, uv, earlier)
                message = f"{why} So the CPU builds are measured, on the CPU."
                parts = replace(parts, gpu_plan=GpuPlan([message], [Notice("cpu-builds", message)]))
            yield parts
        except Exception:
            cache.verify()  # if it was deleted under us, that is the cause of whatever went wrong
            raise
        finally:
            activity.stop()


def _assemble(
    question: Question,
    machine: Machine,
    executor: Executor,
    setting: Setting,
    recipes: Recipes,
    uv: Uv,
    earlier: Record | None,
) -> Assembly:
    """For the setting's device."""
    index, cache, activity = uv.index, uv.cache, uv.activity
    device: backend.Device = "gpu" if setting.device == "gpu" else "cpu"
    downloads = Downloads(index.http, cache, activity)
    target = backend.target_for(question, device, machine, cache, activity)
    listed = earlier.ends() if earlier and earlier.first_stage in earlier.listings else ()
    suppliers = Suppliers(question, target, recipes, downloads, uv, listed)
    with activity.doing("looking up the versions"):
        package = earlier.start.package if earlier else choose_package(question, suppliers, recipes, index)
    needs = find_needs(question, package, suppliers, recipes, index)
    lister = Lister(question, package, suppliers, index)

    def builds_with(preferred: Mapping[str, tuple[str, ...]]) -> Builds:
        venvs = backend.venv_builder(question, setting, replace(target, preferred_builds=preferred), needs, recipes, uv)
        return Builds(suppliers, venvs, downloads, activity)

    if earlier:
        axis, plan = Axis(), GpuPlan(preferred=earlier.start.preferred_builds)
    else:
        with activity.doing("listing the candidates"):
            axis = lister.axis(COMMANDS[question.command].first_want)
        plan = plan_gpu_builds(axis.candidates, suppliers.of_axis(), builds_with({})) if device == "gpu" else GpuPlan()
    builds = builds_with(plan.preferred)
    return Assembly(machine, device, axis, plan, needs, lister, builds, executor, setting, cache, activity)
