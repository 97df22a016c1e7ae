import pytest

from bisector.environments.recipes import Recipes, is_among
from bisector.errors import InputError


@pytest.mark.parametrize(
    ("package", "version", "device", "key", "value"),
    [
        ("tensorflow", "1.15.5", "gpu", "distribution", "tensorflow-gpu"),
        ("tensorflow", "1.15.5", "cpu", "distribution", ""),
        ("tensorflow", "2.1.0rc1", "gpu", "distribution", ""),
        ("tensorflow", "1.12.0", "gpu", "image", "tensorflow/tensorflow:1.12.0-gpu"),
        ("tensorflow", "2.16.1", "gpu", "extras", ("and-cuda",)),
        ("tensorflow", "2.16.1", "cpu", "extras", ()),
        ("tensorflow-cpu", "1.15.0", "gpu", "distribution", ""),
        ("jax", "0.4.35", "gpu", "extras", ("cuda12",)),
        ("torch", "2.2.0", "cpu", "constraints", ("numpy<2",)),
        ("pandas", "2.0", "gpu", "requires", ()),
    ],
)
def test_eras(package, version, device, key, value):
    recipe = Recipes()[package]
    build = next(iter(recipe.builds_of(version)), None) if device == "gpu" else None
    assert getattr(recipe.era_for(version, device, build), key) == value


def test_every_release_has_one_default_build_and_no_build_twice():
    recipes = Recipes()
    for version in (f"{major}.{minor}.1" for major, last in ((1, 13), (2, 30)) for minor in range(last + 1)):
        assert len(recipes["tensorflow"].builds_of(version)) == 1, version
        builds = recipes["torch"].builds_of(version)
        assert len({build.name for build in builds}) == len(builds), version
        assert sum(bool(build.default) and is_among(version, build.default) for build in builds) == 1, version


@pytest.mark.parametrize("line", ['cards = "volta"', 'default = "yes"'])
def test_a_wrong_build_is_refused(tmp_path, line):
    path = tmp_path / "mine.toml"
    path.write_text(f'name = "mine"\n[[build]]\nname = "a"\ncuda = "12"\n{line}')
    with pytest.raises(InputError, match=r"mine\.toml is not valid"):
        Recipes([str(path)])


@pytest.mark.parametrize(
    ("processor", "version", "builds", "default"),
    [
        ("x86_64", "2.8.0", {"cu126", "cu128"}, ["cu128"]),
        ("aarch64", "2.8.0", {"cu129"}, []),
        ("aarch64", "2.11.0", {"cu126", "cu128", "cu130"}, ["cu130"]),
    ],
)
def test_each_processor_has_its_own_builds_of_pytorch(monkeypatch, processor, version, builds, default):
    monkeypatch.setattr("platform.machine", lambda: processor)
    found = Recipes()["torch"].builds_of(version)
    assert {build.name for build in found} == builds
    assert [build.name for build in found if build.default and is_among(version, build.default)] == default
    assert Recipes()["jax"].builds_of("0.7.2")
