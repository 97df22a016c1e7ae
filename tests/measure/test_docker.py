"""On the real engine. A registry is a real one too, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from bisector.measure.transports.docker import _Container, engine
from bisector.versions.ordering.tags import registry_tags
from tests.conftest import unavailable, wait_until
from tests.images import archive, containers_of, make_image, remove_images
from tests.wheelhouse import PRINTED, costing

pytestmark = pytest.mark.usefixtures("empty_cache")
SITE = "usr/lib/python3/dist-packages"


def release(version, cost):
    info = f"{SITE}/demo-{version}.dist-info"
    metadata = f"Name: demo\nVersion: {version}\n"
    return archive({f"{SITE}/demo.py": costing(cost), f"{info}/METADATA": metadata, f"{info}/RECORD": "demo.py,,"})


@pytest.fixture
def repository(base_image):
    name = f"bisector-test-{uuid.uuid4().hex[:8]}"
    yield name
    remove_images(name)


@pytest.mark.docker
@pytest.mark.slow
def test_wheels_inside_a_base_image(user, base_image, shared_cache):
    user.house.history([1, 3])
    user.write("sibling.py", "")
    user.write("data/scale", "2")
    user.write(
        "work.py",
        "import demo, os, shutil, sibling\nassert os.path.exists('/.dockerenv')\n"
        "assert shutil.disk_usage('/dev/shm').total > 1e9\nopen('made', 'w')\nopen('out/made', 'w')\n"
        "print('cost', demo.cost() * int(open('/data/scale').read()) * int(os.environ['MORE']))",
    )
    words = "--backend", "docker", "--base-image", base_image, "--mount", "data:/data:ro", "--env", "MORE=5"
    done = user.bisect("1.0", "1.1", *words, "--share", user.write("out/earlier", "").parent)
    assert done.json["first_bad"] == "1.1"
    assert [row["value"] for row in done.json["measured"]] == [10, 30]
    assert not (user.home / "made").exists()
    assert (user.home / "out/made").stat().st_uid == os.getuid()
    assert done.events("built")[0]["environment"]["digest"].startswith("sha256:")


@pytest.mark.docker
@pytest.mark.slow
@pytest.mark.parametrize("means", ["overlay", "copy"])
def test_a_container_changes_only_what_is_shared(user, base_image, repository, means):
    for version, cost in (("1.0", 1), ("1.1", 3)):
        make_image(base_image, f"{repository}:{version}", release(version, cost))
    theirs = [user.write(name, "precious") for name in ("model", "old/figure", "../data/set")]
    log = user.write("out/log", "")
    user.write(
        "work.py",
        """import demo, os
for name in "model", "old/figure", "/data/set":
    assert open(name).read() == "precious"
    open(name, "w")
os.rename("old", "older")
log = open("out/log", "w")
log.write("ran")
print("cost", demo.cost())""",
    )
    words = "--image", f"{repository}:{{version}}", "--mount", f"{theirs[-1].parent}:/data", "--share", "out"
    assert user.bisect("1.0", "1.1", *words, BISECTOR_VIEW=means).json["first_bad"] == "1.1"
    assert {path.read_text() for path in theirs} == {"precious"}
    assert log.read_text() == "ran"
    assert not [volume for volume in engine().volumes.list() if str(user.cache) in str(volume.attrs)]


@pytest.mark.docker
@pytest.mark.slow
def test_ready_made_images_with_a_missing_tag_and_an_old_python(user, base_image, repository):
    user.house.history([1] * 4)
    for version, cost in (("1.0", 1), ("1.3", 3)):
        make_image(base_image, f"{repository}:{version}-gpu", release(version, cost))
    old = """#!/bin/sh\n/usr/bin/python3 "$@" | sed 's/"version": "[^"]*"/"version": "3.5.2"/'"""
    make_image(base_image, f"{repository}:1.2-gpu", archive({"usr/local/bin/python3": old}))
    done = user.bisect("1.0", "1.3", "--backend", "docker", "--image", f"{repository}:{{version}}-gpu", "--no-profile")
    missing, too_old = done.json["untested"]
    assert done.json["suspects"] == ["1.1", "1.2", "1.3"]
    assert "there is no image" in missing["reason"]
    assert "Python is 3.5.2" in too_old["reason"]
    assert "demo==1.3" in (done.folder / "locks/1.3.txt").read_text()


