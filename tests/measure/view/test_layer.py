import os
import shutil
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from bisector.measure.view.copy import moved
from bisector.measure.view.layer import FOLDER, Entry, Layer, put

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", "f", "f/a", "link", "new"])
CHANGES = {
    "write": lambda path, _: path.write_text("other"),
    "remove": lambda path, _: shutil.rmtree(path) if path.is_dir() else path.unlink(),
    "rename": os.rename,
    "link": os.symlink,
    "close": lambda path, _: path.chmod(0o500),
    "folder": lambda path, _: path.mkdir(),
}


def contents(folder):
    paths = folder.rglob("*")
    return {
        path.relative_to(folder): (path.lstat().st_mode, path.is_symlink() or path.is_dir() or path.read_text())
        for path in paths
    }


@given(st.lists(st.lists(st.tuples(st.sampled_from(list(CHANGES)), NAMES, NAMES), max_size=6), min_size=1, max_size=3))
def test_whatever_a_process_did_the_layer_is_put_right(tmp_path_factory, processes):
    real, folder = tmp_path_factory.mktemp("real"), tmp_path_factory.mktemp("layer")
    plan = {"/": FOLDER}
    for name in ("a", "b", "d/a", "d/e/a", "f/a"):
        (real / name).parent.mkdir(parents=True, exist_ok=True)
        (real / name).write_text(name.ljust(5))
        put(plan, str(real / name), Entry("copy", str(real / name)))
    (real / "link").symlink_to("d")
    put(plan, str(real / "link"), Entry("link", "d"))
    Layer(folder).put_right(plan)
    own = Path(f"{folder}/tree{real}")
    for changes in processes:
        for change, one, other in changes:
            try:
                CHANGES[change](own / one, own / other)
            except OSError:
                continue
        Layer(folder).put_right(plan)
        assert contents(own) == contents(real)
        assert Layer(folder).written() == {}


def test_a_copy_is_made_once_and_lists_what_was_written(tmp_path):
    plan = {"/": FOLDER}
    for name in ("data", "model"):
        (tmp_path / name).write_text(name)
        put(plan, str(tmp_path / name), Entry("copy", str(tmp_path / name)))
    (tmp_path / "layer").mkdir()
    layer = Layer(tmp_path / "layer")
    layer.put_right(plan)
    own = Path(f"{layer.tree}{tmp_path}")
    with (own / "data").open() as first_copy:
        (own / "model").write_text("trial")
        (own / "log").touch()
        assert set(layer.written()) == {str(tmp_path / "model"), str(tmp_path / "log")}
        layer.put_right(plan)
        assert os.path.sameopenfile(first_copy.fileno(), os.open(own / "data", os.O_RDONLY))


def test_which_paths_are_led_into_the_copy():
    text = "tool --out=/my work/out '/my work' /my workshop /my work/shared/x 4 / 2 http://host/my work"
    assert moved(text, "/copy", ["/my work"], [], ["/my work/shared"]) == (
        "tool --out=/copy/my work/out '/copy/my work' /my workshop /my work/shared/x 4 / 2 http://host/my work"
    )
