"""What works by hand works in the view, and leaves the user's files as they were."""

import os
import socket
import sqlite3
import threading

import pytest

import bisector
from bisector.errors import CannotMeasure
from bisector.measure.view import copy
from tests.inquiry.pretend import warnings_of
from tests.measure.view.trees import EVERY_MEANS, GUARDED, snapshot
from tests.wheelhouse import PRINTED, PRINTS_COST

ORDINARY = """
import multiprocessing, os, pathlib, shutil, socket, sqlite3, tempfile
from multiprocessing import shared_memory
import helper
here = pathlib.Path(__file__).parent
print((here / "checkpoint").read_text(), pathlib.Path("~/notes").expanduser().read_text(), os.listdir("out"))
(here / "checkpoint").write_text("trial")
os.system("echo trial > ~/notes; rm -r out; mkdir out; mv checkpoint ~/.cache/moved")
print(os.listdir("out"))
with sqlite3.connect("table.db") as table:
    table.execute("pragma journal_mode=wal")
    table.execute("insert into rows values (2)")
    print(table.execute("select count(*) from rows").fetchone())
memory = shared_memory.SharedMemory(create=True, size=10)
memory.unlink()
with multiprocessing.Manager() as manager, open(os.devnull, "w"), tempfile.TemporaryFile():
    print(manager.list([1]))
"""


@EVERY_MEANS
def test_an_ordinary_job_starts_alike_every_time_and_changes_nothing(machine):
    for name in ("checkpoint", "out/figure", machine.home / "notes"):
        machine.put(name)
    machine.put("helper.py", "")
    machine.put("job.py", ORDINARY)
    with sqlite3.connect("table.db") as table:
        table.execute("create table rows as select 1")
    before = snapshot(machine.project, machine.home)
    printed = "precious precious ['figure']\n[]\n(2,)\n[1]"
    assert machine.run(ORDINARY) == [printed, printed]
    assert machine.used == machine.means.replace("rootless", "overlay")
    after, script = snapshot(machine.project, machine.home), str(machine.project / "job.py")
    assert after | {script: None} == before | {script: None}


@EVERY_MEANS
def test_absolute_paths_into_the_working_folder_are_private_too(machine):
    one, other = machine.put("one"), machine.put("other")
    machine.run(f"import sys\nopen({str(one)!r}, 'w')\nopen(sys.argv[1][6:], 'w')", args=[f"--out={other}"], sides=1)
    assert one.read_text() == "precious"
    assert other.read_text() == "precious"


@GUARDED
def test_writes_beside_the_working_folder_and_through_links(machine):
    beside, linked = machine.put("../elsewhere/beside"), machine.put("../elsewhere/data/linked")
    (machine.project / "data").symlink_to(linked.parent)
    source = "for name in '../elsewhere/beside', 'data/linked':\n open(name, 'a').write('!')\n print(open(name).read())"
    assert machine.run(source) == ["precious!\nprecious!"] * 2
    assert beside.read_text() == "precious"
    assert linked.read_text() == "precious"


@pytest.mark.parametrize("means", ["landlock"])
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("job.py", "open('{}', 'w')"),
        ("job.py", "import sqlite3\nsqlite3.connect('{}').execute('insert into rows values (2)')"),
        ("job.sh", "echo trial > {}"),
    ],
    ids=["Python", "SQLite", "a shell"],
)
def test_a_refused_write_is_named_and_can_be_shared(machine, name, source):
    path = machine.elsewhere / "table.db"
    with sqlite3.connect(path) as table:
        table.execute("create table rows as select 1")
    before = snapshot(machine.elsewhere)
    with pytest.raises(CannotMeasure, match=f"writes to {path}, .* --share {path}"):
        machine.block(source.format(path), name)
    assert snapshot(machine.elsewhere) == before
    machine.share(machine.elsewhere)
    machine.run(source.format(path), name=name, sides=1)


@pytest.mark.parametrize("means", ["landlock"])
def test_a_workload_that_goes_on_after_a_refusal_is_not_timed(machine):
    with pytest.raises(CannotMeasure, match=f"writes to {machine.elsewhere}/log, .* --share {machine.elsewhere}"):
        machine.block(f"try: open('{machine.elsewhere}/log', 'w')\nexcept OSError: pass")


@pytest.mark.parametrize("means", ["landlock"])
@pytest.mark.parametrize(("entries", "found", "linked"), [(100, "20", ""), (10, "0", "data")])
def test_a_walk_finds_files_that_are_too_large_to_copy_or_is_warned_of(machine, monkeypatch, entries, found, linked):
    monkeypatch.setattr(copy, "WITH_LANDLOCK", copy.Limits(entries, size=100))
    for number in range(20):
        machine.put(f"data/train/{number}.txt")
    result = machine.block("import pathlib\nprint(len(list(pathlib.Path().rglob('*.txt'))))", sides=1)
    assert result.output["a"].strip() == found
    assert os.path.basename(result.block.outcomes[0].witnessed.linked) == linked


def test_the_result_names_a_folder_that_was_only_linked(user, monkeypatch):
    monkeypatch.setattr(copy, "WITH_LANDLOCK", copy.Limits(entries=10, size=100))
    monkeypatch.setenv("BISECTOR_VIEW", "landlock")
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(user.cache))
    monkeypatch.chdir(user.write("project/work.py", PRINTS_COST).parent)
    user.house.history([1, 3])
    for number in range(20):
        user.write(f"project/data/{number}.txt", "")
    result = bisector.gate("work.py", "1.0", "1.1", metric=PRINTED[1], no_index=True, find_links=user.house.folder)
    assert "project/data has too many files to copy" in warnings_of(result)["linked-folder"]


