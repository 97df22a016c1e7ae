"""A setting that is guessed from a wheel's text switches on code that nobody chose. So it is tried cut off from all."""

from dataclasses import dataclass, replace

from bisector.measure.session import Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import started_again_as_needed
from bisector.measure.view.view import NoOfflineView
from bisector.model.question import Check
from bisector.probe.protocol import Finish, FirstCall, Loaded


def offline(setting: Setting) -> Setting:
    """No network, and no real file: what the user shares is private too."""
    return replace(setting, views=replace(setting.views, shared=(), offline=True))


@dataclass(frozen=True)
class OfflineTask:
    subject: Subject
    check: Check
    setting: Setting

    @started_again_as_needed
    def __call__(self) -> bool:
        """Whether the machine can cut a process off, and the workload runs that way. No client could reach a server."""
        if self.check.workload.server:
            return False
        try:
            with session(self.subject, offline(self.setting), self.check.workload, self.check.plan) as opened:
                opened.load(self.check.workload)
                opened.receive(Loaded)
                opened.ask(FirstCall())
                return opened.ask(Finish()) is not None
        except NoOfflineView:
            return False
