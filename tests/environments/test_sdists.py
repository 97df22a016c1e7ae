"""Dependencies that have no wheel."""

import io
import tarfile

BACKEND = """
import shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with open({notes!r}, "a") as notes:
        print({wheel!r}, file=notes)
    shutil.copy({wheel!r}, wheel_directory)
    return {wheel!r}
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def as_sdist(wheel, notes):
    """One that tells its requirements only when it is built, as those with a setup.py do."""
    stem = wheel.name.removesuffix("-py3-none-any.whl")
    backend = BACKEND.format(notes=str(notes), wheel=wheel.name)
    files = {"pyproject.toml": PROJECT.encode(), "backend.py": backend.encode(), wheel.name: wheel.read_bytes()}
    with tarfile.open(wheel.with_name(f"{stem}.tar.gz"), "w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"{stem}/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    wheel.unlink()


def test_earlier_releases_are_not_built_to_avoid_another_sdist(user, empty_cache):
    notes = user.write("built", "")
    as_sdist(user.house.add("deep", "1.0"), notes)
    for minor in range(5):
        as_sdist(user.house.add("lib", f"1.{minor}", requires=["deep"]), notes)
    for minor, cost in enumerate([1, 3]):
        user.house.add("demo", f"1.{minor}", f"import lib, deep\ndef cost():\n    return {cost}\n", requires=["lib"])
    assert user.bisect("1.0", "1.1").json["first_bad"] == "1.1"
    assert {name.removesuffix("-py3-none-any.whl") for name in notes.read_text().split()} == {"lib-1.4", "deep-1.0"}
