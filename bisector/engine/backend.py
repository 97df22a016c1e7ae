"""Chooses the transport, the executor and the builder. Nothing else knows which they are."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bisector.engine.listener import Listener
from bisector.errors import CannotMeasure
from bisector.measure import gpu
from bisector.measure.executor import Executor, LocalExecutor
from bisector.measure.session import Setting
from bisector.measure.transport import ProcessTransport, Transport
from bisector.model.measurement import Machine
from bisector.model.question import Question
from bisector.privacy import keep_secret
from bisector.provision.activity import Activity
from bisector.provision.builder import Builder, Needs, Workshop
from bisector.provision.cache import Cache, digest
from bisector.provision.index import Index
from bisector.provision.recipes import Recipes
from bisector.provision.venvs import VenvBuilder

DEFAULT_IMAGE = "debian:12-slim"


def _transport(question: Question) -> Transport:
    """`--env NAME` passes our own value on."""
    pairs = (text.partition("=") for text in question.env)
    variables = tuple((name, value if equals else os.environ.get(name, "")) for name, equals, value in pairs)
    keep_secret([*question.env, *question.requirements, question.repo or ""], variables)
    if question.backend == "venv":
        return ProcessTransport(variables)
    from bisector.measure.docker import DockerTransport, remove_abandoned

    remove_abandoned()
    return DockerTransport(variables, question.mounts, question.container_memory)


def _executor(question: Question, cache: Cache, folder: Path, say: Callable[[str], None]) -> Executor:
    if question.executor == "local":
        return LocalExecutor()
    from bisector.measure.slurm import SlurmExecutor

    return SlurmExecutor(question.slurm, cache.root / "notes" / f"jobs-{digest(str(folder.resolve()))}", say)


@contextlib.contextmanager
def open_workshop(
    question: Question, folder: Path, listener: Listener, say: Callable[[str], None]
) -> Iterator[tuple[Workshop, Executor]]:
    """For the CPU, until `for_machine` has had its say."""
    activity = Activity(say)
    listener.watch(activity)
    recipes, setting = Recipes(question.recipes), Setting(_transport(question), question.timeout)
    with (
        contextlib.closing(Cache(activity.check)) as cache,
        contextlib.closing(_executor(question, cache, folder, say)) as executor,
    ):
        try:
            index = Index(question.sources, cache)
            yield Workshop(question, "cpu", cache, index, recipes, activity, setting), executor
        finally:
            activity.stopped.set()


def look_at_machine(shop: Workshop, executor: Executor) -> Machine:
    workloads = [check.workload for check in shop.question.checks]
    return executor.machine(
        [str(shop.cache.root), *(path for w in workloads for path in (w.cwd, os.path.dirname(w.path)))]
    )


def for_machine(shop: Workshop, machine: Machine, device: str) -> Workshop:
    """With the device settled, and the base image looked into."""
    question = shop.question
    if device == "gpu" and machine.gpu is None:
        why = gpu.why_none() if question.executor == "local" else "the compute node has none; ask with --slurm-gpus 1"
        raise CannotMeasure(f"There is no GPU to measure on: {why}. Use --device cpu, or see `bisector doctor`.")
    device = "gpu" if machine.gpu and device != "cpu" else "cpu"
    shop = replace(shop, device=device, setting=replace(shop.setting, device=device))
    if question.backend == "venv" or question.image:
        return shop
    from bisector.provision.images import base_of

    glibc = base_of(shop, question.base_image).glibc if question.base_image else None
    return replace(shop, default_image=DEFAULT_IMAGE, glibc=glibc)


def builder_for(shop: Workshop, needs: Needs) -> Builder:
    if shop.question.backend == "venv":
        return VenvBuilder(shop, needs)
    from bisector.provision.images import ImageBuilder, base_of

    return ImageBuilder(shop) if shop.question.image else VenvBuilder(shop, needs, partial(base_of, shop))
