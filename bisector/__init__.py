"""Find the release of a Python package that made your code slow. See docs/api.md."""

from bisector.version import VERSION as __version__  # noqa: F401

TYPE_CHECKING = False  # as typing's, without importing it
if TYPE_CHECKING:
    from bisector.api import (
        BisectorError,
        CannotMeasure,
        DiagnoseResult,
        Finding,
        GateResult,
        InputError,
        Ratio,
        RunResult,
        diagnose,
        gate,
        run,
    )

__all__ = [
    "BisectorError",
    "CannotMeasure",
    "DiagnoseResult",
    "Finding",
    "GateResult",
    "InputError",
    "Ratio",
    "RunResult",
    "diagnose",
    "gate",
    "run",
]


def __getattr__(name: str) -> object:
    """Late, so that `bisector --help` answers at once."""
    if name not in __all__:
        raise AttributeError(name)
    from bisector import api

    return getattr(api, name)
