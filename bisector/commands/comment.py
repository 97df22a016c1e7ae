"""`bisector comment`: the gate's result as a comment, and posting it from a `workflow_run` job."""

import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bisector.commands.pull_request import GitHub, WorkflowRun
from bisector.commands.uploaded_results import read_uploaded
from bisector.errors import InputError
from bisector.report.formats.comment import NO_RESULT, comment

NEVER_RAN = ("cancelled", "skipped", "action_required")
"""Conclusions of a workflow run. The last is of one that waits for a maintainer's approval."""


class _Event(BaseModel):
    workflow_run: WorkflowRun


def comment_on(folder: Path, only_if_wrong: bool = False) -> str:
    uploaded = read_uploaded(folder)
    if not uploaded.entries:
        raise InputError(f"{folder} has no result.json of a gate. Give the run folder of `bisector gate`.")
    is_wanted = not only_if_wrong or any(entry.is_wrong for entry in uploaded.entries)
    return comment(uploaded.entries, uploaded.warnings) if is_wanted else ""


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(f"--post needs {name}, as in a job on GitHub. See docs/examples/github-comment.yml.")
    return value


def _workflow_run() -> WorkflowRun:
    try:
        return _Event.model_validate_json(Path(_variable("GITHUB_EVENT_PATH")).read_bytes()).workflow_run
    except (OSError, ValidationError):
        raise InputError(
            "--post is for a workflow that `workflow_run` starts, apart from the gate's. "
            "See docs/examples/github-comment.yml."
        ) from None


def post(folder: Path, only_if_wrong: bool = False) -> str:
    """Returns what was done. Which pull request it is comes from GitHub, and never from the folder alone."""
    run = _workflow_run()
    github = GitHub(_variable("GITHUB_API_URL"), _variable("GITHUB_TOKEN"), run.repository.full_name)
    if run.event != "pull_request" or run.conclusion in NEVER_RAN:
        return "No comment: that was no finished run for a pull request."
    uploaded = read_uploaded(folder)
    numbers = github.pull_requests_of(run)
    if uploaded.pull_requests:  # one branch can have a pull request for each of several bases
        numbers = [number for number in numbers if number in uploaded.pull_requests]
    if len(numbers) != 1:
        return f"No comment: no one open pull request is that run's and still at {run.head_sha}."
    [number] = numbers

    marker = f"<!-- bisector gate, workflow {run.workflow_id} -->"
    text = comment(uploaded.entries, uploaded.warnings, run.conclusion != "success") if uploaded.entries else NO_RESULT
    body = f"{marker}\n{text}\n\nFor {run.head_sha}. [The run]({run.html_url}) has the whole report.\n"
    if earlier := github.own_comment(number, marker):
        github.edit_comment(earlier, body)
        return f"Updated the comment on pull request {number}."
    if not uploaded.entries:
        return "No comment: the run uploaded no gate's result."
    if only_if_wrong and run.conclusion == "success" and not any(entry.is_wrong for entry in uploaded.entries):
        return "No comment: nothing is wrong."
    github.add_comment(number, body)
    return f"Commented on pull request {number}."
