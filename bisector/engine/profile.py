"""From a profile that is wanted, of the workload or of a small script, to the task that takes it."""

from collections.abc import Mapping
from dataclasses import replace

from bisector.inquiry.wants import ProfileScript, TakeProfile
from bisector.measure.profile import ProfileTask
from bisector.measure.session import Setting, Subject
from bisector.model.question import Check


def profile_task(
    want: TakeProfile | ProfileScript, check: Check, ready: Mapping[str, Subject], setting: Setting
) -> ProfileTask:
    setting = replace(setting, timeout=min(setting.timeout, want.timeout))
    kind, other = check.metric.profiled or "calls", ready[want.other.id].environment
    return ProfileTask(ready[want.candidate.id], check, setting, kind, other, want.counterpart)
