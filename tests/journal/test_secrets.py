"""Builds and workloads get the true values. The run folder and the terminal get none of them."""

import pytest

from tests.wheelhouse import IndexServer, Wheelhouse, costing

pytestmark = pytest.mark.usefixtures("empty_cache")
LOGIN = "someone:hunter2-hunter2"


def leaks(done, *secrets):
    files = (path.read_bytes() for path in done.folder.rglob("*") if path.is_file())
    written = b"".join(files) + (done.out + done.err).encode()
    return [secret for secret in secrets if secret.encode() in written]


def resume(user, cut, *words, **variables):
    return user.call("resume", cut.folder, "--budget", "10m", "--json", *words, folder=cut.folder, **variables)


@pytest.fixture
def private(user):
    """A server that wants a login, with a wheel of `lib` on it."""
    server = IndexServer(Wheelhouse(user.home / "private"))
    server.login = LOGIN
    wheel = server.house.add("lib", "1")
    server.wheel = server.url.replace("://", f"://{LOGIN}@").replace("/simple", f"/files/{wheel.name}")
    yield server
    server.stop()


@pytest.mark.parametrize("password", ["postgres", "pytest-postgresql"])
def test_a_password_inside_a_package_name(user, password):
    user.house.history([1, 3])
    user.house.add("pytest-postgresql", "5")
    for name, version in (("old.txt", "1.0"), ("new.txt", "1.1")):
        user.write(name, f"demo=={version}\npytest-postgresql==5")
    done = user.bisect("old.txt", "new.txt", POSTGRES_PASSWORD=password)
    assert done.json["culprit"] == {"package": "demo", "from": "1.0", "to": "1.1"}
    assert "pytest-postgresql==5" in (done.folder / "locks/old.txt.txt").read_text()


@pytest.mark.slow
def test_a_pin_keeps_its_login_through_the_blame_and_a_resume(user, private):
    user.house.history([1, 3], code=lambda cost: "import lib, other\n" + costing(cost))
    user.house.history([1, 1], "other")
    for name, version in (("old.txt", "1.0"), ("new.txt", "1.1")):
        user.write(name, f"demo=={version}\nother=={version}\nlib @ {private.wheel}")
    whole = user.bisect("old.txt", "new.txt")
    assert whole.json["culprit"]["package"] == "demo"
    assert leaks(whole, "hunter2", "someone") == []

    cut = user.bisect("old.txt", "new.txt", "--budget", "1ms")
    done = resume(user, cut, BISECTOR_CACHE_DIR=str(user.home / "empty-cache"))
    assert done.json["culprit"]["package"] == "demo"
    assert leaks(done, "hunter2", "someone") == []


def test_a_login_is_asked_for_by_its_address(user, private):
    user.house.history([1, 3])
    cut = user.bisect("1.0", "1.1", "--with", f"lib @ {private.wheel}", "--budget", "1ms")
    refused = resume(user, cut)
    assert refused.code == 2
    assert f"--login {private.wheel.replace(LOGIN + '@', '')}" in refused.err
    done = resume(user, cut, "--login", private.wheel.partition("/files")[0])
    assert done.json["first_bad"] == "1.1"
    assert leaks(done, "hunter2") == []


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("SORT_KEY", "surname", "surname"),
        ("API_KEY", "q7z", "=q7z"),
        ("DATABASE", "postgres://me:hunter2-hunter2@example.org/db", "hunter2"),
    ],
)
@pytest.mark.slow
def test_a_secret_variable_is_asked_for_by_its_name(user, name, value, secret):
    user.house.history([1, 3])
    user.write("work.py", f"import demo, os\nprint('cost', demo.cost() * len(os.environ[{name!r}]))")
    cut = user.bisect("1.0", "1.1", "--env", f"{name}={value}", "--budget", "1ms")
    refused = resume(user, cut)
    assert refused.code == 2, refused.err
    assert f"--env {name}=VALUE" in refused.err
    done = resume(user, cut, "--env", f"{name}={value}")
    assert done.json["measured"][0]["value"] == len(value)
    assert leaks(done, secret) == []


