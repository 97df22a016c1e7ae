"""A slowdown that a team has accepted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Known:
    workload: str
    """As the gate names it."""
    factor: float
    reason: str
    package: str = ""
    version: str = ""
    """The release that brought it. Both are empty for a slowdown in the user's own code."""
    is_new: bool | None = None
    """Whether the baseline's pyproject.toml lacks it. None where the baseline is no commit."""
