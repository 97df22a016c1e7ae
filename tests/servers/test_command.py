"""Servers through the command line."""

import pytest

SERVER = """import http.server, sys, demo
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(demo.answer() if self.path == "/" else 404)
        self.send_header("Cost", demo.COST)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
CLIENT = """import http.client, os, time
def workload():
    connection = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
    connection.request("GET", "/")
    return int(connection.getresponse().headers["Cost"])
"""
SAYS_ITS_RATE = """import client, demo, time
cost = min(client.workload() for _ in range(10))
time.sleep(0.3)
print("client of", demo.COST, 1000 / cost + time.time() % 0.01, "req/s")
"""
SERVE = "--serve", "python server.py {port}", "--no-latest"


def version(cost, status="200"):
    answer = f"def answer():\n time.sleep(COST / 1000)\n return {status}\n"
    return f"import itertools, time\nCOST, n = {cost}, itertools.count()\n{answer}"


@pytest.fixture(autouse=True)
def files(user):
    for name, text in {"server.py": SERVER, "client.py": CLIENT, "rate.py": SAYS_ITS_RATE}.items():
        user.write(name, text)


def test_a_function_as_the_client_and_a_version_that_fails_requests(user):
    user.house.history([version(3), version(3), version(1, "500 if next(n) % 4 else 200"), version(40)])
    user.explains = True
    result = user.time("1.0", "1.3", *SERVE, "--no-explain", workload="client.py").json
    assert (result["timed"]["kind"], result["last_good"], result["suspects"]) == ("server", "1.1", ["1.2", "1.3"])
    assert "requests failed" in result["untested"][0]["reason"]
    assert result["explanation"][0]["name"].startswith("answer")


def test_the_client_stays_the_same(user):
    user.house.history([version(2), version(8)])
    done = user.measure("gate", *SERVE, "--command", "python rate.py", "--baseline", "1.0", "--candidate", "1.1")
    assert done.json["workloads"][0]["ratio"]["estimate"] == pytest.approx(4, rel=0.01)
    assert "client of 2" in (log := (done.folder / "logs/1.1.log").read_text())
    assert "client of 8" not in log


def test_a_few_failed_requests_get_no_pass(user):
    user.house.history([version(3), version(3, "200 if next(n) % 5 else 404")])
    done = user.measure("gate", *SERVE, "--workload", "client.py", "--baseline", "1.0", "--candidate", "1.1")
    assert done.code == 4
    assert "of its requests failed, and 0% with 1.0" in done.err


@pytest.mark.slow
def test_equal_servers_pass(user):
    user.house.history([version(3), version(3)])
    words = "--workload", "client.py", "--baseline", "1.0", "--candidate", "1.1", "--threshold", "200%"
    assert user.measure("gate", *SERVE, *words).code == 0
