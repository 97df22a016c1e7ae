"""Keeps a copy of what the workload receives from the network, so that bisector can tell a download from a result.

Only an environment's first process is watched, and it is measured again if it received anything. `guard.py` loads this
file in each of its Pythons, so it imports only what a bare interpreter has. As a program, it stands in for curl
or wget.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

VARIABLE = "BISECTOR_RECEIVED"
"""As in `guard.py`: the folder for the records. Each holds one response."""
SERVES, NEARBY, FAR = "serves", ".nearby", ".far"
"""A file that says that the workload is a server itself; and the endings of records from this machine and others."""
CUT_OFF = "cut-off"
"""A file among the records. With it, the process is stopped as by Ctrl-C when it turns to the network."""
ONLY_FAR = "only-far"
"""Beside that file: this machine can be reached, and others only seem to be down."""
NEARBY_HOSTS = ("127.", "::1", "::ffff:127.", "localhost", "0.0.0.0")
RESPONSE = b"HTTP/1."
MOST_RECORDS, LEAST_FREE = 5000, 1 << 30
"""For one process, and bytes of disk. A load test or an endless stream must not fill it."""
INTERNET = (2, 10)
"""The families of IPv4 and IPv6."""
RECEIVED = 23
"""As in `package_calls.py`."""
NETWORK_IS_UNREACHABLE = 101
PROGRAMS = ("curl", "wget")

_records = {}  # type: dict[int, str]
_count = 0


def _new_record(ending):  # type: (str) -> str
    global _count
    _count += 1
    os.killpg(0, RECEIVED)
    return os.path.join(_folder, "%d-%d%s" % (os.getpid(), _count, ending)) if _count <= MOST_RECORDS else ""


def _append(record, data):  # type: (str, bytes) -> None
    try:
        room = os.statvfs(_folder)
        if record and room.f_bavail * room.f_frsize > LEAST_FREE:
            with open(record, "ab") as file:
                file.write(data)
    except OSError:  # the file is then fetched again
        pass


def _keep(connection, data):  # type: (object, bytes) -> None
    if not data or getattr(connection, "family", INTERNET[0]) not in INTERNET:
        return
    if data.startswith(RESPONSE) or id(connection) not in _records:
        try:
            is_far = not connection.getpeername()[0].startswith(NEARBY_HOSTS)  # type: ignore[attr-defined]
        except (AttributeError, OSError):
            is_far = False
        _records[id(connection)] = _new_record(FAR if is_far else NEARBY)
    _append(_records[id(connection)], data)


def _watch_reading(kind, name, place_of_the_buffer):  # type: (type, str, int) -> None
    """The method returns the bytes, or how many it has put into its buffer."""
    read = getattr(kind, name)

    def watched(connection, *arguments, **keywords):  # type: (object, object, object) -> object
        got = read(connection, *arguments, **keywords)
        if isinstance(got, int):
            buffer = keywords["buffer"] if "buffer" in keywords else arguments[place_of_the_buffer]
            _keep(connection, memoryview(buffer).cast("B")[:got].tobytes())  # type: ignore[arg-type]
        else:
            _keep(connection, got)
        return got

    setattr(kind, name, watched)


def _watch_module(name):  # type: (str) -> None
    module = sys.modules[name]
    if name == "ssl":  # before Python 3.7, an SSLSocket reads through an SSLObject
        for kind in [module.SSLObject] + [module.SSLSocket] * (sys.version_info >= (3, 7)):
            _watch_reading(kind, "read", 1)
        return
    _watch_reading(module.socket, "recv", 0)
    _watch_reading(module.socket, "recv_into", 0)
    listen = module.socket.listen

    def serve(server, *arguments):  # type: (object, int) -> None
        listen(server, *arguments)
        if server.family in INTERNET:  # type: ignore[attr-defined]
            _append(os.path.join(_folder, SERVES), b"")

    module.socket.listen = serve
    if os.path.exists(os.path.join(_folder, CUT_OFF)):
        for method in ("connect", "connect_ex"):
            setattr(module.socket, method, _stopping(getattr(module.socket, method)))


def _stopping(connect):  # type: (Any) -> Any
    only_far = os.path.exists(os.path.join(_folder, ONLY_FAR))

    def stop_or_connect(connection, address):  # type: (Any, Any) -> object
        if connection.family in INTERNET and not only_far:
            raise KeyboardInterrupt  # an error would be tried again, for minutes
        if connection.family in INTERNET and not str(address[0]).startswith(NEARBY_HOSTS):
            raise OSError(NETWORK_IS_UNREACHABLE, os.strerror(NETWORK_IS_UNREACHABLE))
        return connect(connection, address)

    return stop_or_connect


class _OnImport:
    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> object
        if name not in ("socket", "ssl"):
            return None
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path)
        if spec is None or os.path.dirname(spec.origin) != os.path.dirname(os.__file__):
            return None
        run = spec.loader.exec_module

        def exec_module(module):  # type: (object) -> None
            run(module)
            _watch_module(name)

        spec.loader.exec_module = exec_module
        return spec


def watch():  # type: () -> bool
    """Returns whether this process may download."""
    sys.meta_path.insert(0, _OnImport())  # type: ignore[arg-type]
    for name in {"socket", "ssl"}.intersection(sys.modules):
        _watch_module(name)
    return not os.path.exists(os.path.join(_folder, CUT_OFF))


def stand_in_for_programs(folder):  # type: (str) -> None
    """Each stand-in goes on the PATH just before the program itself."""
    places = os.environ.get("PATH", os.defpath).split(os.pathsep)
    for name in PROGRAMS:
        place = next((place for place in places if os.access(os.path.join(place, name), os.X_OK)), None)
        if place is not None:
            own = os.path.join(folder, name)
            os.mkdir(own)
            words = sys.executable, "-I", "-S", __file__, _folder, os.path.join(place, name)
            with open(os.path.join(own, name), "w") as file:
                file.write(
                    '#!/bin/sh\nexec %s "$@"\n' % " ".join("'%s'" % word.replace("'", "'\\''") for word in words)
                )
            os.chmod(os.path.join(own, name), 0o700)
            if os.access(os.path.join(own, name), os.X_OK):
                places.insert(places.index(place), own)
    os.environ["PATH"] = os.pathsep.join(places)


def _stand_in(command):  # type: (list[str]) -> int
    """Keeps what the program prints, and the files that its arguments name and that it changes."""
    import shutil
    import subprocess

    words = {text for word in command[1:] for text in (word, word.partition("=")[2], word.partition("O")[2]) if text}
    names = {word.partition("?")[0].rpartition("/")[2] for word in words if "://" in word}
    paths = words | {os.path.join(folder, name) for folder in words | {""} for name in names}

    def stamps():  # type: () -> set[tuple[str, int]]
        return {(path, os.stat(path).st_ctime_ns) for path in paths if os.path.isfile(path)}

    before, printed = stamps(), _new_record(NEARBY)
    _append(printed, b"")
    with subprocess.Popen(command, stdout=subprocess.PIPE, close_fds=False) as program:
        assert program.stdout
        for data in iter(lambda: os.read(program.stdout.fileno(), 1 << 20), b""):  # type: ignore[union-attr]
            _append(printed, data)
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    if any(word.startswith("file:") for word in words):
        os.remove(printed)
        return program.returncode
    for path, _ in stamps() - before:
        shutil.copyfile(path, _new_record(NEARBY))
    return program.returncode


if __name__ == "__main__":
    _folder = sys.argv[1]
    is_spared = ONLY_FAR in os.listdir(_folder) and any(host in word for host in NEARBY_HOSTS for word in sys.argv[3:])
    sys.exit((CUT_OFF in os.listdir(_folder) and not is_spared) or _stand_in(sys.argv[2:]))
_folder = os.environ.get(VARIABLE, "")
