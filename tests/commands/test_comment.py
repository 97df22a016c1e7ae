"""The comment on a pull request, against a local server that answers as GitHub's API does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bisector.commands.comment import comment_on, post
from bisector.errors import CannotMeasure, InputError
from bisector.report.formats.comment import Entry, comment
from tests.conftest import ROOT

SHA = "a" * 40
OURS = {"id": 1, "full_name": "acme/lib", "owner": {"login": "acme"}}
FORK = {"id": 2, "full_name": "guest/lib", "owner": {"login": "guest"}}
BOT, GUEST = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "guest", "type": "User"}
RUN = {"id": 30, "workflow_id": 5, "event": "pull_request", "conclusion": "failure", "html_url": "/runs/30"}
RUN |= {"head_sha": SHA, "head_branch": "up#grade", "head_repository": FORK, "repository": OURS, "pull_requests": []}


def pull(number, **head):
    return {"number": number, "head": {"sha": SHA, "ref": "up#grade", "repo": FORK} | head}


def workload(name, verdict="regression", ratio=2.0, **more):
    interval = {"estimate": ratio, "low": ratio * 0.9, "high": ratio * 1.1} if ratio else None
    return {"name": name, "verdict": verdict, "ratio": interval, "metric": "time"} | more


class Api(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def _answer(self):
        hub, address = self.server, urlsplit(self.path)
        query, path = dict(parse_qsl(address.query)), address.path.removeprefix("/repos/acme/lib").split("/")[1:]
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if self.headers["Authorization"] != "Bearer the-token" or (sent and not hub.may_write):
            return 403, {}
        match self.command, path:
            case "GET", ["user"]:
                return (403, {}) if hub.author == BOT else (200, hub.author)
            case "GET", ["pulls"]:
                found = hub.pulls if query["head"] == "guest:up#grade" else []
            case "GET", ["issues", number, "comments"]:
                found = [item for item in hub.comments if item["on"] == int(number)]
            case "POST", ["issues", number, "comments"]:
                hub.add(int(number), hub.author, sent["body"])
                return 201, {}
            case "PATCH", ["issues", "comments", number]:
                hub.comments[int(number) - 1] |= sent
                return 200, {}
        size = int(query["per_page"])
        return 200, found[(int(query["page"]) - 1) * size :][:size]

    def do_GET(self):
        refusal = self.server.refusals.get((self.command, self.path.rpartition("/")[2]))
        status, answer, headers = refusal or (*self._answer(), {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET


class Hub(HTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Api)
        self.pulls, self.comments, self.author, self.may_write = [pull(7)], [], BOT, True
        self.refusals = {}
        """A status, a body and headers, by the method and the last part of the path."""
        self.event, self.results = home / "event.json", home / "results"
        self.variables = {"GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}", "GITHUB_TOKEN": "the-token"}
        self.variables["GITHUB_EVENT_PATH"] = str(self.event)
        self.ran()

    def add(self, number, author, body):
        self.comments.append({"id": len(self.comments) + 1, "on": number, "user": author, "body": body})

    def ran(self, **changes):
        self.event.write_text(json.dumps({"workflow_run": RUN | changes}))

    def upload(self, *workloads, job="bisector-run", number=7):
        folder = self.results / job
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "result.json").write_text(json.dumps({"workloads": workloads}))
        (folder / "pull-request.txt").write_text(f"{number}\n")
        return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


@pytest.mark.parametrize("author", [BOT, {"login": "maintainer", "type": "User"}])
def test_one_comment_updates_itself_and_leaves_a_copy_alone(hub, author):
    hub.author = author
    copied = "<!-- bisector gate, workflow 5 -->\nmine"
    for _ in range(120):
        hub.add(7, GUEST, copied)
    hub.upload(workload("load"))
    post(hub.results)
    assert "fail" in hub.comments[120]["body"]
    hub.upload(workload("load", "no_regression", 1.0))
    hub.ran(conclusion="success")
    post(hub.results)
    *others, ours = hub.comments
    assert [item["body"] for item in others] == [copied] * 120
    assert "bisector: pass" in ours["body"]


@pytest.mark.parametrize(
    ("pulls", "claimed", "run", "commented"),
    [
        ([pull(7), pull(8)], 8, {}, [8]),
        ([pull(7)], "", {}, [7]),
        ([pull(7), pull(8)], "", {}, []),
        ([pull(7), pull(9, sha="b" * 40)], 9, {}, []),
        ([pull(7, sha="b" * 40)], 7, {}, []),
        ([pull(7, repo=FORK | {"id": 3})], 7, {}, []),
        ([pull(7, ref="other")], 7, {}, []),
        ([pull(7, repo=None)], 7, {}, []),
        ([pull(7)], 7, {"head_repository": None}, []),
        ([pull(7)], 7, {"event": "push"}, []),
        ([pull(7)], 7, {"conclusion": "cancelled"}, []),
    ],
)
def test_only_the_runs_own_pull_request_gets_it(hub, pulls, claimed, run, commented):
    hub.pulls = pulls
    hub.ran(**run)
    hub.upload(workload("load"), number=claimed)
    post(hub.results)
    assert [item["on"] for item in hub.comments] == commented


@pytest.mark.parametrize(
    "result",
    [
        b"\xff",
        b"[" * 5000,
        b'{"workloads": []}',
        json.dumps({"workloads": [workload("a", "@everyone")]}).encode(),
        json.dumps({"workloads": [workload("a", ratio=float("nan"))]}).encode(),
        json.dumps({"workloads": [workload("a", ratio=1e300)]}).encode(),
    ],
    ids=range(6),
)
def test_an_earlier_pass_does_not_outlive_a_result_that_cannot_be_read(hub, result):
    folder = hub.upload(workload("load", "no_regression", 1.0))
    post(hub.results)
    assert "a result may be missing" in hub.comments[0]["body"]  # since the run has failed
    (folder / "result.json").write_bytes(result)
    post(hub.results)
    assert ["no result" in item["body"] for item in hub.comments] == [True]


def test_each_job_counts_and_a_link_is_not_followed(hub):
    fine = hub.upload(workload("load", "no_regression", 1.0))
    linked = hub.upload(job="bisector-run-2") / "result.json"
    linked.unlink()
    linked.symlink_to(fine / "result.json")
    assert "cannot tell\n\nOf 2 benchmarks: 1 not measured and 1 within" in comment_on(hub.results)


def test_two_hundred_benchmarks_give_a_short_comment_with_the_worst_first(hub):
    cause = {"culprit": {"package": "numpy", "from": "1.0", "to": "1.1"}}
    entries = [workload(f"{'long ' * 200}{number}", ratio=1.1 + number / 100) for number in range(197)]
    entries += [workload("gain", "improvement", 0.1), workload("worst", ratio=9, bisection=cause)]
    text = comment_on(hub.upload(*entries, workload("crash", ratio=None, observed="ValueError")))
    lines = [line for line in text.splitlines() if line.startswith("- ")]
    assert lines[:2] == [
        "- **Worse** ` crash `: ` ValueError `",
        "- **Worse** ` worst `: 9.00× slower (95% interval 8.10× to 9.90×), caused by ` numpy 1.0 → 1.1 `",
    ]
    assert "long 196 `" in lines[2]
    assert lines[10:] == ["- and 190 more, in the run's report"]
    assert len(text) < 2000


PIECES = [
    "`",
    "``",
    "\\",
    "\n",
    "\r",
    " ",
    "<b>",
    "@me",
    "#1",
    "[a](b)",
    "**",
    "|",
    "::error::",
    "##[",
    "\x1b[0m",
    "\0",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=40)).map("".join))
@example("`\x00`")
@example("")
def test_a_name_stays_text(name):
    def outside_code(text):
        blocks = MarkdownIt().parse(text)
        return [
            (part.type, part.content) for block in blocks for part in block.children or [block] if part.tag != "code"
        ]

    text, plain = (
        comment([Entry(word, "untested", reason=f"{word}.", job=f"{word}.")], [word]) for word in (name, "a")
    )
    assert outside_code(text) == outside_code(plain)
    assert "@me" not in text
    assert "##[" not in text
    assert len(text.splitlines()) == len(plain.splitlines())


def test_a_refusal_says_what_to_do(hub, monkeypatch):
    with pytest.raises(InputError, match="Give the run folder"):
        comment_on(hub.results)
    hub.upload(workload("load"))
    hub.may_write = False
    with pytest.raises(CannotMeasure, match="pull-requests: write"):
        post(hub.results)
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(InputError, match="needs GITHUB_TOKEN"):
        post(hub.results)
    hub.event.write_text('{"pull_request": {}}')
    with pytest.raises(InputError, match="workflow_run"):
        post(hub.results)


@pytest.mark.parametrize(
    ("status", "message", "headers", "next_step"),
    [
        (403, "Resource not accessible by integration", {"x-ratelimit-remaining": "9"}, "pull-requests: write"),
        (403, "Unable to create comment because issue is locked.", {}, "Unlock"),
        (403, "API rate limit exceeded", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "3660"}, "01:01:00 UTC"),
        (403, "You have exceeded a secondary rate limit.", {"retry-after": "60"}, "again in 60 s"),
        (403, "You have exceeded a secondary rate limit.", {}, "again in a few minutes"),
        (429, "Too many", {}, "again in a few minutes"),
        (401, "Bad credentials", {}, "expired"),
    ],
)
def test_a_refusal_has_githubs_own_reason(hub, status, message, headers, next_step):
    hub.upload(workload("load"))
    hub.refusals["POST", "comments"] = status, {"message": message}, headers
    with pytest.raises(CannotMeasure, match=next_step) as refusal:
        post(hub.results)
    assert message in str(refusal.value)


def test_a_rate_limit_does_not_lead_to_a_second_comment(hub):
    hub.author = {"login": "maintainer", "type": "User"}
    hub.upload(workload("load"))
    post(hub.results)
    hub.refusals["GET", "user"] = 403, {"message": "You have exceeded a secondary rate limit."}, {}
    with pytest.raises(CannotMeasure, match="rate limit"):
        post(hub.results)
    assert len(hub.comments) == 1


def test_one_artifact_is_downloaded_with_no_folder_of_its_own(hub):
    hub.upload(workload("load"), job="")
    assert post(hub.results) == "Commented on pull request 7."


def test_the_command_posts_a_real_gates_result(hub, user):
    done = user.call("comment", "--post", ROOT / "tests/samples/format-1/gate", **hub.variables)
    assert done.code == 0, done.err
    assert done.out == "Commented on pull request 7.\n"
    assert "**Worse** ` work.py `" in hub.comments[0]["body"]