@pytest.mark.docker
@pytest.mark.slow
@pytest.mark.parametrize("client", ["curl -s http://127.0.0.1:{port}/", "python3 client.py"])
def test_a_server_in_ready_made_images_with_a_client_outside_or_inside(user, base_image, repository, client):
    for version, cost in (("1.0", 1), ("1.1", 20)):
        make_image(base_image, f"{repository}:{version}", release(version, cost))
    user.write(
        "server.py",
        """import demo, http.server, os, time
class Handler(http.server.SimpleHTTPRequestHandler):
    def list_directory(self, path):
        time.sleep(demo.cost() / 20)
        return super().list_directory(path)
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()""",
    )
    user.write(
        "client.py", "import os, urllib.request\nurllib.request.urlopen('http://127.0.0.1:' + os.environ['PORT'])"
    )
    ends = "--baseline", "1.0", "--candidate", "1.1", "--package", "demo", "--image", f"{repository}:{{version}}"
    done = user.measure("gate", "--serve", "python3 server.py", "--command", client, *ends)
    assert (done.code, done.json["workloads"][0]["timed"]["kind"]) == (1, "server"), done.err


@pytest.mark.docker
@pytest.mark.slow
@pytest.mark.parametrize(("has_data", "code", "doubt"), [(False, 4, "skipped-work"), (True, 1, None)])
def test_the_witness_sees_the_children_in_a_ready_made_image(user, base_image, repository, has_data, code, doubt):
    for version, cost in (("1.0", 1), ("1.1", 5)):
        make_image(base_image, f"{repository}:{version}", release(version, cost))
    user.write("data/rows" if has_data else "data/.keep", "")
    user.write("done", "1")
    user.write(
        "train.py",
        """import demo, glob, os, time
time.sleep(0.2)
if not os.path.exists("done") or not open("done").read():
    for name in glob.glob("data/*"):
        time.sleep(demo.cost() / 5)
    open("done", "w").write("1")""",
    )
    ends = "--baseline", "1.0", "--candidate", "1.1", "--package", "demo", "--image", f"{repository}:{{version}}"
    done = user.measure("gate", "--command", "PYTHONPATH=src python3 train.py", *ends, "--threshold", "50%")
    assert (done.code, done.json["workloads"][0].get("doubt")) == (code, doubt), done.err


@pytest.mark.docker
@pytest.mark.slow
def test_a_changed_base_image_is_a_suspect(user, base_image, repository, shared_cache):
    for tag, cost in (("old", "1"), ("new", "3")):
        make_image(base_image, f"{repository}:{tag}", archive({"etc/cost": cost}))
    user.house.history(["def cost(): return open('/etc/cost').read()"] * 2)
    eras = f"[[era]]\nimage = '{repository}:old'\n[[era]]\nversions = '>=1.1'\nimage = '{repository}:new'"
    user.write("demo.toml", f"name = 'demo'\n{eras}")
    culprit = user.bisect("1.0", "1.1", "--backend", "docker", "--recipe", "demo.toml", "--no-profile").json["culprit"]
    assert culprit == {"package": "base image", "from": f"{repository}:old", "to": f"{repository}:new"}


@pytest.mark.docker
@pytest.mark.parametrize(
    ("source", "words", "reason"),
    [
        ("import time; time.sleep(999)", ("--timeout", "1"), "passed the time-out"),
        ("b'x' * 900_000_000", ("--container-memory", "200MB"), "running out of memory"),
    ],
    ids=["time-out", "memory"],
)
@pytest.mark.slow
def test_a_container_that_fails_is_named_and_removed(user, base_image, repository, source, words, reason):
    for version in ("1.0", "1.1"):
        make_image(base_image, f"{repository}:{version}", release(version, 1))
    user.write("work.py", f"import demo\n{source}")
    ends = "--good", "1.0", "--bad", "1.1", "--image", f"{repository}:{{version}}"
    with user.start("run", "--workload", "work.py", *ends, *words, *user.house.options) as process:
        said = process.communicate()[1]
    assert process.returncode == 4, said
    assert reason in said
    assert containers_of(process.pid) == []


