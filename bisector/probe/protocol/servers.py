"""The messages about a server and its client. Each of the two has a probe of its own."""

from typing import NamedTuple, Type


class Serving(NamedTuple):
    """The reply to `Serve`."""


class Serve(NamedTuple):
    """The supervisor lets the server run between commands, or stops it again."""

    is_on: bool

    def reply(self) -> Type[Serving]:
        return Serving
