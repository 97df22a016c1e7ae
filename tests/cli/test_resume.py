"""What `resume` keeps of the question, and what it changes."""

import shutil

import pytest

from bisector import journal
from tests.wheelhouse import PRINTED, PRINTS_COST, IndexServer

NO_TIME = "--budget", "1ms"
OLD_LOGIN, NEW_LOGIN = "someone:old-made-up", "someone:new-made-up"


def resume(user, cut, *words):
    return user.call("resume", cut.folder, "--json", *words, folder=cut.folder)


def with_login(server, login):
    server.login = login
    return server.url.replace("://", f"://{login}@")


@pytest.fixture
def mirror(user):
    server = IndexServer(user.house)
    yield server
    server.stop()


def test_a_resumed_gate_ends_as_its_options_asked(user):
    user.house.history([1, 3])
    words = "--workload", "work.py", "--baseline", "1.0", "--candidate", "1.1", *PRINTED, *NO_TIME
    cut = user.measure("gate", *words, "--junit", "ci/gate.xml", "--inconclusive", "pass")
    junit = user.home / "ci/gate.xml"

    junit.write_text("my notes")
    assert "would replace a file that is no XML" in resume(user, cut).err

    junit.unlink()
    still_short = resume(user, cut, "--budget", str(journal.read(cut.folder).age + 0.001))
    assert still_short.json["verdict"] == "inconclusive"
    assert still_short.code == 0
    assert "<skipped" in junit.read_text()
    assert (cut.folder / "junit.xml").read_text() == junit.read_text()

    user.variables["GITHUB_STEP_SUMMARY"] = str(summary := user.home / "summary.md")
    for _ in ("goes on", "is settled already"):
        assert resume(user, cut, "--budget", "10m").code == 1
        assert "<failure" in junit.read_text()
        assert summary.read_text() == (cut.folder / "report.md").read_text()
        junit.unlink()
        summary.unlink()


def test_another_index_holds_from_then_on(user, index, mirror):
    user.house.history([1, 3])
    cut = user.bisect("1.0", "1.1", *NO_TIME, sources=("--index-url", with_login(index, OLD_LOGIN)))
    address = with_login(mirror, NEW_LOGIN)
    moved = resume(user, cut, "--index-url", address, "--budget", str(journal.read(cut.folder).age + 0.001))
    assert moved.events("resumed")[0]["index_url"] == mirror.url

    refused = resume(user, cut, "--budget", "10m")
    assert f"--login {mirror.url}" in refused.err
    assert index.url not in refused.err

    assert resume(user, cut, "--budget", "10m", "--login", address).json["first_bad"] == "1.1"
    record = journal.read(cut.folder)
    assert record.start.question.indexes.index_url == index.url
    assert record.question.indexes.index_url == mirror.url
    assert "made-up" not in (cut.folder / journal.NAME).read_text()


def test_giving_the_same_index_with_its_login_changes_nothing(user, index):
    user.house.history([1, 3])
    address = with_login(index, OLD_LOGIN)
    cut = user.bisect("1.0", "1.1", *NO_TIME, sources=("--index-url", address))
    done = resume(user, cut, "--budget", "10m", "--index-url", address)
    assert done.json["first_bad"] == "1.1"
    assert done.events("resumed")[0]["index_url"] is None


def test_a_workload_whose_folder_is_gone_runs_in_the_run_folder(user):
    user.house.history([1, 3])
    gone = user.write("gone/work.py", PRINTS_COST).parent
    home, user.home = user.home, gone
    words = "--workload", "work.py", "--good", "1.0", "--bad", "1.1", *PRINTED, *NO_TIME, "--no-explain", "--no-profile"
    cut = user.call("run", *words, *user.house.options, "--out", home / "run", folder=home / "run")
    user.home = home
    shutil.rmtree(gone)

    assert resume(user, cut, "--budget", "10m").json["first_bad"] == "1.1"
    record = journal.read(cut.folder)
    assert record.start.question.workloads[0].cwd == str(gone)
    assert record.question.workloads[0].cwd == str(cut.folder)
