"""Tasks as Slurm jobs. A whole block is one job, so both of its sides run on one node."""

import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from bisector import privacy
from bisector.errors import BisectorError, CannotMeasure
from bisector.measure.executors import run_one
from bisector.measure.gpu.visible import Variables
from bisector.measure.machine import describe_machine
from bisector.model.measurement import Machine
from bisector.model.question import Slurm

T = TypeVar("T")
TRIES = 4
"""A job that dies this often is not being pre-empted by chance."""
RESULT_POLL = 0.1
"""Seconds between looks at the jobs' folders."""
QUEUE_POLL = 2.0
"""Seconds between calls of `squeue`, which load a controller that all users share."""
WARNING_BEFORE_THE_END = 10
"""Seconds before a job's time limit at which Slurm signals it."""
CLIENT_TIMEOUT = 60
"""Seconds for `squeue` or `scancel`. A busy controller is slow, and a dead one never answers."""
LONGEST_CAUSE = 300
"""Characters of Slurm's or a job's output that go into a message."""
FILE_LAG = 4.0
"""How long after a job has left the queue its result may still appear on a network file system."""


def _on_node(task: Callable[[], object], folder: Path) -> None:
    # A job that is cancelled, pre-empted, suspended or out of time must leave no result: it would look slow.
    for number in (signal.SIGTERM, signal.SIGCONT, signal.SIGUSR2):
        signal.signal(number, lambda *_: os._exit(1))
    try:
        result = task()
    except BisectorError as error:
        result = error
    (folder / "draft").write_bytes(pickle.dumps((result, privacy.told())))  # the workload may have loaded secrets
    (folder / "draft").replace(folder / "result")


def _look_around(folders: Sequence[str], variables: Variables) -> Machine:
    for folder in folders:
        if not os.path.exists(folder):
            raise CannotMeasure(
                f"The compute nodes cannot see {folder}. Keep the workload and BISECTOR_CACHE_DIR on a shared "
                "file system."
            )
    return describe_machine(variables=variables)


@dataclass
class Job:
    name: str
    task: Callable[[], Any]
    folder: Path
    id: str
    tries: int = 1
    gone_since: float | None = None


class SlurmExecutor:
    shares_our_cores = False

    def __init__(self, options: Slurm, folder: Path, say: Callable[[str], None]) -> None:
        try:
            import submitit
        except ImportError:
            raise CannotMeasure(
                "--executor slurm needs submitit. Run `pipx inject bisector submitit`, or, if pip installed bisector, "
                "`pip install submitit` in the same environment."
            ) from None
        if not shutil.which("sbatch"):
            raise CannotMeasure("There is no sbatch on the PATH. Run this on a Slurm login node, or drop --executor.")
        self._submitit, self.options, self.folder, self._say = submitit, options, folder, say

    def machine(self, folders: Sequence[str], variables: Variables = ()) -> Machine:
        return run_one(self, "machine", partial(_look_around, folders, tuple(variables)))

    def _submit(self, name: str, task: Callable[[], Any], tries: int = 1) -> Job:
        folder, options = self.folder / f"{name}.{uuid.uuid4().hex[:8]}", self.options
        executor = self._submitit.SlurmExecutor(folder, max_num_timeout=0)
        optional = {name: getattr(options, name) for name in ("partition", "constraint", "account")}
        optional |= {"cpus_per_task": options.cpus, "gres": options.gpus and f"gpu:{options.gpus}"}
        executor.update_parameters(
            job_name="bisector",
            time=options.minutes,
            signal_delay_s=WARNING_BEFORE_THE_END,
            stderr_to_stdout=True,
            additional_parameters={"no-requeue": True},
            **{name: value for name, value in optional.items() if value},
        )
        try:
            job = executor.submit(_on_node, task, folder)
        except self._submitit.core.utils.FailedJobError as error:
            cause = " ".join(str(error).split())[:LONGEST_CAUSE]
            raise CannotMeasure(f"Slurm refused the job: {cause}. Check the --slurm options.") from None
        (folder / "id").write_text(job.job_id)
        return Job(name, task, folder, job.job_id, tries)

    def _left_over(self, name: str, task: Callable[[], Any], taken: Sequence[Job]) -> Job | None:
        """A job for this task from before an interruption; one that finished comes first."""
        ids = sorted(self.folder.glob(f"{name}.*/id"), key=lambda path: not path.with_name("result").exists())
        free = (path for path in ids if all(path.parent != job.folder for job in taken))
        return next((Job(name, task, path.parent, path.read_text(), tries=0) for path in free), None)

    def run(self, tasks: Sequence[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        jobs: list[Job] = []
        try:
            for name, task in tasks:
                jobs.append(self._left_over(name, task, jobs) or self._submit(name, task))
            asked = time.monotonic()
            while jobs:
                for job in [job for job in jobs if (job.folder / "result").exists()]:
                    result, secrets = pickle.loads((job.folder / "result").read_bytes())
                    privacy.keep_told(secrets)
                    jobs.remove(job)
                    (job.folder / "id").unlink()
                    if isinstance(result, BisectorError):
                        raise result
                    yield result
                if jobs and time.monotonic() - asked > QUEUE_POLL:
                    queued = _queued()
                    for position, job in enumerate(jobs):
                        jobs[position] = self._again_if_dead(job, queued)
                    asked = time.monotonic()
                if jobs:
                    time.sleep(RESULT_POLL)
        finally:
            if jobs:
                with contextlib.suppress(subprocess.SubprocessError):
                    _client("scancel", *(job.id for job in jobs))

    def _again_if_dead(self, job: Job, queued: set[str] | None) -> Job:
        """Without an accounting database `sacct` knows nothing, so a dead job is one that left no result."""
        if queued is None or job.id in queued or (job.folder / "result").exists():
            return job
        job.gone_since = job.gone_since or time.monotonic()
        if time.monotonic() - job.gone_since < FILE_LAG:
            return job
        if job.tries >= TRIES:
            raise CannotMeasure(self._why_jobs_die(job))
        self._say(f"Slurm job {job.id} ended without a result; submitting it again")
        (job.folder / "id").unlink()
        return self._submit(job.name, job.task, job.tries + 1)

    def _why_jobs_die(self, job: Job) -> str:
        logs = "".join(path.read_text(errors="replace") for path in job.folder.glob("*_log.out")).strip()
        if logs:
            last_words = logs.splitlines()[-1][:LONGEST_CAUSE]
            return f"A Slurm job died {TRIES} times, last with: {last_words}. Check its limits."
        return (
            f"Slurm jobs end without writing to {self.folder.parent.parent}: the compute nodes probably "
            "cannot see it. Set BISECTOR_CACHE_DIR to a folder on a shared file system."
        )

    def close(self) -> None:
        """Keep only what a resumed run could collect: the other files may hold `--env` values."""
        for folder in self.folder.glob("*"):
            if not (folder / "id").exists() or not (folder / "result").exists():
                shutil.rmtree(folder, ignore_errors=True)


def _queued() -> set[str] | None:
    """Our jobs that are waiting or running; None when the controller does not answer."""
    with contextlib.suppress(subprocess.SubprocessError):
        options = "--all", "--noheader", "--name=bisector", f"--user={os.getuid()}", "--format=%i"
        return set(_client("squeue", *options).split())
    return None


def _client(program: str, *words: str) -> str:
    """Without the user's default filters, such as SQUEUE_PARTITION: a job that they hid would pass for dead."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(f"{program.upper()}_")}
    return subprocess.check_output(
        [program, *words], env=variables, stderr=subprocess.DEVNULL, text=True, timeout=CLIENT_TIMEOUT
    )