@pytest.mark.docker
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_container(user, base_image, repository, number):
    for version in ("1.0", "1.1"):
        make_image(base_image, f"{repository}:{version}", release(version, 1))
    user.write("work.py", "import demo, time\nopen('began', 'w')\ntime.sleep(999)")
    words = "run", "--workload", "work.py", "--good", "1.0", "--bad", "1.1", "--image", f"{repository}:{{version}}"
    with user.start(*words, "--share", ".", *PRINTED, *user.house.options) as process:
        wait_until((user.home / "began").exists)
        assert not containers_of(process.pid)[0].attrs["HostConfig"]["Privileged"]
        process.send_signal(number)
        process.communicate()
    if number == signal.SIGKILL:
        user.call(*words, *user.house.options, "--dry-run")
    assert not containers_of(process.pid)


@pytest.mark.docker
def test_a_profiler_gets_the_hosts_id_of_any_process_in_a_container(base_image):
    script = "sleep 70 & sh -c 'sleep 80 & echo $!; wait'"
    container = engine().containers.run(base_image, ["sh", "-c", script], detach=True)
    try:
        wait_until(container.logs)
        found = psutil.Process(_Container(container).host_pid(int(container.logs())))
        assert found.parent().cmdline()[-1] == "sleep 80 & echo $!; wait"
    finally:
        container.remove(force=True)


def test_no_engine(user):
    done = user.bisect("1.0", "1.1", "--backend", "docker", DOCKER_HOST=f"unix://{user.home}/none.sock")
    assert done.code == 4
    assert "No Docker engine answers" in done.err


@pytest.fixture
def registry(user, base_image):
    if not shutil.which("docker-registry"):
        unavailable("docker-registry is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {user.home}/store}}}}\n"
    settings += f"http: {{addr: '127.0.0.1:{port}'}}"
    with subprocess.Popen(
        ["docker-registry", "serve", user.write("registry.yml", settings)],
        stderr=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    ) as server:
        wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        yield f"127.0.0.1:{port}/demo"
        server.kill()
    remove_images(f"127.0.0.1:{port}/demo")


@pytest.mark.docker
@pytest.mark.slow
def test_dated_tags_from_a_registry(user, base_image, registry):
    for month, cost in ((8, 1), (9, 1), (10, 3)):
        make_image(base_image, f"{registry}:2024-{month:02}-01", release(f"1.{month}", cost))
        assert "error" not in engine().images.push(registry, f"2024-{month:02}-01")
    remove_images(registry)
    done = user.bisect("2024-08-01", "latest", "--image", f"{registry}:{{version}}")
    assert done.json["last_good"] == "2024-09-01"
    assert done.json["first_bad"] == "2024-10-01"
    assert f"pulling {registry}:2024-09-01" in done.err
    missing = user.bisect("1.0", "1.1", "--base-image", f"{registry}:none")
    assert missing.code == 4
    assert "No base image" in missing.err


class PagedWithToken(BaseHTTPRequestHandler):
    """The token and paging parts of the distribution specification, which Debian's registry is not set up for."""

    def do_GET(self):
        status, headers, body = 200, {}, {"tags": ["2"]}
        if self.path.startswith("/token"):
            body = {"token": "granted" * ("scope=repository" in self.path)}
        elif self.headers["Authorization"] != "Bearer granted":
            realm = f"http://{self.headers['Host']}/token"
            status, headers = 401, {"WWW-Authenticate": f'Bearer realm="{realm}",scope="repository:demo:pull"'}
        elif "last=" not in self.path:
            headers, body = {"Link": '</v2/demo/tags/list?last=1>; rel="next"'}, {"tags": ["1"]}
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def test_tags_come_in_pages_and_need_a_token():
    with HTTPServer(("127.0.0.1", 0), PagedWithToken) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert registry_tags(f"127.0.0.1:{server.server_port}/demo") == ["1", "2"]
        server.shutdown()
