import pytest

from bisector.options.question import question_from

ENDS = {"run": {"good": "1.0", "bad": "1.1"}, "gate": {"baseline": "1.0", "candidate": "1.1"}, "diagnose": {}}


@pytest.fixture
def ask(user, monkeypatch):
    """The question that these options make in the user's folder, about work.py unless they say otherwise."""
    monkeypatch.chdir(user.home)

    def question(command="run", **options):
        return question_from(command, {"workloads": ["work.py"], "no_index": True} | ENDS[command] | options)

    return question
