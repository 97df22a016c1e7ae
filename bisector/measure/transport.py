"""How a probe is started: the protocol, and its form for a plain process."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bisector.model.candidate import Environment

PROBE = Path(__file__).resolve().parent.parent / "probe"
LEAKS = ("PYTHON", "VIRTUAL_ENV", "CONDA_", "PIP_", "UV_", "__PYVENV")
"""Variables that begin like this would bring the user's packages or settings into an environment."""
TIME_TO_CLEAN_UP = 10
"""Seconds for a probe to end the workload's processes. It takes milliseconds, unless they hold much memory."""
KEPT_OUTPUT = 8192
"""Bytes. The probe itself prints only when it cannot start."""


@dataclass(frozen=True)
class Launch:
    environment: Environment
    socket: str
    cwd: str
    variables: Mapping[str, str]
    folders: Sequence[str] = ()
    """The workload's own."""
    gpu: str | None = None
    building: bool = False
    """The environment is still being made, so it may be written to."""

    @property
    def command(self) -> list[str]:
        return [self.environment.executable, str(PROBE / "start.py"), self.socket]


class Started(Protocol):
    def ended(self) -> str | None:
        """What the probe printed, once it has ended."""

    def host_pid(self, pid: int) -> int | None:
        """The id by which a profiler can reach that process."""

    def out_of_memory(self) -> bool:
        """Whether a kill is known to be for memory."""

    def stop(self) -> None:
        """Leave nothing running."""


class Transport(Protocol):
    def start(self, launch: Launch) -> Started: ...


def clean_variables() -> dict[str, str]:
    """Our environment variables, less all that would bring the user's packages or settings along."""
    active = [os.environ[name] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    kept = {name: value for name, value in os.environ.items() if not name.startswith(LEAKS)}
    for name in ("PATH", "LD_LIBRARY_PATH"):
        if name in kept:
            folders = kept[name].split(os.pathsep)
            outside = (folder for folder in folders if not any(map(Path(folder).is_relative_to, active)))
            kept[name] = os.pathsep.join(outside)
    return {"LANG": "C.UTF-8"} | kept | {"PYTHONNOUSERSITE": "1"}


@dataclass(frozen=True)
class ProcessTransport:
    variables: tuple[tuple[str, str], ...] = ()

    def start(self, launch: Launch) -> Started:
        programs = Path(launch.environment.executable).parent
        variables = clean_variables() | dict(launch.variables)
        variables["PATH"] = os.pathsep.join([str(programs), variables.get("PATH", os.defpath)])
        variables["VIRTUAL_ENV"] = str(programs.parent)
        if launch.gpu is not None:
            variables["CUDA_VISIBLE_DEVICES"] = launch.gpu
        return _Process(launch, variables | dict(self.variables))


class _Process:
    def __init__(self, launch: Launch, variables: dict[str, str]) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        self._kills = _memory_kills()
        # Its own session: a Ctrl-C, or a kill of our group, must leave it alive to clean up.
        self._process = subprocess.Popen(
            launch.command,
            cwd=launch.cwd,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
        )

    def ended(self) -> str | None:
        if self._process.poll() is None:
            return None
        self._output.seek(0)
        return self._output.read(KEPT_OUTPUT).decode(errors="replace")

    def host_pid(self, pid: int) -> int | None:
        return pid

    def out_of_memory(self) -> bool:
        return _memory_kills() > self._kills

    def stop(self) -> None:
        # The closed socket has already told it to clean up and go.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(TIME_TO_CLEAN_UP)
        self._process.kill()
        self._process.wait()
        self._output.close()


def _memory_kills() -> int:
    with contextlib.suppress(OSError):
        for line in Path("/proc/vmstat").read_text().splitlines():
            if line.startswith("oom_kill "):
                return int(line.split()[1])
    return 0
