"""GitHub's REST API, as far as it takes to keep one comment on the pull request of a workflow run."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from itertools import count
from typing import Any

import requests
import urllib3
from pydantic import BaseModel
from requests.adapters import HTTPAdapter

from bisector.errors import CannotMeasure
from bisector.packages.index.http import BACKOFF, LONGEST_RETRY_AFTER, PASSING_FAULTS, RETRIES, longest_silence
from bisector.words import printable

PER_PAGE = 100
"""The most that GitHub gives."""
NOT_ALLOWED = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
MAY_BE_A_LIMIT = (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
LONGEST_REASON = 300
"""Characters. GitHub's own are a sentence or two."""


class Account(BaseModel):
    login: str


class Repository(BaseModel):
    id: int
    full_name: str
    owner: Account


class WorkflowRun(BaseModel):
    """As GitHub tells of it in the event. Its `pull_requests` are of no use: for a fork there are none."""

    id: int
    workflow_id: int
    event: str
    conclusion: str | None
    html_url: str
    head_sha: str
    head_branch: str | None
    head_repository: Repository | None
    """None once the fork is deleted."""
    repository: Repository


def _reason(response: requests.Response) -> str:
    """In GitHub's words. A 403 alone does not tell a missing permission from a rate limit or a locked conversation."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return printable(" ".join(str(response.json()["message"]).split()))[:LONGEST_REASON]
    return ""


def _end_of_rate_limit(response: requests.Response) -> str | None:
    """When to ask again. None unless the request was refused for a rate limit."""
    if response.status_code not in MAY_BE_A_LIMIT:
        return None
    headers = response.headers
    with contextlib.suppress(KeyError, ValueError):
        return f"in {int(headers['retry-after'])} s"
    if headers.get("x-ratelimit-remaining") == "0":
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            return f"after {datetime.fromtimestamp(int(headers['x-ratelimit-reset']), UTC):%H:%M:%S} UTC"
    is_a_limit = response.status_code == HTTPStatus.TOO_MANY_REQUESTS or "rate limit" in _reason(response).lower()
    return "in a few minutes" if is_a_limit else None


def _refusal(method: str, path: str, response: requests.Response) -> CannotMeasure:
    reason = _reason(response)
    if end := _end_of_rate_limit(response):
        next_step = f"The token has reached a rate limit. Run this job again {end}."
    elif "is locked" in reason:
        next_step = "Unlock the pull request's conversation, and run this job again."
    elif response.status_code == HTTPStatus.UNAUTHORIZED:
        next_step = "The token is wrong or has expired. Give another."
    elif response.status_code in NOT_ALLOWED:
        next_step = "Check that this job has `pull-requests: write` under `permissions`."
    else:
        next_step = "Run this job again."
    words = f" ({reason})" if reason else ""
    return CannotMeasure(f"GitHub answered {method} {path} with {response.status_code}{words}. {next_step}")


class GitHub:
    def __init__(self, api: str, token: str, repository: str) -> None:
        self._api, self._token, self._repository = api.rstrip("/"), token, f"repos/{repository}"
        self._session = requests.Session()
        # A POST is not tried again: it may have worked, and there would be two comments.
        again = urllib3.Retry(
            total=RETRIES,
            backoff_factor=BACKOFF,
            status_forcelist=PASSING_FAULTS,
            allowed_methods=("GET", "PATCH"),
            retry_after_max=LONGEST_RETRY_AFTER,
            raise_on_status=False,
        )
        self._session.mount(self._api, HTTPAdapter(max_retries=again))

    def _signed(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """A plain header would give way to a login in ~/.netrc."""
        request.headers.update({"Authorization": f"Bearer {self._token}", "Accept": "application/vnd.github+json"})
        return request

    def _send(self, method: str, path: str, **more: Any) -> requests.Response:
        try:
            return self._session.request(
                method,
                f"{self._api}/{path}",
                auth=self._signed,
                timeout=longest_silence(),
                allow_redirects=False,
                **more,
            )
        except requests.RequestException:
            raise CannotMeasure(f"There was no answer from {self._api}. Run this job again.") from None

    def _ask(self, method: str, path: str, **more: Any) -> Any:
        response = self._send(method, f"{self._repository}/{path}", **more)
        if response.status_code in (HTTPStatus.OK, HTTPStatus.CREATED):
            try:
                return response.json()
            except requests.JSONDecodeError:
                raise CannotMeasure(f"{self._api} did not answer as GitHub does. Check GITHUB_API_URL.") from None
        raise _refusal(method, path, response)

    def _all(self, path: str, **filters: str) -> Iterator[Any]:
        for page in count(1):
            items = self._ask("GET", path, params={**filters, "per_page": PER_PAGE, "page": page})
            yield from items
            if len(items) < PER_PAGE:
                return

    def pull_requests_of(self, run: WorkflowRun) -> list[int]:
        """The open ones whose head is still that run's commit, on that branch of that repository."""
        if run.head_repository is None:
            return []
        wanted = run.head_repository.id, run.head_branch, run.head_sha
        listed = self._all("pulls", state="open", head=f"{run.head_repository.owner.login}:{run.head_branch}")
        heads = {pull["number"]: pull["head"] for pull in listed}
        return [
            number
            for number, head in heads.items()
            if ((head["repo"] or {}).get("id"), head["ref"], head["sha"]) == wanted
        ]

    def own_comment(self, number: int, marker: str) -> int | None:
        """Anyone can begin a comment with the marker, so its author counts too. A job's token may not ask who it is."""
        me = self._send("GET", "user")
        if me.status_code not in (HTTPStatus.OK, *NOT_ALLOWED) or _end_of_rate_limit(me):
            raise _refusal("GET", "user", me)  # taken for a job's token, it would miss its comment and add a second
        login = me.json()["login"] if me.status_code == HTTPStatus.OK else None
        for comment in self._all(f"issues/{number}/comments"):
            author = comment["user"] or {}
            is_ours = author.get("login") == login if login else author.get("type") == "Bot"
            if is_ours and (comment["body"] or "").startswith(marker):
                return int(comment["id"])
        return None

    def add_comment(self, number: int, body: str) -> None:
        self._ask("POST", f"issues/{number}/comments", json={"body": body})

    def edit_comment(self, comment: int, body: str) -> None:
        self._ask("PATCH", f"issues/comments/{comment}", json={"body": body})
