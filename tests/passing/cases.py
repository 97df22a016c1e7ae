"""What the gates on accidents and on healthy workloads have in common."""

import json
import socket
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field

GOOD, BAD = 0.03, 0.15
"""Seconds for one piece of work. Sleeping takes them on any machine."""
SLEEPS = "import time\ndef work(*_):\n    time.sleep(COST)\n    return 1\n"
TOOL = {"{info}/entry_points.txt": "[console_scripts]\ndemo = demo:main\n"}
SERVER = """
    import http.server, sys, demo
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            try:
                code = 200 if self.path == "/health" else 404 if self.path != "/run" else demo.work() and 200
            except Exception:
                code = 500
            self.send_response(code); self.send_header("Content-Length", "0"); self.end_headers()
        def log_message(self, *_): pass
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
CLIENT = """
    import http.client, subprocess, sys, time
    def get(path):
        connection = http.client.HTTPConnection("127.0.0.1", PORT)
        connection.request("GET", path)
        return connection.getresponse().status
    server = subprocess.Popen([sys.executable, "server.py", "PORT"])
    while True:
        try:
            get("/health"); break
        except OSError:
            time.sleep(0.01)
    LOAD
    server.terminate(); server.wait()
"""


def client(load):
    return textwrap.dedent(CLIENT).replace("LOAD", textwrap.dedent(load).strip())


def cells(*sources):
    code = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"cells": code, "nbformat": 4})


@dataclass(frozen=True)
class Case:
    name: str
    ends_in: str
    """`fail`, `pass`, or the kind of doubt."""
    work: str = "import demo\ndef workload():\n    return demo.work()"
    """The workload's text. Empty for a command."""
    demo: str = SLEEPS
    """The package, with COST."""
    new: str = ""
    """The candidate's, where that has other code."""
    files: dict = field(default_factory=dict)
    words: tuple = ()
    file: str = "work.py"
    ran_before: bool = False
    """Its author has run it once with the baseline."""

    def __str__(self):
        return self.name

    def gate(self, user, costs):
        """How it ended, and the gate's process."""
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = str(free.getsockname()[1])
        for minor, (code, cost) in enumerate(zip((self.demo, self.new or self.demo), costs, strict=True)):
            text = textwrap.dedent(code).replace("COST", repr(cost))
            user.house.add("demo", f"1.{minor}", text, more=TOOL if "def main" in text else {})
        for name, text in {self.file: self.work, **self.files}.items():
            user.write(name, textwrap.dedent(text).replace("PORT", port) + "\n")
        (user.home / "home").mkdir(exist_ok=True)
        user.variables["HOME"] = str(user.home / "home")
        if self.ran_before:
            wheel = str(user.house.folder / "demo-1.0-py3-none-any.whl")
            words = [self.file] if self.work else ["-c", "import demo; demo.main()"]
            subprocess.run(
                [sys.executable, *words], cwd=user.home, env=user.variables | {"PYTHONPATH": wheel}, check=True
            )
        workload = ("--workload", self.file) if self.work else ()
        ends = "--package", "demo", "--baseline", "1.0", "--candidate", "1.1"
        done = user.measure("gate", *workload, *ends, "--threshold", "50%", "--inconclusive", "pass", *self.words)
        doubts = [judged["doubt"] for judged in done.json["workloads"] if judged["doubt"]] if done.out else []
        verdict = done.json["verdict"] if done.out else ""
        ended = {(0, "no_regression"): "pass", (1, "regression"): "fail"}.get((done.code, verdict))
        return ended or (doubts[0] if doubts and done.code == 4 else f"exit {done.code}"), done
