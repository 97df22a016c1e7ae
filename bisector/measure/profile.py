"""Where one candidate spends its time. Never part of a timed block."""

import contextlib
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bisector.measure import gpu
from bisector.measure.session import Session, Setting, Subject, session
from bisector.model.measurement import Profile
from bisector.model.question import Workload

TRACED, SAMPLED = 0.3, 0.6
"""Seconds of calls for cProfile, and for py-spy."""


@dataclass(frozen=True)
class ProfileTask:
    subject: Subject
    workload: Workload
    setting: Setting

    def __call__(self) -> Profile:
        name, card = self.subject.candidate, gpu.pick() if self.setting.device == "gpu" else None
        with session(self.subject, self.setting, self.workload, card.uuid if card else None) as opened:
            opened.load(self.workload)
            opened.receive()
            if self.workload.function:
                opened.ask("first")
            traced = opened.ask("profile", trace=True, seconds=TRACED if self.workload.function else 0)
            if traced is None:
                return Profile(name, {}, note=opened.failure.reason if opened.failure else "")
            if not self.workload.function:
                return Profile(name, traced["seconds"], note="native frames need a workload function")
            return Profile(name, traced["seconds"], *_native(opened, traced["each"]))


def _native(opened: Session, each: float) -> tuple[dict[str, float], str]:
    """Seconds for one call in each native function, or why there are none. Sampling pauses the process, so the
    length of a call is taken from before."""
    program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")
    pid = opened.probe.host_pid(opened.pid)
    if not program or not pid:
        return {}, "py-spy cannot reach the process"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "stacks")
        options = ["--native", "--format", "raw", "--function", "--rate", "200", "--output", str(output)]
        opened.send("profile", trace=False, seconds=SAMPLED)
        with subprocess.Popen(
            [program, "record", "--pid", str(pid), *options], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as spy:
            try:
                # The worker is stopped between commands, and py-spy cannot let go of a stopped process.
                reply = opened.receive()
                opened.send("profile", trace=False, seconds=0.1)
                spy.send_signal(signal.SIGINT)
                opened.receive()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    spy.wait(2)
            finally:
                spy.kill()
            complaint = spy.stderr.read().decode(errors="replace") if spy.stderr else ""
        if not reply or not output.exists():
            return {}, "py-spy could not attach: " + (complaint.strip().splitlines() or ["no samples"])[0][:120]
        return native_shares(output.read_text(errors="replace"), each), ""


def native_shares(stacks: str, each: float) -> dict[str, float]:
    """Share out one call's time by the innermost named frame of each sample, and keep the native ones."""
    counts: Counter[str] = Counter()
    for line in stacks.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = [frame for frame in stack.split(";") if not frame.startswith("0x")]
        if frames and count.isdigit():
            counts[re.sub(r":\d+\)$", ")", frames[-1])[:200]] += int(count)
    total = counts.total()
    return {name: each * count / total for name, count in counts.most_common(100) if count > 2 and ".py)" not in name}
