import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector import privacy
from bisector.journal.keyring import Keyring
from bisector.journal.secrets import taken_out
from bisector.privacy import anonymous, could_be_hidden_from, hide_secrets
from bisector.privacy.recognising import secret_arguments
from bisector.workload.read import read_workload
from bisector.workload.secrets import keep_secrets_of


@pytest.fixture(autouse=True)
def nothing_told(monkeypatch):
    for name, empty in (("_told_variables", {}), ("_told_passwords", set()), ("_told_tokens", set())):
        monkeypatch.setattr(privacy, name, empty)


def test_secrets_and_names_are_hidden_and_put_back(monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "abcd1234efgh")
    monkeypatch.setenv("HOME", "/home/marguerite")
    monkeypatch.setenv("LOGNAME", "marguerite")
    text = "marguerite: --key abcd1234efgh /home/marguerite/data"
    shown = anonymous(text)
    assert shown == "${USER}: --key ${HUB_TOKEN} ${HOME}/data"
    assert Keyring().restored_text(shown, taken_out("args", [(text, shown)])) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:p@ss@example.org/x?token=1&a=b", "https://example.org/x?token=****&a=b"),
        ("ssh://git@example.org/x", "ssh://git@example.org/x"),
        ("password=postgres", "password=${DB_PASSWORD}"),
        ("mysql -ppostgres", "mysql -p${DB_PASSWORD}"),
        ("pytest-postgresql", "pytest-postgresql"),
    ],
)
def test_what_is_hidden(monkeypatch, text, shown):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    assert hide_secrets(text) == shown


@given(
    login=st.from_regex(r"[a-z]{1,5}(:[A-Za-z0-9%]{1,9})?", fullmatch=True).filter(lambda login: login != "git"),
    path=st.sampled_from(["", "/simple/", "/x.git@abc123#subdirectory=a", "/a.whl?signature=S3CRET&b=1"]),
)
def test_an_address_comes_back_as_it_was(login, path):
    address = f"git+https://{login}@example.org{path}"
    text = f"lib @ {address} ; python_version > '3'"
    shown = hide_secrets(text)
    assert f"{login}@example" not in shown
    assert (
        Keyring(addresses=["https://other:x@example.org/else", address]).restored_text(
            shown, taken_out("args", [(text, shown)])
        )
        == text
    )


@pytest.mark.parametrize("elsewhere", ["https://me:pw@example.com/", "https://me:pw@example.org:8443/"])
def test_a_login_goes_only_to_its_own_host(elsewhere):
    shown = "https://example.org/simple"
    withheld = taken_out("args", [("https://me:pw@example.org/simple", shown)])
    assert Keyring(addresses=[elsewhere]).restored_text(shown, withheld) == shown


LONG = "eyJ" + "abcdefghij" * 40


@pytest.mark.parametrize(
    "secret", ["ZQX\\abcdef", 'ZQX"é-abcdef', "-----BEGIN-----\nZQX" + "a1" * 20 + "\n-----END-----", LONG]
)
@pytest.mark.parametrize("printed", [repr, json.dumps, lambda text: " ".join(text.split()), lambda text: text[:100]])
def test_a_secret_is_hidden_however_it_was_printed(monkeypatch, secret, printed):
    monkeypatch.setenv("DB_PASSWORD", secret)
    shown = hide_secrets(f"failed: {printed(secret)}")
    assert shown.startswith("failed: ")
    assert "ZQX" not in shown
    assert "abcdef" not in shown


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("abcd1234efgh http://a:b@example.org/x", True),
        ("abcd1234efgh ${HUB_TOKEN}", False),
        ("http://a:b@example.org/x http://c:d@example.org/x", False),
        ("http://a:b@example.org/x http://example.org/x", False),
    ],
)
def test_text_that_would_come_back_changed_is_known_for_that(monkeypatch, text, exact):
    monkeypatch.setenv("HUB_TOKEN", "abcd1234efgh")
    assert taken_out("args", [(text, hide_secrets(text))]).exact == exact
    assert could_be_hidden_from(hide_secrets(text), text)
    assert not could_be_hidden_from(hide_secrets(f"n = 1; {text}"), f"n = 2; {text}")


@pytest.mark.parametrize(
    ("line", "secrets"),
    [
        ("--password -madeup -v", ["-madeup"]),
        ("--api-keys one two --size 3", ["one", "two"]),
        ("--user me:madeup --dbpass=x --bypass y", ["me:madeup", "x"]),
        ("--token abc data.csv --max-tokens 100 --model bert-base-uncased --dtype bfloat16", ["abc"]),
    ],
)
def test_which_arguments_are_secret(line, secrets):
    assert [value for _, value in secret_arguments(line.split())] == secrets


