"""Chooses how processes are started, where tasks run, and on which device. Nothing else knows which it is.

Docker's and Slurm's modules are imported late: they take a while to load, and most runs need neither.
"""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.environments.existing.environment import read_base
from bisector.environments.existing.location import place_of_environment
from bisector.environments.recipes import Recipes
from bisector.environments.target import Needs, Target
from bisector.environments.venv.building import VenvBuilder
from bisector.environments.venv.import_check import ImportCheck
from bisector.errors import CannotMeasure
from bisector.measure.executors import Executor, LocalExecutor
from bisector.measure.gpu import visible
from bisector.measure.session import Setting
from bisector.measure.transports import ProcessTransport, Transport, clean_variables
from bisector.measure.view import Views
from bisector.model.measurement import Machine
from bisector.model.question import Question
from bisector.packages.uv import Uv

DEFAULT_IMAGE = "debian:12-slim"
DEFAULT_GPU_IMAGE = "buildpack-deps:bookworm"
"""The same Debian with a C compiler, which Triton and `torch.compile` run while the workload does."""
Device = Literal["cpu", "gpu"]


def workload_variables(question: Question) -> tuple[tuple[str, str], ...]:
    """From `--env`. A name alone passes our own value on."""
    parts = (text.partition("=") for text in question.env)
    return tuple((name, value if equals else os.environ.get(name, "")) for name, equals, value in parts)


def transport_for(question: Question) -> Transport:
    if question.backend == "venv":
        return ProcessTransport(workload_variables(question))
    from bisector.measure.transports.docker import DockerTransport, remove_abandoned

    remove_abandoned()
    return DockerTransport(workload_variables(question), question.mounts, question.container_memory)


def views_for(question: Question, scratch: Path) -> Views:
    mounts = (text.rsplit(":", 2) for text in question.mounts)
    mounted = tuple(os.path.realpath(source) for source, _, mode in mounts if mode == "rw")
    return Views(scratch, question.shared, None if question.backend == "venv" else mounted)


def executor_for(question: Question, run_folder: Path, cache: Cache, activity: Activity) -> Executor:
    if question.executor == "local":
        return LocalExecutor()
    from bisector.measure.executors.slurm import SlurmExecutor

    # A job's result is a pickle of our own classes, which only the very same code can be sure to read.
    code = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    jobs_folder = cache.own("notes") / f"jobs-{digest(str(run_folder.resolve()), code)}"
    return SlurmExecutor(question.slurm, jobs_folder, activity.announce)


def machine_of(executor: Executor, question: Question, cache: Cache) -> Machine:
    folders = [folder for workload in question.workloads for folder in (workload.cwd, os.path.dirname(workload.path))]
    if question.base_env:
        folders.append(os.path.dirname(question.base_env))
    folders += [os.path.dirname(place) for place in map(place_of_environment, question.ends) if place]
    return executor.machine([str(cache.root), *folders], workload_variables(question))


def device_on(machine: Machine, wanted: str, executor: Executor, question: Question) -> Device:
    if wanted == "gpu" and machine.gpu is None:
        why = visible.why_none() if executor.shares_our_cores else "the compute node has none; ask with --slurm-gpus 1"
        instead = "Choose another --metric" if question.needs_gpu else "Use --device cpu"
        raise CannotMeasure(f"There is no GPU to measure on: {why}. {instead}, or see `bisector doctor`.")
    return "gpu" if machine.gpu and wanted != "cpu" else "cpu"


def target_for(question: Question, device: Device, machine: Machine, cache: Cache, activity: Activity) -> Target:
    target = Target(
        device,
        question.python,
        requires_python=tuple(workload.requires_python for workload in question.workloads),
        cards=machine.cards if device == "gpu" else (),
        library_path=(clean_variables() | dict(workload_variables(question))).get("LD_LIBRARY_PATH", ""),
    )
    if question.base_env:
        base = read_base(question.base_env)
        only_its_python = (*target.requires_python, f"=={base.python.minor}.*")
        return replace(target, python=base.python.minor, requires_python=only_its_python, base_env=base)
    if question.backend == "venv" or question.image:
        return target
    from bisector.environments.images import base_image

    glibc = base_image(question.base_image, cache, activity).glibc if question.base_image else None
    default_image = DEFAULT_GPU_IMAGE if device == "gpu" else DEFAULT_IMAGE
    return replace(target, base_image=question.base_image, default_image=default_image, glibc=glibc)


def venv_builder(
    question: Question, setting: Setting, target: Target, needs: Needs, recipes: Recipes, uv: Uv
) -> VenvBuilder:
    imports_elsewhere = setting.device == "gpu" and question.executor != "local"
    a_failure_is_sought = any(check.metric.counts_failures for check in question.checks)  # it may be in the import
    check_import = None if imports_elsewhere or a_failure_is_sought else ImportCheck(setting, uv.activity)
    if question.backend == "venv":
        return VenvBuilder(uv, recipes, target, needs, check_import)
    from bisector.environments.images import base_image

    look_into = partial(base_image, cache=uv.cache, activity=uv.activity)
    return VenvBuilder(uv, recipes, target, needs, check_import, look_into)
