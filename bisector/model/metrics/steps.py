"""The time of a long job's steps. Nobody asks for it by name: it takes the place of the default metric."""

from bisector.model.metrics.call_time import CallTime


class Steps(CallTime):
    adds_up = True

    @property
    def heading(self) -> str:
        return "step"
