"""Find the release of a Python package that made your code slow. See docs/reference/api.md."""

from bisector.version import VERSION as __version__  # noqa: F401

TYPE_CHECKING = False  # as typing's, without importing it
if TYPE_CHECKING:
    from bisector.api import diagnose, gate, run
    from bisector.errors import BisectorError, CannotMeasure, InputError
    from bisector.model.evidence import Ratio
    from bisector.model.result import DiagnoseResult, Finding, GateResult, RunResult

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
    from bisector import api, errors
    from bisector.model import evidence, result

    return next(getattr(module, name) for module in (api, errors, evidence, result) if hasattr(module, name))
