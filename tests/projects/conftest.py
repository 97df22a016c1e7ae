"""A team's repository, which is also the folder that they work in."""

import pytest

from tests.repository import Repository
from tests.wheelhouse import PRINTED

IGNORED = "/wheels\n/run-*\n/cache\n__pycache__\n"


def app(factor=1, call="cost"):
    return f"import demo\ndef cost():\n    return {factor} * demo.{call}()\n"


WORK = "import app\nprint('cost', app.cost())\n"


@pytest.fixture
def team(user):
    """An application that builds no wheel. Releases of `demo` from 1.2 on cost three times as much."""
    user.house.history([1, 1, 3, 3])
    repo = Repository(user.home)
    repo.first = repo.commit(
        "Start", {".gitignore": IGNORED, "app.py": app(), "work.py": WORK, "requirements.txt": "demo==1.0"}
    )
    return repo


def gate(user, *words, good="main:requirements.txt", bad="requirements.txt", workload="work.py", **variables):
    workloads = ("--workload", workload) if workload else ()
    return user.measure("gate", *workloads, *PRINTED, "--baseline", good, "--candidate", bad, *words, **variables)


def ratio(done):
    return done.json["workloads"][0]["ratio"]["estimate"]
