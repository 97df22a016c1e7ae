import pytest

from bisector.provision.recipes import Recipes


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
    assert getattr(Recipes()[package].era_for(version, device), key) == value
