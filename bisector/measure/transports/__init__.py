"""How a probe is started: the protocol, and its form for a plain process."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bisector.measure import compile_caches
from bisector.measure.gpu import visible
from bisector.measure.view import NoView, View
from bisector.model.candidate import Environment
from bisector.model.explaining import Tweak
from bisector.probe.protocol import files

LEAKS = ("PYTHON", "VIRTUAL_ENV", "CONDA_", "PIP_", "UV_", "__PYVENV")
"""Variables that begin like this would bring the user's packages or settings into an environment."""
LIBRARY_PATH = "LD_LIBRARY_PATH"
XLA_CUDA = "--xla_gpu_cuda_data_dir"
TIME_TO_EXIT, TIME_TO_EXIT_IF_IT_SHARES = 5.0, 30.0
"""Seconds for a workload's own clean-up, before it is killed. With `--share`, that may be putting real files back."""
TIME_TO_CLEAN_UP = TIME_TO_EXIT_IF_IT_SHARES + 10
"""For a probe to end the workload's processes. It takes milliseconds, unless they hold much memory."""
KEPT_OUTPUT = 8192
"""Bytes. The probe itself prints only when it cannot start."""


@dataclass(frozen=True)
class Launch:
    environment: Environment
    socket: str
    view: View
    variables: Mapping[str, str]
    caches: Path
    """The candidate's own folder for what it compiles."""
    cards: visible.Given | None = None
    building: bool = False
    """It runs no workload, and may write to the environment, as a first import does with its bytecode."""
    tweaks: Sequence[Tweak] = ()
    port: int = 0
    """Of this machine's loopback, on which a server and its client meet."""
    programs: Sequence[str] = ()
    """Folders that come last on its PATH."""

    @property
    def command(self) -> list[str]:
        return [self.environment.executable, files.START, self.socket]

    def variables_over(self, found: Mapping[str, str], users: Mapping[str, str], is_venv: bool) -> dict[str, str]:
        """All the process's variables. `found` are the shell's or the image's, and `users` those of `--env`."""
        made = self.environment
        variables = {**found, **self.view.own_variables(), **self.variables, **users}
        for tweak in (tweak for tweak in self.tweaks if tweak.variable):
            others = variables.get(tweak.variable, "") if tweak.is_flag else ""
            variables[tweak.variable] = f"{others} {tweak.value}".strip()
        if made.from_base or made.interpreter:
            variables.setdefault(files.BYTECODE_VARIABLE, files.UNTIL_DIVERTED)
        own_programs = [str(Path(made.executable).parent)] if is_venv else []
        variables["PATH"] = _path(*own_programs, *made.programs, variables.get("PATH", os.defpath), *self.programs)
        variables |= {"PORT": str(self.port)} if self.port else {}
        if libraries := _path(*made.libraries, users.get(LIBRARY_PATH, ""), found.get(LIBRARY_PATH, "")):
            variables[LIBRARY_PATH] = libraries
        flags = variables.get("XLA_FLAGS", "")
        # Without a leading dash, the variable is the name of a file of flags.
        if made.xla_cuda and XLA_CUDA not in flags and flags.lstrip()[:1] in ("", "-"):
            folder = f'"{made.xla_cuda}"' if " " in made.xla_cuda else made.xla_cuda
            variables["XLA_FLAGS"] = f"{flags} {XLA_CUDA}={folder}".strip()
        return self.view.moved_variables(variables) | compile_caches.moved(variables, self.caches)


def _path(*parts: str) -> str:
    """An empty part would mean the current folder."""
    return os.pathsep.join(dict.fromkeys(filter(None, parts)))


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
    @property
    def variables(self) -> tuple[tuple[str, str], ...]:
        """Those of `--env`."""

    def start(self, launch: Launch) -> Started:
        """Raises NoView if the launch's view cannot be had."""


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


def users_variables(transport: Transport) -> dict[str, str]:
    """Those that the user has set, in the shell or with `--env`."""
    return clean_variables() | dict(transport.variables)


@dataclass(frozen=True)
class ProcessTransport:
    variables: tuple[tuple[str, str], ...] = ()

    def start(self, launch: Launch) -> Started:
        found = clean_variables() | {"VIRTUAL_ENV": str(Path(launch.environment.executable).parent.parent)}
        return _Process(launch, launch.variables_over(found, dict(self.variables), is_venv=True))


class _Process:
    def __init__(self, launch: Launch, variables: dict[str, str]) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        self._kills = _memory_kills()
        view, (reading, writing) = launch.view, os.pipe()
        entering = view.entering(writing)
        with open(reading, "rb") as complaint:
            try:
                # Its own session: a Ctrl-C, or a kill of our group, must leave it alive to clean up.
                self._process = subprocess.Popen(
                    [*entering, *launch.command],
                    cwd=view.need.cwd if launch.building else view.prefix + view.need.cwd,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    pass_fds=[writing] if entering else [],
                    start_new_session=True,
                )
            finally:
                os.close(writing)
            if why := complaint.read():
                self.stop()
                raise NoView(os.fsdecode(why))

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
