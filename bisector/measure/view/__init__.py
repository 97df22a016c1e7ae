"""The view: a measured process sees the user's files as they are, and its writes go to a layer of its own.

| Means | The user's files are safe because |
| --- | --- |
| overlay | The kernel sends every write to the layer |
| landlock | It works in a copy, and the kernel refuses writes elsewhere |
| copy | It works in a copy. That protects only what was copied. |
"""

import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from typing import TypeVar, get_args

from bisector.cache import digest, temporary_folder
from bisector.errors import CannotMeasure, InputError
from bisector.measure.view.layer import Layer, free_layer
from bisector.measure.view.view import Need, NoOfflineView, NoView, View, Views
from bisector.model.measurement import Means

__all__ = ["Need", "NoView", "View", "Views", "in_the_best_view"]
T = TypeVar("T")
VARIABLE = "BISECTOR_VIEW"
"""Names the first means to try."""


def _means_to_try(views: Views) -> list[Means]:
    every: tuple[Means, ...] = get_args(Means)
    first = os.environ.get(VARIABLE) or every[0]
    if first not in every:
        raise InputError(f"{VARIABLE} is {first}. Set it to one of {', '.join(every)}, or leave it out.")
    allowed = list(every[every.index(first) :])
    has_failed_the_workload = "overlay" in views.lessons.about("unusable")
    if views.mounted is not None:  # a container has nothing else of the user's
        return ["overlay", "copy"] if first == "overlay" and not has_failed_the_workload else ["copy"]
    if views.offline:
        return ["overlay"] if first == "overlay" and not has_failed_the_workload else []
    return ["landlock"] if has_failed_the_workload else allowed  # never a step down to where files are at risk


def _tries(views: Views) -> Iterator[tuple[Means, bool]]:
    """Each with whether its layer is in the cache. That may be on NFS, which cannot hold an overlay's."""
    for means in _means_to_try(views):
        yield means, True
        if means == "overlay":
            yield means, False


@contextlib.contextmanager
def in_the_best_view(views: Views, need: Need, start: Callable[[View], T]) -> Iterator[tuple[View, T]]:
    """`start` raises NoView if it cannot enter that one."""
    lessons = views.lessons
    for means, in_the_cache in _tries(views):
        name = digest(
            socket.gethostname(), means, in_the_cache, need.working, views.offline, bool(need.code and need.code.files)
        )
        if name in lessons.about("unusable"):
            continue
        with contextlib.ExitStack() as stack:
            if in_the_cache:
                kind = "overlays" if means == "overlay" else f"copies-{digest(need.working)}"
                layer = stack.enter_context(free_layer(views.folder / kind))
            else:
                layer = Layer(stack.enter_context(temporary_folder()) / "0")
                layer.folder.mkdir()
            view = View(views, need, means, layer)
            try:
                view.prepare()
                started = start(view)
            except NoView as why:
                lessons.add("unusable", name, value=str(why))
                continue
            yield view, started
            return
    if views.offline:
        raise NoOfflineView("A guessed setting is only tried with no network, and this machine cannot cut that off.")
    raise CannotMeasure(
        f"The workload does something that an overlay cannot ({lessons.about('unusable').get('overlay')}), and this "
        "machine has no Landlock to guard a copy with. Give --share for that folder if the workload may change the "
        f"real one, or set {VARIABLE}=copy, which protects only the working folder."
    )
