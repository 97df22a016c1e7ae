"""The messages about a server and its client. Each of the two has a probe of its own."""

from typing import NamedTuple, Type


class Serving(NamedTuple):
    """What the server has done since the last `Serve`, in seconds."""

    ran: float
    queued: float
    """Its busiest thread, on a core and waiting for one."""
    others: float
    """All its other threads, on a core."""


class Serve(NamedTuple):
    """The supervisor lets the server run between commands, or stops it again."""

    is_on: bool

    def reply(self) -> Type[Serving]:
        return Serving
