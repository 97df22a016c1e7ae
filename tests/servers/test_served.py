"""Real servers and clients on this interpreter."""

import os
import socket
import sys
from dataclasses import replace

import psutil
import pytest

from bisector.measure.block import BlockTask
from bisector.measure.servers.served import _with_the_servers_waits
from bisector.measure.session import Subject
from bisector.model.candidate import Environment
from bisector.model.measurement import Effort
from bisector.model.question import Check
from bisector.probe.protocol import Serving, Span
from bisector.workload.read import Reading, read_command, read_server
from tests.conftest import setting

SERVER = """import http.server, os, sys, time
began, served = time.time(), 0
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        global served
        served += 1
        self.send_response({status})
        self.end_headers()
print("pid", os.getpid(), flush=True)
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
CLIENT = """import http.client, sys
for _ in range(10):
    try:
        connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
        connection.request("GET", "/")
        connection.getresponse()
    except OSError:
        pass
"""
OURS = Environment("", sys.executable, "", "")


def block(folder, status="200", serve="python server.py", client="python client.py {port}", timeout=60):
    (folder / "server.py").write_text(SERVER.format(status=status))
    (folder / "client.py").write_text(CLIENT)
    [workload] = read_command(client, Reading(), folder)
    check = Check(replace(workload, server=read_server(serve, Reading(), folder)), as_posted=True)
    subjects, place = (Subject("a", OURS),), replace(setting(folder, timeout), ends=(OURS,))
    return BlockTask(0, check, "confirm", subjects, place, effort=Effort(brief=True))()


@pytest.mark.parametrize("serve", ["python server.py", "sleep 0.3; setsid python server.py &"])
def test_a_server_is_waited_for_warmed_up_and_ended(tmp_path, serve):
    result = block(tmp_path, serve=serve)
    [outcome] = result.block.outcomes
    assert (outcome.status, outcome.requests_in_a_run, outcome.failed_requests) == ("ok", 10, 0), outcome.reason
    assert not psutil.pid_exists(int(result.output["a"].split()[1]))


def test_it_may_answer_that_it_is_still_loading(tmp_path):
    [outcome] = block(tmp_path, "503 if self.path == '/' and served < 15 else 200").block.outcomes
    assert (outcome.status, outcome.failed_requests) == ("ok", 0)


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ({"status": "500"}, "10 of 10 requests failed, with the status 500"),
        ({"status": "200 if self.path == '/health' else 1 / 0"}, "10 of 10 requests got no answer"),
        ({"status": "200 if served < 15 else os._exit(3)"}, "the server ended under load: exited with status 3"),
        ({"status": "200 if served < 15 else 500"}, "requests failed, with the status 500"),
        ({"serve": "python -c 'import nothing_here'"}, "No module named 'nothing_here'"),
        ({"serve": "echo no model given"}, "did not come to answer: it ended: no model given"),
        ({"serve": "echo loading; sleep 99", "timeout": 1}, "time-out of 1 s while setting up: loading"),
        ({"client": "echo 5 req/s"}, "its client got no answer from it"),
    ],
)
def test_failures_are_never_speed(tmp_path, how, reason):
    outcome = block(tmp_path, **how).block.outcomes[0]
    assert outcome.status != "ok"
    assert reason in outcome.reason


def test_a_client_that_is_not_found_is_not_put_down_to_the_server(tmp_path):
    reason = block(tmp_path, client="no-such-client {port}").block.outcomes[0].reason
    assert "Install no-such-client so that it is on your PATH" in reason
    assert "the server" not in reason


def test_a_client_that_becomes_another_program_is_told_by_its_status(tmp_path):
    (tmp_path / "other.py").write_text("import os\nos.execvp('sh', ['sh', '-c', 'exit 3'])\n")
    outcome = block(tmp_path, client="python other.py").block.outcomes[0]
    assert "exited with status 3" in outcome.reason


def test_another_programs_listener_is_not_measured(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(socket, "create_server", lambda *_: socket.socket(fileno=os.dup(other.fileno())))
        [outcome] = block(tmp_path, serve="sleep 99", timeout=1).block.outcomes
    assert (outcome.status, outcome.requests) == ("timeout", 0)


@pytest.mark.parametrize(("queued", "left"), [(0.004, 0.005), (0.009, 0.003), (0.0, 0.009)])
def test_the_servers_wait_for_a_core_is_taken_out_and_never_its_work(queued, left):
    [span] = _with_the_servers_waits([Span(0.01, 0.001)], 2, Serving(2 * 0.003, 2 * queued, 0))
    assert span.running == pytest.approx(left)