def test_a_variable_that_was_passed_on_is_not_silently_empty(user):
    user.house.history([1, 3])
    user.write("work.py", "import demo, os\nprint('cost', demo.cost() * int(os.environ['SIZE'] or 1))")
    cut = user.bisect("1.0", "1.1", "--env", "SIZE", "--budget", "1ms", SIZE="7")
    assert "--env SIZE=VALUE" in resume(user, cut).err
    assert "does not need OTHER" in resume(user, cut, "--env", "OTHER=1", SIZE="7").err
    assert resume(user, cut, "--env", "SIZE=7").json["measured"][0]["value"] == 7


def test_a_secret_in_the_workload_and_its_arguments(user):
    user.house.history([1, 3])
    token = "t0ken-t0ken"
    user.write("work.py", f"import demo, sys\nprint('cost', demo.cost() * len({token!r} + sys.argv[1] + sys.argv[2]))")
    words = (
        "--workload",
        "work.py",
        "--good",
        "1.0",
        "--bad",
        "1.1",
        "--metric",
        r"output:cost (\S+)",
        "--budget",
        "1ms",
    )
    cut = user.measure("run", *words, "--", token, "${UNRELATED_TOKEN}", HUB_TOKEN=token)
    assert "--env HUB_TOKEN=VALUE" in resume(user, cut).err
    done = resume(user, cut, HUB_TOKEN=token, UNRELATED_TOKEN="short")
    assert done.json["measured"][0]["value"] == len(2 * token + "${UNRELATED_TOKEN}")
    assert leaks(done, token) == []


def test_a_workload_whose_secrets_are_ambiguous_comes_from_its_file_or_not_at_all(user):
    user.house.history([1, 3])
    texts = "t0ken-t0ken ${HUB_TOKEN} http://bob:hunter2@example.org/x http://example.org/x"
    source = f"import demo\nprint('cost', demo.cost() * len({texts!r}))"
    user.write("work.py", source)
    cut = user.bisect("1.0", "1.1", "--budget", "1ms", HUB_TOKEN="t0ken-t0ken")
    user.write("work.py", source.replace("len", "2 * len"))
    refused = resume(user, cut, HUB_TOKEN="t0ken-t0ken")
    assert refused.code == 2
    assert "cannot be put back exactly" in refused.err
    user.write("work.py", source)
    done = resume(user, cut)
    assert done.json["measured"][0]["value"] == len(texts)
    assert leaks(done, "t0ken", "hunter2") == []


def test_a_password_that_is_typed_without_encoding(user, index):
    user.house.history([1, 3])
    index.login = "someone:hunter2' [#?]@x"
    address = index.url.replace("://", f"://{index.login}@")
    done = user.bisect("1.0", "1.1", sources=("--index-url", address))
    assert done.json["first_bad"] == "1.1"
    assert leaks(done, "hunter2") == []
    refused = user.bisect("1.0", "1.1", sources=("--index-url", address.replace("'", "/")))
    assert refused.code == 2
    assert "%2F" in refused.err
    assert "hunter2" not in refused.err


def test_what_the_workload_holds_or_loads_reaches_no_file_and_the_run_resumes(user):
    user.house.history([1, "import os\ndef cost(): raise ValueError(os.environ['VAULT_TOKEN'])", 3])
    user.write(".env", "DB_PASSWORD='from dotenv'")
    user.write("vault", "from-the-vault")
    child = "import os; print(os.environ['CHILDS_KEY'])"
    user.write(
        "work.py",
        f"""import demo, os, sys
API_KEY = "in-the-text"
os.environ["VAULT_TOKEN"] = open("vault").read()
print(API_KEY, open(".env").read(), os.environ["VAULT_TOKEN"], flush=True)
os.system(f"CHILDS_KEY=$(echo of a child | tr ' ' -) python -c \\"{child}\\"")
print("cost", demo.cost() * len(API_KEY))""",
    )
    done = resume(user, user.bisect("1.0", "1.2", "--budget", "1ms"))
    assert done.json["measured"][0]["value"] == len("in-the-text")
    assert done.json["untested"][0]["reason"] == "ValueError: ${VAULT_TOKEN}"
    assert "${CHILDS_KEY}" in (done.folder / "logs/1.0.log").read_text()
    assert leaks(done, "in-the-text", "from dotenv", "from-the-vault", "of-a-child") == []
