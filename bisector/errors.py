"""What ends a run. Each message names the cause and the next step."""


class BisectorError(Exception):
    """The base of every error that bisector raises on purpose."""

    exit_code = 70


class InputError(BisectorError):
    """Wrong usage or input."""

    exit_code = 2


class CannotMeasure(BisectorError):
    """An endpoint does not run, or the index, the GPU, the engine or the disk is not there."""

    exit_code = 4


class Unusable(Exception):
    """One candidate cannot be built. The engine records the reason and steps around it."""

    def __init__(self, reason: str, output: str = "", missing: str = "") -> None:
        super().__init__(reason)
        self.missing = missing
        """The module that one of its packages could not import, if that is why."""
        self.output = output or reason
        """All that the build tool printed."""
