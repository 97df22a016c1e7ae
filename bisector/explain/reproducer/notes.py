"""What one side's recording holds, and which calls grew between two."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from bisector.probe.protocol.recording import (
    Array,
    Body,
    Call,
    Callback,
    Group,
    Object,
    Returned,
    Spent,
    Table,
    Text,
    Unknown,
    Value,
    Versioned,
)

LEAST_GROWTH = 1.03
"""A call's own factor. Less is the noise between two processes."""
LEAST_SHARE = 0.2
"""Of the growth of the call that grew most. A script for a smaller one would show some other slowdown."""


@dataclass
class Cost:
    times: int = 0
    seconds: float = 0.0
    """With a repeated call's first run taken to be like the later ones, since it may have compiled."""
    memory: int = 0

    @property
    def each(self) -> float:
        return self.seconds / self.times if self.times else 0.0

    def add(self, times: int, seconds: float, memory: int) -> None:
        self.times, self.seconds, self.memory = self.times + times, self.seconds + seconds, self.memory + memory


class Notes:
    def __init__(self, messages: Iterable[object]) -> None:
        self.calls: dict[str, Call] = {}
        """In the order in which they were first made."""
        self.bodies: dict[str, Body] = {}
        self.changing: set[str] = set()
        self.versioned: set[str] = set()
        self.sizes: set[int] = set()
        """Every length that any array or table had."""
        self.labels: set[str] = set()
        self.spent: dict[str, Cost] = {}
        last: dict[tuple[str, int], Spent] = {}
        for message in messages:
            match message:
                case Call():
                    self.calls[message.number] = message
                    self._look_into(operands_of(message))
                case Body():
                    self.bodies[message.function] = message
                case Returned():
                    self.sizes.update(message.sizes)
                    self.changing.update([message.call] if message.changed else [])
                case Versioned():
                    self.versioned.add(message.module)
                case Spent():
                    last[message.call, message.process] = message
        for one in last.values():
            seconds = (one.seconds - one.first_seconds) * one.times / (one.times - 1) if one.times > 1 else one.seconds
            self.spent.setdefault(one.call, Cost()).add(one.times, seconds, one.memory)

    def _look_into(self, values: Iterable[Value]) -> None:
        for like in (value.like for value in with_their_parts(values) if isinstance(value, Object)):
            if isinstance(like, Array):
                self.sizes.update(like.shape)
            elif isinstance(like, Table):
                self.sizes.update((like.rows, len(like.columns)))
                labels = with_their_parts(label for label, _ in (*like.columns, *like.levels))
                self.labels.update(label.text for label in labels if isinstance(label, Text))

    @cached_property
    def from_other_data(self) -> set[str]:
        """The calls that a script can make again, and that take data. One that takes none may have no seed."""
        can_be_made, takes_data = set[str](), set[str]()
        for number, call in self.calls.items():
            values = list(with_their_parts(operands_of(call)))
            objects = [value for value in values if isinstance(value, Object)]
            if any(
                isinstance(one.like, Array | Table) or (one.made and one.made.call in takes_data) for one in objects
            ):
                takes_data.add(number)
            lacks_a_value = any(
                isinstance(value, Unknown) or (isinstance(value, Callback) and value.function not in self.bodies)
                for value in values
            )
            has_its_objects = all(one.made.call in can_be_made for one in objects if one.made and one.like is None)
            if call.operation != "parameter" and has_its_objects and not lacks_a_value:
                can_be_made.add(number)
        return can_be_made & takes_data

    def cost(self, number: str) -> Cost:
        return self.spent.get(number, Cost())

    def by_site(self) -> dict[str, Cost]:
        found = defaultdict[str, Cost](Cost)
        for number, cost in self.spent.items():
            found[self.calls[number].site].add(cost.times, cost.seconds, cost.memory)
        return found


def operands_of(call: Call) -> list[Value]:
    return [*call.operands, *(value for _, value in call.keywords)]


def with_their_parts(values: Iterable[Value]) -> Iterator[Value]:
    for value in values:
        yield value
        if isinstance(value, Group):
            yield from with_their_parts(value.items)


@dataclass(frozen=True)
class Grown:
    call: Call
    """Of the slow side. It cost most among those at its site."""
    seconds: float
    times: int


def grown_calls(old: Notes, new: Notes, in_memory: bool, repeats: bool) -> list[Grown]:
    """The largest growth first. Each call is compared for one run, since a time-out may have cut a side short."""
    before, growth = old.by_site(), dict[str, float]()
    for site, cost in new.by_site().items():
        was = before.get(site)
        if was and in_memory:
            growth[site] = cost.memory - was.memory
        elif was and cost.each > LEAST_GROWTH * was.each and (cost.times > 1 or not repeats):
            growth[site] = (cost.each - was.each) * cost.times
    least = LEAST_SHARE * max(growth.values(), default=0.0)
    found = []
    for site in sorted((site for site in growth if growth[site] > max(least, 0)), key=lambda site: -growth[site]):
        numbers = (number for number in new.spent if new.calls[number].site == site)
        number = max(numbers, key=lambda one: (new.cost(one).memory, new.cost(one).seconds))
        found.append(Grown(new.calls[number], new.cost(number).each, new.cost(number).times))
    return found
