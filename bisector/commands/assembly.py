"""Puts the parts together for one question, gives each the values that it needs, and takes them down again."""

import contextlib
import errno
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache
from bisector.commands.listener import Listener
from bisector.engine import backend
from bisector.engine.building import Builds
from bisector.engine.listing import Lister
from bisector.engine.package import choose_package, find_needs
from bisector.engine.scheduler import Scheduler
from bisector.errors import CannotMeasure
from bisector.index.listing import Index
from bisector.index.prefetch import Downloads
from bisector.journal import Journal
from bisector.journal.folder import RunFolder
from bisector.journal.lines import Line
from bisector.measure.executor import Executor
from bisector.measure.session import Setting
from bisector.model.events import Started
from bisector.model.measurement import Machine
from bisector.model.question import Question
from bisector.privacy import keep_secret
from bisector.provision.recipes import Recipes
from bisector.provision.target import Needs
from bisector.provision.uv import Uv
from bisector.report.text import event_line, stamped
from bisector.sources import Suppliers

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
    needs: Needs
    lister: Lister
    builds: Builds
    executor: Executor
    setting: Setting
    cache: Cache
    activity: Activity

    def scheduler(self, journal: Journal, folder: RunFolder, listener: Listener) -> Scheduler:
        def show(line: Line) -> None:
            if text := event_line(journal.published, line.age, line.event):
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
    earlier: Started | None = None,
    dry: bool = False,
) -> Iterator[Assembly]:
    """`began` is when the run's age was zero. A resumed run keeps the package and the device of its `earlier` start.

    A `dry` run may ask about a GPU that is not here.
    """
    addresses = [*question.indexes.addresses, *question.env, *question.requirements, question.repo or ""]
    keep_secret(addresses, backend.workload_variables(question))
    activity = Activity(lambda text: listener.say(stamped(time.monotonic() - began, text)))
    listener.watch(activity)
    recipes = Recipes(question.recipes)
    transport = backend.transport_for(question)
    with (
        machine_faults(),
        contextlib.closing(Cache(check=activity.check)) as cache,
        contextlib.closing(backend.executor_for(question, folder, cache, activity)) as executor,
    ):
        try:
            machine = backend.machine_of(executor, question, cache)
            wanted = earlier.device if earlier else question.device
            device: backend.Device = "gpu" if dry and wanted == "gpu" else backend.device_on(machine, wanted, executor)
            setting = Setting(transport, question.timeout, device)

            index = Index(question.indexes, cache)
            downloads = Downloads(index.http, cache, activity)
            uv = Uv(index, cache, activity)
            suppliers = Suppliers(
                question, backend.target_for(question, device, cache, activity), recipes, downloads, uv
            )
            package = earlier.package if earlier else choose_package(question, suppliers, recipes, index)
            needs = find_needs(question, package, suppliers, recipes, index)

            lister = Lister(question, package, suppliers, index)
            builds = Builds(suppliers, backend.venv_builder(question, setting, needs, recipes, uv), downloads, activity)
            yield Assembly(machine, device, needs, lister, builds, executor, setting, cache, activity)
        except Exception:
            cache.verify()  # if it was deleted under us, that is the cause of whatever went wrong
            raise
        finally:
            activity.stop()
