import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.journal.secrets import Keyring, taken_out
from bisector.privacy import anonymous, hide_secrets


def test_secrets_and_names_are_hidden_and_put_back(monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "abcd1234efgh")
    monkeypatch.setenv("HOME", "/home/marguerite")
    monkeypatch.setenv("LOGNAME", "marguerite")
    text = "marguerite: --key abcd1234efgh /home/marguerite/data"
    shown = anonymous(text)
    assert shown == "${USER}: --key ${HUB_TOKEN} ${HOME}/data"
    assert Keyring().restored_text(shown, taken_out(text, shown)) == text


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
        Keyring(addresses=["https://other:x@example.org/else", address]).restored_text(shown, taken_out(text, shown))
        == text
    )


@pytest.mark.parametrize("elsewhere", ["https://me:pw@example.com/", "https://me:pw@example.org:8443/"])
def test_a_login_goes_only_to_its_own_host(elsewhere):
    shown = "https://example.org/simple"
    withheld = taken_out("https://me:pw@example.org/simple", shown)
    assert Keyring(addresses=[elsewhere]).restored_text(shown, withheld) == shown
