"""Every option of `run`, `gate` and `diagnose`, with its type and its default."""

from collections.abc import Mapping
from typing import Any, Literal

from bisector.model.question import DEFAULT_CALLS, DEFAULT_THRESHOLD, DEFAULT_TIMEOUT, Slurm
from bisector.options import values
from bisector.options.settings import Settings, setting_name
from bisector.options.validation import Table, validated, with_underscores
from bisector.options.values import Several, Text

FLAG_OF = {
    "workloads": "--workload",
    "commands": "--command",
    "requirements": "--with",
    "recipes": "--recipe",
    "mounts": "--mount",
    "paths": "--path",
    "args": "args",
}
"""The options whose flag is not their own name."""


class IndexFlags(Table):
    """Those that `resume` and `doctor` take too."""

    index_url: Text | None = None
    extra_index_url: Several[Text] = ()
    find_links: Several[Text] = ()
    no_index: bool = False


class Options(IndexFlags):
    # What is measured, and how it is judged
    workloads: values.Workloads = ()
    commands: Several[Text] = ()
    args: values.Arguments = ()
    metric: Text | None = None
    higher_is_better: bool = False
    threshold: values.Threshold = DEFAULT_THRESHOLD
    sweep: values.Sweeps = ()
    calls: values.Count = DEFAULT_CALLS

    # The versions
    package: Text | None = None
    good: values.Version = ""
    bad: values.Version = ""
    baseline: values.Version = ""
    candidate: values.Version = ""
    version: values.Version = ""
    pre: bool = False
    nightlies: bool = False
    repo: Text | None = None
    paths: Several[Text] = ()
    build_command: Text | None = None
    subdirectory: Text = ""

    # How far to go
    scan: bool = False
    bisect: bool = False
    no_latest: bool = False
    no_profile: bool = False
    no_explain: bool = False
    source: Text | None = None
    timeout: values.Seconds = DEFAULT_TIMEOUT
    budget: values.Seconds | None = None

    # The environments
    requirements: Several[Text] = ()
    python: values.Python | None = None
    base_env: Text | None = None
    recipes: Several[Text] = ()
    device: Literal["auto", "cpu", "gpu"] = "auto"
    env: values.Variables = ()
    share: Several[Text] = ()

    # Containers
    backend: Literal["venv", "docker"] | None = None
    base_image: Text | None = None
    image: Text | None = None
    mounts: values.Mounts = ()
    container_memory: values.Bytes | None = None

    # Slurm
    executor: Literal["local", "slurm"] = "local"
    jobs: values.Count = 1
    slurm_partition: Text | None = None
    slurm_gpus: int = 0
    slurm_cpus: int | None = None
    slurm_constraint: Text | None = None
    slurm_account: Text | None = None
    slurm_time: values.Minutes = Slurm.minutes


def flag_name(key: str) -> str:
    return FLAG_OF.get(key, f"--{key}")


def flags_that_are_set(flags: Mapping[str, Any]) -> dict[str, Any]:
    """click gives None, False or an empty tuple for a flag that was left out, and those must not hide a setting."""

    def is_set(value: object) -> bool:
        if isinstance(value, tuple | list):
            return len(value) > 0
        return value is not None and value is not False

    return {key: value for key, value in with_underscores(flags).items() if is_set(value)}


def read_options(flags: Mapping[str, Any], settings: Settings) -> Options:
    """A flag takes the place of the same setting, except that `--with` adds to the file's requirements."""

    def name_of(key: str) -> str:
        return flag_name(key) if key.replace("-", "_") in flags else setting_name(key)

    from_file = dict(settings.values)
    if "commands" in flags:
        from_file.pop("workloads", None)
    required_by_file = from_file.pop("requirements", ())
    options = validated(Options, {**from_file, **flags}, name_of)
    return options.model_copy(update={"requirements": (*required_by_file, *options.requirements)})
