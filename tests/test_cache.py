"""The cache may share its folder with the user's own things."""

import os

from bisector.cache import KINDS, SHARED, Cache, remove_tree


def test_prune_removes_only_what_carries_our_mark(user, empty_cache):
    folders = [*SHARED, "claims", "locks", *(f"{kind}/thesis" for kind in KINDS)]
    theirs = [
        user.write(f"cache/{folder}/{name}", "precious") for folder in folders for name in ("claims", ".complete")
    ]
    user.house.history([1, 3])
    assert user.bisect("1.0", "1.1").json["first_bad"] == "1.1"
    assert user.call("cache", "prune", "--max-size", "0").code == 0
    assert {path.read_text() for path in theirs} == {"precious"}
    assert os.listdir(user.cache / "environments") == ["thesis"]


def test_what_a_killed_run_left_goes_with_the_next_command(tmp_path, monkeypatch):
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(tmp_path))
    killed, alive = Cache(), Cache()
    with killed.scratch() as left, alive.scratch() as in_use:
        killed._claims.close()  # as the kernel does
        Cache().close()
        assert not left.exists()
        assert in_use.exists()
    alive.close()


def test_removing_a_folder_follows_no_link(tmp_path):
    (tmp_path / "theirs").mkdir(mode=0o755)
    (tmp_path / "theirs/data").write_text("precious")
    (tmp_path / "ours/closed").mkdir(parents=True)
    (tmp_path / "ours/closed/link").symlink_to(tmp_path / "theirs")
    (tmp_path / "ours/closed").chmod(0o500)
    remove_tree(tmp_path / "ours")
    assert os.listdir(tmp_path) == ["theirs"]
    assert (tmp_path / "theirs/data").read_text() == "precious"
    assert (tmp_path / "theirs").stat().st_mode & 0o777 == 0o755
