"""The real command runs random file operations, is stopped at a random one, and leaves the user's tree as it was.

The kernel itself refuses the better means, so that each is reached as on a user's machine.
"""

import random
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from bisector.measure.view import enter
from tests.conftest import wait_until
from tests.measure.view.trees import snapshot
from tests.wheelhouse import PRINTED

NO_NAMESPACES = 'echo 0 > /proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all --inh-caps=-all "$@"'
HOSTED_RUNNER = ["unshare", "-Ur", "sh", "-c", NO_NAMESPACES, "sh"]
USES_UP_LANDLOCK = f"""import os, runpy, sys
refuse = runpy.run_path({enter.__file__!r})["refuse_other_writes"]
for _ in range(16): refuse(["/"])  # the most that the kernel stacks
os.execv(sys.argv[1], sys.argv[1:])"""
LAUNCHERS = {
    "overlay": [],
    "rootless": ["unshare", "--map-user=1000", "--map-group=1000"],
    "landlock": HOSTED_RUNNER,
    "copy": [*HOSTED_RUNNER, sys.executable, "-c", USES_UP_LANDLOCK],
}
IN_PYTHON = {
    "write": "open(a, 'w').write('trial')",
    "append": "open(a, 'a').write('trial')",
    "truncate": "os.truncate(a, 1)",
    "rename": "shutil.move(a, b)",
    "remove": "shutil.rmtree(a) if os.path.isdir(a) else os.remove(a)",
    "link": "os.link(a, b)",
    "symlink": "os.symlink(a, b)",
    "chmod": "os.chmod(a, 0o500)",
}
IN_A_SHELL = {
    "write": "echo trial > {a}",
    "append": "echo trial >> {a}",
    "truncate": "truncate -s 1 {a}",
    "rename": "mv -f {a} {b}",
    "remove": "rm -rf {a}",
    "link": "ln -f {a} {b}",
    "symlink": "ln -sf {a} {b}",
    "chmod": "chmod 500 {a}",
}
NAMES = "model", "table", "out", "out/figure", "out/deep", "out/deep/log", "latest", "new", "out/new"
OPERATIONS = 30


@pytest.fixture(scope="session")
def in_c(tmp_path_factory):
    program = tmp_path_factory.mktemp("operations") / "operations"
    subprocess.run(["cc", "-o", program, Path(__file__).with_name("operations.c")], check=True)
    return program


def workload(chance, places, in_c, port):
    """It tells the port of each operation before it begins."""
    lines = ["import contextlib, demo, os, shutil, socket", "print('cost', demo.cost())", "tell = socket.socket(2, 2)"]
    for _ in range(OPERATIONS):
        a, b = (chance.choice(places) + chance.choice(NAMES) for _ in range(2))
        kind = chance.choice(list(IN_PYTHON))
        line = chance.choice([None, IN_A_SHELL[kind], f"{in_c} {kind} {{a}} {{b}}"])
        code = f"os.system({f'({line}) 2>/dev/null'!r}.format(a=a, b=b))" if line else IN_PYTHON[kind]
        lines += [
            f"a, b = map(os.path.expanduser, {[a, b]})",
            f"tell.sendto(b'%d' % os.getpid(), ('127.0.0.1', {port}))",
        ]
        lines += [f"with contextlib.suppress(OSError): {code}"]
    return "\n".join(lines)


@pytest.mark.parametrize("means", LAUNCHERS)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_the_users_tree_is_the_same_to_the_byte(user, in_c, means, seed):
    chance = random.Random(f"{means} {seed}")
    user.house.history([1, 3])
    project, home, elsewhere = folders = [user.home / name for name in ("project", "home", "elsewhere")]
    for folder in folders:
        for name in ("model", "table", "out/figure", "out/deep/log"):
            user.write(folder / name, chance.randbytes(100))
        (folder / "latest").symlink_to(chance.choice([folder / "out/figure", "out/deep"]))
    places = ["", f"{project}/", "~/"] + ([] if means == "copy" else [f"{elsewhere}/", "../elsewhere/"])

    with socket.socket(type=socket.SOCK_DGRAM) as ear:
        ear.bind(("127.0.0.1", 0))
        ear.settimeout(120)
        user.write(project / "job.py", workload(chance, places, in_c, ear.getsockname()[1]))
        # Landlock has no say in a file's mode.
        before = snapshot(project, home), snapshot(elsewhere, modes=means != "landlock")
        words = "run", "--workload", "job.py", "--good", "1.0", "--bad", "1.1", *PRINTED, "--out", user.home / "run"
        command = [*LAUNCHERS[means], sys.executable, "-m", "bisector", *words, *user.house.options]
        variables = user.variables | {"HOME": str(home), "MPLCONFIGDIR": str(user.home / "plots")}
        with subprocess.Popen(command, cwd=project, env=variables, stderr=subprocess.DEVNULL) as run:
            for _ in range(chance.randrange(1, 4 * OPERATIONS)):
                worker = int(ear.recv(20))
            if chance.random() < 1 / 3:
                subprocess.run(["kill", "-9", str(worker)], stderr=subprocess.DEVNULL)
            run.send_signal(chance.choice([signal.SIGINT, signal.SIGKILL]))
    wait_until(lambda: not user.processes())
    assert (snapshot(project, home), snapshot(elsewhere, modes=means != "landlock")) == before


@pytest.mark.parametrize(
    ("means", "said"),
    [("rootless", "ok  your files   an overlay"), ("landlock", "Landlock refuses"), ("copy", "elsewhere are real")],
)
@pytest.mark.slow
def test_doctor_and_the_run_say_which_means_there_is(user, means, said):
    user.house.history([1, 3])
    user.launcher = LAUNCHERS[means]
    assert said in user.call("doctor", *user.house.options).out
    assert ("copy-only" in user.bisect("1.0", "1.1").warnings()) == (means == "copy")
