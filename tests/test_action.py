"""action.yml on a pretended runner. Its shell steps really run, and what GitHub's own actions are asked is noted."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from bisector.versions.locks.location import LockFile
from tests.conftest import ROOT
from tests.repository import Repository
from tests.wheelhouse import PRINTED

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITHUB, COMMENT, GITLAB = (
    yaml.safe_load((ROOT / f"docs/examples/{name}.yml").read_text()) for name in ("github", "github-comment", "gitlab")
)
TOOLS = ("bash", "cksum", "cut", "grep", "id", "mktemp", "mkdir", "cp")
RESTORE, SAVE, UPLOAD, SETUP = (
    f"actions/{name}" for name in ("cache/restore", "cache/save", "upload-artifact", "setup-python")
)
DOWNLOAD = "actions/download-artifact"
QUICK_PYTHON = """#!/bin/sh
{needs}
[ "$1" = -m ] || exit 0
echo "$0" >> "$RUNNER_TEMP/installs"
mkdir -p "$3/bin" && cp "$0" "$3/bin/pip" && cp "$0" "$3/bin/bisector"
"""
"""Stands for Python, and then for the pip and the bisector in its venv."""
NEEDS_ITS_LIBRARY = "case $LD_LIBRARY_PATH in */fetched/lib:/cuda) ;; *) exit 127 ;; esac"


@dataclass
class Use:
    """One use of the action."""

    values: dict
    code: int = 0
    printed: str = ""
    asked: dict = field(default_factory=dict)

    def filled(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: self.values.get(found[1], ""), str(text))

    def runs(self, step):
        terms = step["if"].split(" && ") if "if" in step else []
        if self.code and "always()" not in terms:
            return False
        named = (term for term in terms if term != "always()")
        return all(bool(self.values.get(term.split()[0])) != term.endswith(" == ''") for term in named)

    def output(self, name):
        return self.filled(ACTION["outputs"][name]["value"])


class Runner:
    def __init__(self, user):
        self.user, self.fetched = user, ""
        self.bin, self.temp, self.tools = (user.home / name for name in ("bin", "temp", "tools"))
        for folder in (self.bin, self.temp, self.tools):
            folder.mkdir()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.variables = {name: value for name, value in user.variables.items() if name != "BISECTOR_CACHE_DIR"}
        self.variables |= {"PATH": str(self.bin), "RUNNER_TEMP": str(self.temp), "RUNNER_TOOL_CACHE": str(self.tools)}
        self.variables |= {"RUNNER_ENVIRONMENT": "self-hosted", "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
        self.variables |= {"GITHUB_SERVER_URL": "https://github.com", "GITHUB_RUN_ID": "1"}
        self.variables |= {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}
        self.variables["GITHUB_ACTION_PATH"] = str(ROOT)

    def python(self, path, needs=""):
        program = self.user.write(path, QUICK_PYTHON.format(needs=needs))
        program.chmod(0o755)
        return str(program)

    def use(self, context=(), **inputs):
        given = {name: about.get("default", "1.0") for name, about in ACTION["inputs"].items()} | inputs
        use = Use({f"inputs.{name}": value for name, value in given.items()} | dict(context))
        for step in filter(use.runs, ACTION["runs"]["steps"]):
            if "run" in step:
                self._run(step, use)
                continue
            name = step["uses"].partition("@")[0]
            use.asked[name] = {key: use.filled(value) for key, value in step["with"].items()}
            if name == SETUP:
                use.values["steps.python.outputs.python-path"] = self.fetched
        return use

    def _run(self, step, use):
        outputs = self.user.write("outputs", "")
        variables = self.variables | {name: use.filled(value) for name, value in step["env"].items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        variables["GITHUB_OUTPUT"] = str(outputs)
        done = subprocess.run(command, cwd=self.user.home, env=variables, capture_output=True, text=True)
        use.code, use.printed = done.returncode, use.printed + done.stdout + done.stderr
        for name, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            use.values[f"steps.{step['id']}.outputs.{name}"] = value


@pytest.fixture
def runner(user):
    return Runner(user)


def test_a_self_hosted_runner_uses_its_own_python_and_keeps_its_cache(runner):
    runner.python("bin/python3", needs="exit 1")
    new_enough = runner.python("bin/python3.11", needs='echo "$@ in $BISECTOR_CACHE_DIR"')
    use = runner.use()
    assert use.code == 0, use.printed
    assert list(use.asked) == [UPLOAD]
    assert (runner.temp / "installs").read_text().split() == [new_enough]
    assert f"cache prune --max-size 50GB in {runner.tools}/" in use.printed


def test_a_fetched_python_gets_its_library(runner):
    runner.fetched = runner.python("fetched/bin/python", needs=NEEDS_ITS_LIBRARY)
    runner.variables["LD_LIBRARY_PATH"] = "/cuda"
    use = runner.use()
    assert use.code == 0, use.printed
    assert list(use.asked) == [SETUP, UPLOAD]


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ({}, 4, "Install it on the runner"),
        ({"python": "python2"}, 2, "python2 is not"),
        ({"command": "post"}, 2, "not post"),
        ({"cache": "yes"}, 2, "not yes"),
    ],
)
def test_a_refusal_says_what_to_do(runner, inputs, code, words):
    use = runner.use(**inputs)
    assert use.code == code
    assert words in use.printed
    assert UPLOAD not in use.asked


def test_a_second_use_in_one_job_on_githubs_runner(runner):
    runner.variables["RUNNER_ENVIRONMENT"] = "github-hosted"
    runner.fetched = runner.python("fetched/bin/python", needs='mkdir -p "${BISECTOR_CACHE_DIR:-.}"')
    first, second = runner.use(), runner.use()
    assert list(first.asked) == [SETUP, RESTORE, SAVE, UPLOAD]
    assert list(second.asked) == [SETUP, SAVE, UPLOAD]
    assert [use.asked[UPLOAD]["name"] for use in (first, second)] == ["bisector-run", "bisector-run-2"]
    assert first.asked[SAVE]["key"] != second.asked[SAVE]["key"]
    assert second.asked[SAVE]["key"].startswith(first.asked[RESTORE]["restore-keys"])
    assert len((runner.temp / "installs").read_text().split()) == 1


@pytest.mark.parametrize(
    ("event", "ref", "saves"),
    [
        ("push", "refs/heads/main", True),
        ("schedule", "refs/heads/main", True),
        ("push", "refs/tags/v1", False),
        ("pull_request", "refs/pull/7/merge", False),
        ("pull_request_target", "refs/heads/main", False),
        ("merge_group", "refs/heads/gh-readonly-queue/main/pr-7", False),
    ],
)
def test_the_cache_is_saved_only_where_other_runs_can_read_it(runner, event, ref, saves):
    runner.python("bin/python3")
    runner.variables |= {"GITHUB_EVENT_NAME": event, "GITHUB_REF": ref}
    use = runner.use(cache="upload")
    assert use.asked[RESTORE]["key"]
    assert (SAVE in use.asked) == saves


def test_the_example_runs_where_the_cache_is_saved():
    triggers = GITHUB[True]  # YAML reads `on` as a truth value
    assert triggers["push"] == {"branches": ["main"], "paths": triggers["pull_request"]["paths"]}


def test_no_action_runs_on_node_20():
    first_on_node_24 = {"actions/checkout": 5, SETUP: 6, RESTORE: 5, SAVE: 5, UPLOAD: 6, DOWNLOAD: 7}
    steps = [*ACTION["runs"]["steps"], *GITHUB["jobs"]["gate"]["steps"], *COMMENT["jobs"]["comment"]["steps"]]
    for name, version in (step["uses"].split("@v") for step in steps if "@" in step.get("uses", "")):
        assert int(version) >= first_on_node_24[name], name


def test_the_examples_baselines_are_what_the_change_was_merged_into(runner, monkeypatch):
    repo = Repository(runner.user.home / "repo")
    branched = repo.commit("Start", {"uv.lock": "at the branching"})
    repo.git("switch", "-c", "change")
    repo.commit("The change")
    repo.git("switch", "main")
    target = repo.commit("Before the first run", {"uv.lock": "merged into"})
    repo.commit("Before the re-run", {"uv.lock": "later"})
    repo.git("switch", "--detach", target)
    repo.git("merge", "--no-ff", "change")
    monkeypatch.chdir(repo.folder)

    def text_at(baseline):
        return LockFile.at(baseline).in_git("uv.lock", ".")

    def on_gitlab(**variables):
        script = "\n".join(
            ['pip() { :; }; bisector() { [ "$1" != gate ] || echo "$3"; }', *GITLAB["performance"]["script"]]
        )
        variables["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = branched
        return subprocess.check_output([runner.bin / "bash", "-ec", script], env=variables, text=True).strip()

    unless_pushed = r"\$\{\{ github.event_name == 'push' && \S+ \|\| '(.*)' }}"
    assert (
        text_at(re.sub(unless_pushed, r"\1", GITHUB["jobs"]["gate"]["steps"][-1]["with"]["baseline"])) == b"merged into"
    )
    assert text_at(on_gitlab(CI_MERGE_REQUEST_TARGET_BRANCH_SHA=target)) == b"merged into"
    assert text_at(on_gitlab()) == b"at the branching"


@pytest.mark.parametrize(("server", "uploads"), [("https://github.example.com", False), ("https://acme.ghe.com", True)])
def test_enterprise_server_gets_no_upload(runner, server, uploads):
    runner.python("bin/python3")
    runner.variables["GITHUB_SERVER_URL"] = server
    use = runner.use()
    assert use.code == 0
    assert (UPLOAD in use.asked) == uploads
    assert Path(use.output("folder")).parent == runner.temp


@pytest.mark.parametrize(("failing", "code", "warned"), [("gate", 3, False), ("cache", 0, True)])
def test_only_the_gate_decides_the_exit_code(runner, failing, code, warned):
    runner.python("bin/python3", needs=f'[ "$1" != {failing} ] || exit 3')
    use = runner.use()
    assert use.code == code
    assert ("::warning::" in use.printed) == warned
    assert UPLOAD in use.asked


def test_the_gate_gets_no_token_and_notes_its_pull_request(runner):
    runner.python("bin/python3", needs='[ "$1" != gate ] || export -p')
    use = runner.use(token="the-token", context={"github.event.pull_request.number": "7"})
    assert "BISECTOR_CACHE_DIR" in use.printed
    assert "the-token" not in f"{use.printed}{use.asked}"
    assert Path(use.output("folder"), "pull-request.txt").read_text() == "7\n"


def test_the_comment_runs_no_gate_and_restores_no_cache(runner):
    runner.variables["RUNNER_ENVIRONMENT"] = "github-hosted"
    runner.fetched = runner.python("fetched/bin/python", needs='echo "$@ with ${GITHUB_TOKEN:-none}"')
    use = runner.use(command="comment", token="the-token", context={"github.event.workflow_run.id": "30"})
    assert use.code == 0, use.printed
    assert list(use.asked) == [SETUP, DOWNLOAD]
    asked = use.asked[DOWNLOAD]
    assert asked["run-id"] == "30"
    assert asked["pattern"] == "bisector-run*"
    assert Path(asked["path"]).parent == runner.temp
    with_the_token = [line for line in use.printed.splitlines() if "the-token" in line]
    assert with_the_token == [f"comment --post {asked['path']} with the-token"]
    assert "gate --" not in use.printed


@pytest.mark.slow
def test_a_real_install_and_two_real_gates(runner, user):
    user.house.history([1, 1, 3])
    runner.variables["PATH"] = user.variables["PATH"]
    options = "\n".join(map(str, (*user.house.options, *PRINTED)))
    for candidate, code, verdict in (("1.1", 0, "no_regression"), ("1.2", 1, "regression")):
        use = runner.use(python=sys.executable, candidate=candidate, workloads="work.py\n", options=options)
        assert use.code == code, use.printed
        assert use.output("verdict") == verdict
        assert json.loads(Path(use.output("folder"), "result.json").read_text())["verdict"] == verdict
    assert list(runner.tools.glob("*/*"))
