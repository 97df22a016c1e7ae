"""Asks a library which flags it has."""

from dataclasses import dataclass

from bisector.measure.session import Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import started_again_as_needed
from bisector.probe.protocol import RunCode

LONGEST_WAIT = 30.0
"""Seconds. It is one import and one small computation."""


@dataclass(frozen=True)
class FlagsTask:
    subject: Subject
    setting: Setting
    code: str
    variables: dict[str, str]

    @started_again_as_needed
    def __call__(self) -> str:
        """What the code prints. Empty if it hangs."""
        with session(self.subject, self.setting, workload=None) as opened:
            reply = opened.ask(RunCode(self.code, self.variables), LONGEST_WAIT)
        return reply.text if reply else ""
