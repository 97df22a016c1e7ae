"""Which settings two wheels suggest."""

import pytest

from bisector.explain.settings import flags, libraries, python_source
from bisector.explain.settings.known import known_settings
from bisector.explain.settings.safety import may_be_tried
from bisector.model.candidate import Environment
from bisector.model.explaining import Tweak
from tests.conftest import launch_of


def files(folder, name, old, new):
    for side, data in (("old", old), ("new", new)):
        (folder / side).write_bytes(data.encode())
    return {name: folder / "old"}, {name: folder / "new"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "x = os.environ.get('A_B', '1')", ["A_B=0"]),
        ("", "x = os.getenv('A_B', 'False').lower() in ('true', '1')", ["A_B=true"]),
        ("", "if 'A_B' in os.environ: pass", ["A_B=1", "A_B=0"]),
        ("", "NAME = 'A_B'\nmode = os.environ.get(NAME, 'new')\nif mode == 'legacy': pass", ["A_B=legacy"]),
        ("", "def f():\n    return bool_env('A_B', default=True)", ["A_B=0"]),
        ("", "size = int(os.getenv('A_B', 8))", ["A_B=0", "A_B=1", "A_B=128"]),
        ("x = os.getenv('A_B', '64')", "x = os.getenv('A_B', '2')", ["A_B=64"]),
        ("state(name='jax_a', default=False)", "state(name='jax_a', default=True)", ["JAX_A=0"]),
        ("x = os.getenv('A_B', '1')", "y = 2\nx = os.getenv('A_B', '1')", []),
        ("", "where = os.getenv('A_B')\nopen(where)", []),
        ("", "subprocess.run([os.environ['A_B'], '-v'])", []),
        ("", "x = os.getenv('A_B', '/usr/share')", []),
        ("", "print 'os.environ'", []),
    ],
)
def test_python_files(tmp_path, old, new, expected):
    found = python_source.suggested(*files(tmp_path, "a.py", old, new), ["jax_"])
    assert [tweak.text for tweak in found] == expected


def test_native_libraries(tmp_path):
    pair = files(tmp_path, "a.so", "\0DEMO_OLD\0", "\0DEMO_OLD\0DEMO_FAST\0XDEMO_NOT\0DEMO_Symbol\0")
    assert [tweak.text for tweak in libraries.suggested(*pair, ["DEMO_"], [])] == ["DEMO_FAST=1", "DEMO_FAST=0"]


def test_flags():
    old = '\t--same=true   \tbool\tWords.\n\t--flipped=false\tbool\tWords.\n\t--name=""\tstring\tWords.\n'
    new = old.replace("flipped=false", "flipped=true") + "\t--fresh=true\tbool\tWords.\n\t--size=3\tint32\tWords.\n"
    assert [tweak.text for tweak in flags.suggested("F", old, new)] == ["F=--flipped=false", "F=--fresh=false"]
    assert flags.suggested("F", "it crashed", new) == []


RISKY = """
X_CACHE_DIR X_DATAPATH X_CONFIG X_INDEX_URL X_PORT X_PROXY X_HOOK_CMD X_CC X_API_KEY X_AUTH_TOKEN X_PASSWORD
X_SSL_VERIFY X_NO_VERIFY X_INSECURE X_TRUST_REMOTE_CODE X_ALLOW_PICKLE X_DISABLE_SANDBOX X_UNSAFE_LOAD
X_SKIP_SIGNATURE_CHECK TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD --xla_dump_hlo_as_text JAX_PLATFORMS
X_NO_GPG X_RESOLVE_ENTITIES X_JWT X_PW X_BIND X_WORKSPACE
"""


@pytest.mark.parametrize("name", RISKY.split())
def test_never_set(name):
    assert not may_be_tried(name, "1")


def test_a_harmless_name_takes_only_a_plain_value():
    assert all(
        may_be_tried(name, "0") for name in ("X_FAST_PATH", "X_SUPPORT_NAN", "X_COPY_ON_WRITE", "--x_use_thunks")
    )
    assert not any(may_be_tried("X_MODE", value) for value in ("/tmp", "a b", "http://a", "$(a)", ""))


def test_a_flag_joins_the_users_own(tmp_path):
    tweaks = [Tweak("XLA_FLAGS", "--b=0", is_flag=True)]
    launch = launch_of(Environment("", "python", "3.11.0", ""), tmp_path, tweaks=tweaks)
    assert launch.variables_over({}, {"XLA_FLAGS": "--a=1"}, is_venv=True)["XLA_FLAGS"] == "--a=1 --b=0"


def test_the_gpus_settings_are_not_tried_on_the_cpu():
    on = {
        device: {tweak.text for table in known_settings() for tweak in table.tweaks(device)}
        for device in ("cpu", "gpu")
    }
    assert "torch.backends.cudnn.benchmark = True" in on["gpu"] - on["cpu"]
    assert "OMP_NUM_THREADS=1" in on["gpu"] & on["cpu"]