@pytest.mark.parametrize("means", ["overlay", "copy"])
def test_removing_a_shared_folder_names_the_one_to_share(machine):
    machine.share(machine.put("out/log").parent)
    with pytest.raises(CannotMeasure, match=f"--share {machine.project} in its place"):
        machine.block("import shutil\nshutil.rmtree('out')")


@pytest.mark.parametrize(("means", "used"), [("overlay", "overlay"), ("rootless", "landlock")])
def test_an_old_folder_is_renamed_by_the_best_means_that_can(machine, used):
    machine.put("out/figure")
    assert machine.run("import os\nos.rename('out', 'old')\nprint(os.listdir('old'))") == ["['figure']"] * 2
    assert machine.used == used
    assert os.listdir("out") == ["figure"]


def large(path, size=50 << 30):
    with path.open("r+") as file:
        file.truncate(size)
    return path


@GUARDED
def test_a_large_data_set_is_read_where_it_is(machine):
    large(machine.put("data/set"))
    assert machine.run("print(open('data/set').read(8))") == ["precious"] * 2
    ours = machine.setting.views.folder.rglob("set")
    assert [path for path in ours if not path.is_symlink()] == []


@pytest.mark.parametrize("means", ["copy"])
def test_with_nothing_to_guard_a_link_large_data_has_to_be_shared(machine):
    large(machine.put("data/set"))
    with pytest.raises(CannotMeasure, match=f"--share {machine.project}/data"):
        machine.block("print(1)")
    machine.share(machine.project / "data")
    assert machine.run("print(open('data/set').read(8))", sides=1) == ["precious"]


@pytest.mark.parametrize("means", ["landlock"])
def test_a_linked_checkpoint_is_copied_once_it_is_written(machine):
    checkpoint = large(machine.put("checkpoint"), copy.WITH_LANDLOCK.size + 1)
    assert machine.run("print(open('checkpoint', 'w').write('trial'))") == ["5", "5"]
    assert checkpoint.stat().st_size == copy.WITH_LANDLOCK.size + 1


@pytest.mark.parametrize("means", ["overlay"])
def test_a_file_that_is_opened_for_writing_is_copied_before_the_clock_starts(machine):
    large(machine.put("table"), 1 << 23)
    source = "import os\nbefore = os.stat('table').st_ctime_ns\nopen('table', 'r+')\n"
    assert machine.run(source + "print(os.stat('table').st_ctime_ns == before)") == ["True", "True"]


@EVERY_MEANS
def test_a_server_is_reached_by_its_socket(machine):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")
        server.listen()
        threading.Thread(target=lambda: server.accept()[0].sendall(b"hello"), daemon=True).start()
        source = "import socket\nto = socket.socket(socket.AF_UNIX)\nto.connect('server' + '.sock')\nprint(to.recv(5))"
        assert machine.run(source, sides=1) == ["b'hello'"]


@EVERY_MEANS
def test_what_is_shared_is_real_and_is_not_replaced_in_silence(machine):
    log = machine.put("log", "")
    machine.share(log)
    machine.run("log = open('log', 'a')\nlog.write('ran ')")
    assert log.read_text() == "ran ran "
    with pytest.raises(CannotMeasure, match=f"--share {machine.project} in its place"):
        machine.block("import os\nopen('draft', 'w').close()\nos.replace('draft', 'log')")


@pytest.mark.parametrize("means", ["overlay"])
@pytest.mark.parametrize(("source", "folder"), [("open('table.csv', 'w')", ""), ("open('table.csv')", "paper")])
def test_a_script_runs_in_its_own_folder_only_for_its_input(machine, source, folder):
    machine.put("paper/table.csv")
    printed = machine.run(f"import os\n{source}\nprint(os.getcwd())", name="paper/job.py")
    assert printed == [str(machine.project / folder)] * 2


@pytest.mark.parametrize("means", ["overlay"])
def test_a_notebook_enters_the_folder_that_it_makes(machine):
    source = "import os\nname = 'scratch'\n!mkdir -p {name}/deep\n%cd $name\nprint(os.getcwd(), os.listdir())"
    assert machine.run(source, name="job.ipy", sides=1) == [f"{machine.project}/scratch ['deep']"]


@pytest.mark.parametrize("means", ["overlay"])
def test_the_users_modules_are_compiled_once(machine):
    machine.put("helper.py", "")
    assert machine.run("import os\nprint(os.path.isdir('__py' + 'cache__'))\nimport helper") == ["False", "True"]
    assert not (machine.project / "__pycache__").exists()


def test_a_project_that_lies_in_the_caches_folder_is_still_the_users(user):
    user.house.history([1, 3])
    user.write("work.py", "import demo\nopen('model', 'w')\nprint('cost', demo.cost())")
    model = user.write("model", "precious")
    assert user.bisect("1.0", "1.1", BISECTOR_VIEW="copy", BISECTOR_CACHE_DIR=str(user.home)).json["first_bad"] == "1.1"
    assert model.read_text() == "precious"