RANDOM = "x7Qm2Lp9Zk4Tb8Rw1Vn6"


@pytest.mark.parametrize(
    ("code", "secret"),
    [
        ('os.environ["OPENAI_API_KEY"] = "{}"', "made-up"),
        ("API_KEY: str = '{}'", "made-up"),
        ('connect(user="me", password="{}")', "tiger"),
        ('{{"client_secret": "{}"}}', "made up"),
        ('os.getenv("HF_TOKEN", "{}")', "made-up"),
        ('wandb.login(key="{}")', "0a1b2c3d4e5f6a7b8c9d"),
        ('class Config:\n    password: str = "{}"', "marmalade"),
        ('os.environ.setdefault("MY_TOKEN", "{}")', "marmalade"),
        ('token = "{}"', "marmalade"),
        ('parser.add_argument("--password", type=str, default="{}")', "tiger"),
        ('PASSWORD = os.getenv("OTHER", "{}")', "tiger"),
        ('Client("{}")', f"acme_{RANDOM}"),
        ("# {}", "ghp_" + (2 * RANDOM)[:36]),
        ("login('{}')", "hf_" + "madeUp" * 6),
        ("# //example.org/:_authToken={}", "npm_madeUpMadeUpMadeUp"),
        ("# {}", "AKIA" + "MADEUP42" * 2),
        ('engine("postgres://me:{}@db/x")', "tiger"),
        ('PEM = """{}"""', "-----BEGIN RSA PRIVATE KEY-----\nmadeUp\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_key_in_a_script_is_hidden_there_and_wherever_it_is_printed(code, secret):
    privacy.keep_secrets_in(code.format(secret))
    assert secret not in hide_secrets(code.format(secret))
    assert secret not in hide_secrets(f"refused: {secret}")


def test_ordinary_code_stays_as_it_is():
    code = """columns = ["user", "password", "email"]
table.groupby(key="customer_id"); tokenizer.pad_token = "[PAD]"; token = "hello"; SORT_KEY = "date"
password = os.environ["DB_PASSWORD"]; api_key_file = "/etc/key"; API_KEY = "${API_KEY}"
load("meta-llama/Llama-3.1-8B-Instruct", "EfficientNetV2B0", revision="0e9e39f249a16976918f6564b8830bc894c89659")
run("test_resnet50_fp16_batch128_seed42", "Conv2DBackpropFilterV2Op")"""
    privacy.keep_secrets_in(code)
    assert hide_secrets(code) == code


@pytest.mark.parametrize(
    ("name", "value", "text", "shown"),
    [
        ("DB_PASSWORD", "zQ7xk", "mysql -pzQ7xk", "mysql -p${DB_PASSWORD}"),
        ("DB_PASSWORD", "cat", "cat concatenates", "${DB_PASSWORD} concatenates"),
        ("DB_PASSWORD", "1234", "1234 took 0.1234 s", "${DB_PASSWORD} took 0.1234 s"),
        ("USE_AUTH", "true", "that is true", "that is true"),
    ],
)
def test_short_secrets(name, value, text, shown):
    privacy.keep_secret((), [(name, value)])
    assert hide_secrets(text) == shown


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        (f"{RANDOM}/acme/simple/", "****/acme/simple/"),
        ("t/0a1b2c3d4e5f6a7b8c9d/simple", "t/****/simple"),
        ("whl/nightly/cu121/manylinux2014", "whl/nightly/cu121/manylinux2014"),
    ],
)
def test_a_token_in_the_path_of_an_index(path, shown):
    address = f"https://example.org/{path}"
    privacy.keep_indexes_secret([address])
    hidden = hide_secrets(address)
    assert hidden == f"https://example.org/{shown}"
    assert Keyring(addresses=[address]).restored_text(hidden, taken_out("index_url", [(address, hidden)])) == address


def test_the_settings_near_a_workload_are_read_for_secrets(user, monkeypatch):
    monkeypatch.chdir(user.home)
    user.write("conf/base.yaml", "db:\n  password: marmalade\n  sort_key: customer_id")
    user.write("conf/prod.env", f"SORT_KEY=time\nHOOK=https://example.org/services/{RANDOM}")
    keep_secrets_of(read_workload("work.py"))
    assert hide_secrets(f"marmalade customer_id time {RANDOM}") == "${PASSWORD} customer_id time ****"
