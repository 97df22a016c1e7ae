"""The folders of data that ship in the wheel."""

from pathlib import Path


def data_folder(name: str) -> Path:
    """`workloads` or `envs`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "_data" / name
    return installed if installed.is_dir() else package.parent / name
