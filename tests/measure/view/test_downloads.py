"""What was fetched is fetched once. What was computed is computed by every process."""

import gzip
import io
import random
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.conftest import unavailable
from tests.measure.view.trees import EVERY_MEANS

MODEL = random.Random(0).randbytes(200_000)
FETCH = "import os, shutil, tarfile, urllib.request as web\npath = os.path.expanduser('~/.cache/x')\n"
COMPUTE = (
    "print(os.path.getsize(path), os.path.exists('weights.bin'))\nopen('weights.bin', 'wb').write(bytes(200_000))\n"
)
ONLY_ONCE = ["200000 False"] * 2


def archive():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        member = tarfile.TarInfo("x")
        member.size = len(MODEL)
        tar.addfile(member, io.BytesIO(MODEL))
    return packed.getvalue()


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body, headers = archive() if self.path == "/archive" else MODEL, {}
        if self.path == "/encoded":
            packed = gzip.compress(MODEL)
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
            headers = {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"}
        elif self.path.startswith("/half"):
            start = 100_000 * int(self.path[-1])
            body, headers = MODEL[start:][:100_000], {"Content-Range": f"bytes {start}-{start + 99_999}/200000"}
        self.send_response(200)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def if_missing(fetch, hub):
    return f"{FETCH}url = {hub.url!r}\nif not os.path.exists(path):\n    {fetch}\n"


@EVERY_MEANS
def test_a_download_is_shared_and_a_result_of_the_same_size_is_not(machine, hub):
    assert machine.run(if_missing("web.urlretrieve(url, path)", hub) + COMPUTE) == ONLY_ONCE
    assert hub.requests == 1
    assert not (machine.home / ".cache/x").exists()


@pytest.mark.parametrize("means", ["overlay"])
@pytest.mark.parametrize(
    ("fetch", "requests"),
    [
        ("import requests; open(path, 'wb').write(requests.get(url + '/encoded').content)", 1),
        ("open(path, 'wb').write(b''.join(web.urlopen(f'{url}/half{half}').read() for half in '01'))", 2),
        ("tarfile.open(fileobj=web.urlopen(url + '/archive'), mode='r|gz').extractall(os.path.dirname(path))", 1),
        ("os.system(f'curl -s {url} -o {path}.part && mv {path}.part {path}')", 1),
        ("os.system(f'curl -s {url}/archive | tar xz -C ~/.cache')", 1),
    ],
    ids=["encoded", "in parts", "unpacked", "curl", "curl and tar"],
)
def test_ways_to_fetch(machine, hub, fetch, requests):
    if "curl" in fetch and not shutil.which("curl"):
        unavailable("curl is not installed")
    assert machine.run(if_missing(fetch, hub) + COMPUTE) == ONLY_ONCE
    assert hub.requests == requests


@pytest.mark.parametrize("means", ["overlay"])
def test_two_that_take_turns_fetch_once_also_in_their_first_call(machine, hub):
    machine.run(f"{FETCH}def workload():\n    os.path.exists(path) or web.urlretrieve({hub.url!r}, path)")
    assert hub.requests == 1


@pytest.mark.parametrize("means", ["overlay"])
@pytest.mark.parametrize(
    "fetch",
    [
        "open(path, 'wb').write(web.urlopen(url).read()[:-1] + b'!')",
        "web.urlretrieve(url, path); open('features', 'w').write('computed')",
        "web.urlretrieve(url, path); import colorsys; colorsys.rgb_to_hls(1, 0, 0)",
        "os.system(f'curl -s {url} -o {path}'); import colorsys; colorsys.rgb_to_hls(1, 0, 0)",
        "import http.server as own, threading; open('result', 'w').write('computed'); "
        "server = own.HTTPServer(('127.0.0.1', 0), own.SimpleHTTPRequestHandler); "
        "threading.Thread(target=server.handle_request).start(); "
        "web.urlretrieve(f'http://127.0.0.1:{server.server_port}/result', path); os.remove('result')",
    ],
    ids=[
        "changed after the download",
        "a result made with it",
        "a call made with it",
        "a call after curl",
        "from its own server",
    ],
)
def test_no_process_is_spared_its_work(machine, hub, fetch):
    printed = machine.run(if_missing(f"{fetch}; print('worked')", hub))
    assert ["worked" in text for text in printed] == [True, True]


@pytest.mark.parametrize("means", ["overlay"])
def test_a_copy_of_a_download_is_computed_and_later_calls_do_not_cost_the_download(machine, hub):
    copying = (
        "import colorsys, time\nif not os.path.exists('clean'):\n    colorsys.rgb_to_hls(1, 0, 0); time.sleep(0.02)\n"
    )
    copying += "    shutil.copy(path, 'clean'); print('worked')"
    assert machine.run(if_missing("web.urlretrieve(url, path)", hub) + copying) == ["worked", "worked"]
    assert hub.requests == 1


LIBRARY = """import os, urllib.request
def load(url):
    model, kernel = (os.path.expanduser(f"~/.cache/{name}/file") for name in ("hub", "kernels"))
    if not os.path.exists(model):
        urllib.request.urlretrieve(url, model)
    if not os.path.exists(kernel):
        with open(kernel, "w") as file:
            file.write("compiled")
    return open(model).read(), open(kernel).read()
"""


@EVERY_MEANS
def test_the_users_model_is_used_and_what_their_runs_compiled_is_not(machine, hub):
    machine.put("colorsys.py", LIBRARY)
    theirs = [machine.put(machine.home / ".cache" / name / "file", "theirs") for name in ("hub", "kernels")]
    source = f"import sys\nsys.path.insert(0, '.')\nimport colorsys\nprint(*colorsys.load({hub.url!r}))"
    assert machine.run(source) == ["theirs compiled"] * 2
    assert hub.requests == 0
    assert {path.read_text() for path in theirs} == {"theirs"}


@pytest.mark.parametrize("means", ["overlay"])
def test_an_old_cache_is_found_in_a_tool_that_exits_with_1(machine, hub):
    machine.put("colorsys.py", LIBRARY)
    for name in ("hub", "kernels"):
        machine.put(machine.home / ".cache" / name / "file", "theirs")
    source = f"import sys\nsys.path.insert(0, '.')\nimport colorsys\nprint(*colorsys.load({hub.url!r}))\nsys.exit(1)"
    assert machine.block(source, sides=1).output["a"].strip() == "theirs compiled"
