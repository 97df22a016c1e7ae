"""The probe in a container."""

import contextlib
import os
import re
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import docker
import psutil
import requests

from bisector.cache import digest
from bisector.errors import CannotMeasure, InputError
from bisector.measure.transports import TIME_TO_CLEAN_UP, Launch, Started
from bisector.measure.view import NoView, View
from bisector.measure.view.layer import is_under
from bisector.measure.view.view import CONTAINERS_OWN
from bisector.probe.protocol import files

OWNER = "bisector.owner"
SHARED_MEMORY = "8g"
"""A limit, not a reservation. The default of 64 MB kills PyTorch's data loaders."""
ENGINE_TIMEOUT = 120
"""Seconds for one request. Creating a container from a large image is slow."""
TIME_TO_END = 5
"""Seconds for a container to end after its probe has failed."""
NO_TOOLKIT = r"device driver|GPU vendor|CDI device"
"""What an engine says that is asked for a card and cannot give one."""
LAST_LINES = 50
START_TIME_FIELD = 19
"""In /proc/PID/stat, counted from the field after the name."""
ENGINES_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
"""What a container gets whose image has no PATH."""
CANNOT_MOUNT = "failed to mount local volume"


@cache
def engine() -> Any:
    try:
        client = docker.from_env(timeout=ENGINE_TIMEOUT)
        client.ping()
    except (docker.errors.DockerException, requests.RequestException) as error:
        if "Permission" in str(error):
            raise CannotMeasure(
                "No permission to use the Docker engine. Join the `docker` group, or use --backend venv."
            ) from None
        raise CannotMeasure("No Docker engine answers. Start it, set DOCKER_HOST, or use --backend venv.") from None
    return client


@contextlib.contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except (docker.errors.DockerException, requests.RequestException) as error:
        cause = str(getattr(error, "explanation", None) or error)
        hint = "Install the NVIDIA Container Toolkit." if re.search(NO_TOOLKIT, cause) else "Check the engine."
        raise CannotMeasure(f"Docker could not {doing}: {cause}. {hint}") from None


def _owner(pid: int) -> str:
    """Names one process for good: ids are reused, and mean nothing on another host or in another namespace."""
    start = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[START_TIME_FIELD]
    return f"{socket.gethostname()} {os.stat('/proc/self/ns/pid').st_ino} {pid} {start}"


def remove_abandoned() -> None:
    """Containers whose bisector, on this host, is gone."""
    here = _owner(os.getpid()).split()[:2]
    for container in engine().containers.list(all=True, filters={"label": OWNER}, ignore_removed=True):
        label = container.labels[OWNER]
        if label.split()[:2] == here:
            with contextlib.suppress(OSError):
                pid = int(label.split()[2])
                if _owner(pid) == label and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    continue
            remove(container)


def remove(container: Any) -> None:
    with contextlib.suppress(docker.errors.DockerException, requests.RequestException):
        container.remove(force=True, v=True)


def create(image: str, command: list[str], **options: Any) -> Any:
    """As the user, so that files written to mounted folders are theirs. Rootless engines map root to them."""
    user = "0:0" if _rootless() else f"{os.getuid()}:{os.getgid()}"
    labels, secure = {OWNER: _owner(os.getpid())}, ["no-new-privileges"]
    return engine().containers.create(
        image, entrypoint=command, command=[], user=user, labels=labels, security_opt=secure, **options
    )


@cache
def _rootless() -> bool:
    return any("rootless" in option for option in engine().info().get("SecurityOptions") or [])


@cache
def _variables_of(image_id: str) -> dict[str, str]:
    entries = (engine().images.get(image_id).attrs.get("Config") or {}).get("Env") or []
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}


def read_mount(text: str) -> str:
    """`HOST[:CONTAINER][:ro]`, with the host's path made absolute."""
    host, *rest = text.split(":")
    mode = rest.pop() if rest and rest[-1] in ("ro", "rw") else "rw"
    source = Path(host).expanduser().absolute()
    if not source.exists():
        raise InputError(f"--mount {text}: there is no {source}.")
    if len(rest) > 1 or (rest and not rest[0].startswith("/")):
        raise InputError(f"--mount {text} is not of the form HOST[:/in/container][:ro].")
    return f"{source}:{rest[0] if rest else source}:{mode}"


def _private(view: View, source: str, target: str) -> Any:
    """The engine mounts an overlay for us, as a volume that goes with the container."""
    own = view.layer.tree + source
    if view.means != "overlay" or not os.path.isdir(source):
        return docker.types.Mount(target, own, "bind")
    # By links, since a comma or a colon in a path would end its option.
    links = view.layer.folder / "mounts" / digest(source, target)
    (links / "work").mkdir(parents=True, exist_ok=True)
    for name, folder in (("lower", source), ("upper", own)):
        with contextlib.suppress(FileExistsError):
            (links / name).symlink_to(folder)
    options = f"lowerdir={links}/lower,upperdir={links}/upper,workdir={links}/work,index=off,"
    options += "userxattr" if _rootless() else "metacopy=off,redirect_dir=on"
    driver = docker.types.DriverConfig("local", {"type": "overlay", "device": "overlay", "o": options})
    return docker.types.Mount(target, None, "volume", no_copy=True, driver_config=driver)


