"""Where tasks run: the protocol, and its form for this machine."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from bisector.measure.gpu.visible import Variables
from bisector.measure.machine import describe_machine
from bisector.model.measurement import Machine

T = TypeVar("T")


class Executor(Protocol):
    shares_our_cores: bool
    """If so, nothing may be built while a task runs."""

    def machine(self, folders: Sequence[str], variables: Variables = ()) -> Machine:
        """The machine that tasks will run on, which must see these folders. `--env` may choose its cards."""

    def run(self, tasks: Sequence[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        """Results as they come. Tasks of one name stand in for each other, also across a resume."""

    def close(self) -> None: ...


class LocalExecutor:
    shares_our_cores = True

    def machine(self, folders: Sequence[str], variables: Variables = ()) -> Machine:
        return describe_machine(variables=variables)

    def run(self, tasks: Sequence[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        return (task() for _, task in tasks)

    def close(self) -> None:
        """Nothing outlives a task here."""


def run_one(executor: Executor, name: str, task: Callable[[], T]) -> T:
    [result] = executor.run([(name, task)])
    return result