@dataclass(frozen=True)
class DockerTransport:
    variables: tuple[tuple[str, str], ...] = ()
    mounts: tuple[str, ...] = ()
    memory: int | None = None

    def _mounts(self, launch: Launch) -> list[Any]:
        """Our folders keep their paths. Where two mounts have one target, the later wins."""
        mounts, view = {}, launch.view

        def add(source: str, target: str, read_only: bool) -> None:
            mounts[target] = docker.types.Mount(target, source, "bind", read_only=read_only)

        def add_as_viewed(source: str, target: str) -> None:
            if any(is_under(source, shared) for shared in view.need.shared):
                return add(source, target, read_only=False)
            mounts[target] = _private(view, source, target)
            for shared in (shared for shared in view.need.shared if is_under(shared, source)):
                add(shared, target + shared.removeprefix(source), read_only=False)
            if view.means == "overlay" and is_under(layers := str(view.layer.folder.parent), source):
                hidden = target + layers.removeprefix(source)
                mounts[hidden] = docker.types.Mount(hidden, None, "tmpfs", read_only=True)
            return None

        for folder in view.mounted:
            add_as_viewed(folder, folder)
        add(view.layer.tree + CONTAINERS_OWN, CONTAINERS_OWN, read_only=False)
        for path in (*view.need.own, *view.need.shared):
            add(path, path, read_only=False)
        for folder in launch.environment.mounts:
            add(folder, folder, read_only=not launch.building)
        made = launch.environment
        for folder in (*made.programs, *made.libraries, made.xla_cuda) if made.mounts else ():
            if os.path.isdir(folder) and not any(map(Path(folder).is_relative_to, made.mounts)):
                add(folder, folder, read_only=True)
        add(files.FOLDER, files.FOLDER, read_only=True)
        # In a folder of its own, the guard watches the children, and has no say in where they find the package.
        for site in made.image_sites:
            add(files.path_of("guard.py"), f"{site}/_bisector_guard/__init__.py", read_only=True)
            add(files.path_of("guard.pth"), f"{site}/_bisector_guard.pth", read_only=True)
        for source, target, mode in (text.rsplit(":", 2) for text in self.mounts):
            add(source, target, read_only=True) if mode == "ro" else add_as_viewed(os.path.realpath(source), target)
        return list(mounts.values())

    def _variables(self, launch: Launch) -> dict[str, str | None]:
        """None unsets one of the image's."""
        is_venv = bool(launch.environment.mounts)
        found = {"PATH": ENGINES_PATH} | _variables_of(launch.environment.image_id)
        found |= {"USER": "bisector", "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
        # The image's own Python settings must not reach our venv. Python 3.6 takes an empty PYTHONHOME for a folder.
        unset = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE") if is_venv else ()
        found = {name: value for name, value in found.items() if name not in unset}
        variables = launch.variables_over(found, dict(self.variables), is_venv)
        if launch.cards:
            variables.update(launch.cards.in_a_container)
        return {**dict.fromkeys(unset), **variables}

    def start(self, launch: Launch) -> Started:
        made, cards = launch.environment, None
        if launch.cards:
            cards = [docker.types.DeviceRequest(device_ids=list(launch.cards.uuids), capabilities=[["gpu"]])]
        with engine_errors(f"start a container of {made.image}"):
            container = create(
                made.image_id,
                launch.command,
                working_dir=launch.view.need.cwd,
                environment=self._variables(launch),
                mounts=self._mounts(launch),
                device_requests=cards,
                network_mode="none" if launch.view.views.offline else "host" if launch.port else None,
                shm_size=SHARED_MEMORY,
                mem_limit=self.memory,
                memswap_limit=self.memory,
            )
            try:
                container.start()
            except BaseException as error:
                remove(container)
                if CANNOT_MOUNT in str(error):
                    raise NoView(str(error)) from None
                raise
        return _Container(container)


@dataclass(frozen=True)
class _Container:
    container: Any

    def _state(self) -> dict[str, Any]:
        with engine_errors("inspect a container"):
            self.container.reload()
        state: dict[str, Any] = self.container.attrs["State"]
        return state

    def ended(self) -> str | None:
        return None if self._state()["Running"] else str(self.container.logs(tail=LAST_LINES).decode(errors="replace"))

    def host_pid(self, pid: int) -> int | None:
        """A process's status lists its id in each namespace, the container's last."""
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._state()["Pid"]).children(recursive=True):
                with contextlib.suppress(OSError):  # it has ended
                    if re.search(rf"(?m)^NSpid:.*\s{pid}$".encode(), Path(f"/proc/{child.pid}/status").read_bytes()):
                        return child.pid
        return None

    def out_of_memory(self) -> bool:
        """The engine sets the flag once the container has ended, which it does right after a failure."""
        with contextlib.suppress(docker.errors.DockerException, requests.RequestException):
            self.container.wait(timeout=TIME_TO_END)
        return bool(self._state()["OOMKilled"])

    def stop(self) -> None:
        # The closed socket has already told it to clean up and go.
        with contextlib.suppress(docker.errors.DockerException, requests.RequestException):
            self.container.wait(timeout=TIME_TO_CLEAN_UP)
        remove(self.container)
