"""From options as people give them to a Question. Everything that can be refused offline is refused here."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from packaging.requirements import InvalidRequirement, Requirement

from bisector.environments.existing.location import python_of
from bisector.environments.interpreter import minor_of
from bisector.errors import InputError
from bisector.model.forge import forge_page
from bisector.model.question import Check, IndexOptions, Question, Slurm
from bisector.options.checks import read_checks
from bisector.options.given import IndexFlags, Options, flag_name, flags_that_are_set, read_options
from bisector.options.settings import project_settings
from bisector.options.validation import validated
from bisector.packages.index.configuration import settle
from bisector.privacy import with_encoded_login
from bisector.versions.package.own_project import read_project
from bisector.versions.sources import read_end
from bisector.workload.python.parameters import read_sweep

GIT_ADDRESS = re.compile(r"\w+://\S+|\w[\w.@-]*:[^:\s]\S*")
"""With a scheme, or as ssh spells one."""
Command = Literal["run", "gate", "diagnose"]


def question_from(command: Command, options: Mapping[str, Any]) -> Question:
    """`options` has the flags' names. What is not given comes from `[tool.bisector]`."""
    flags, settings = flags_that_are_set(options), project_settings(command)
    given = read_options(flags, settings)
    checks = read_checks(given, home=None if {"workloads", "commands"} & set(flags) else settings.home)
    _refuse_several(command, given, checks)
    good, bad = _ends(command, given)
    question = Question(
        command,
        checks,
        good,
        bad,
        package=given.package,
        requirements=tuple(map(_requirement, given.requirements)),
        python=_python(given.python),
        indexes=settle(_index_options(given)),
        recipes=tuple(str(Path(path).absolute()) for path in given.recipes),
        device=_device(given, checks),
        timeout=given.timeout,
        budget=given.budget,
        scan=given.scan,
        pre=given.pre,
        nightlies=given.nightlies,
        bisect=given.bisect,
        latest=not given.no_latest,
        profile=not given.no_profile,
        explain=not given.no_explain,
        source_repo=source_from(given.source),
        backend=_backend(given),
        base_image=given.base_image,
        base_env=python_of(given.base_env) if given.base_env else None,
        image=given.image,
        mounts=_mounts(given.mounts),
        shared=tuple(dict.fromkeys(map(_shared, given.share))),
        env=given.env,
        container_memory=given.container_memory,
        repo=_repository(given.repo),
        paths=given.paths,
        build_command=given.build_command,
        subdirectory=given.subdirectory,
        executor=given.executor,
        jobs=given.jobs,
        slurm=_slurm(given),
        calls=given.calls,
        sweeps=tuple(map(read_sweep, given.sweep)),
    )
    _refuse_mixtures(question)
    return question


def _refuse_several(command: Command, given: Options, checks: Sequence[Check]) -> None:
    if command != "gate" and len(given.workloads) + len(given.commands) > 1:
        raise InputError(f"`{command}` takes one --workload or one --command. `gate` takes several.")
    if command == "diagnose" and len(checks) > 1:
        names = "; ".join(check.name for check in checks)
        raise InputError(f"`diagnose` takes one timed line. Give one of these, as FILE::NUMBER or alone: {names}.")


def index_options_from(given: Mapping[str, Any]) -> IndexOptions:
    """From the flags that say where packages come from. Any others are passed over."""
    flags = {key: value for key, value in flags_that_are_set(given).items() if key in IndexFlags.model_fields}
    return _index_options(validated(IndexFlags, flags, flag_name))


def _index_options(given: IndexFlags) -> IndexOptions:
    return IndexOptions(given.index_url, given.extra_index_url, given.find_links, given.no_index)


def _ends(command: Command, given: Options) -> tuple[str, str]:
    """The good and the bad version. `diagnose` has only one, which stands as the bad one."""
    are_labels = bool(given.repo or given.image)  # a git ref or an image's tag is taken as it is typed

    def required(flag: str, text: str) -> str:
        if not text.strip():
            raise InputError(f"{flag} is missing. Give a version, such as {flag} 1.5.0.")
        return text.strip() if are_labels else _version(text)

    if command == "gate":
        return required("--baseline", given.baseline), required("--candidate", given.candidate)
    if command == "diagnose":
        if are_labels and not given.version.strip():
            raise InputError("With --repo or --image, give --version too.")
        return "", required("--version", given.version) if given.version else ""
    good, bad = required("--good", given.good), required("--bad", given.bad)
    are_same = good == bad if are_labels else read_end(good) == read_end(bad)
    if are_same:
        raise InputError(f"--good and --bad are both {good}. Give two different versions.")
    return good, bad


def _version(text: str) -> str:
    """Paths become absolute, so that `resume` works from anywhere. All else stays as it was typed."""
    standard = read_end(text).text
    return standard if Path(standard).is_absolute() else text.strip()


def _requirement(text: str) -> str:
    place, bracket, extras = text.strip().partition("[")
    path = Path(place).expanduser().resolve()
    if place.endswith(".whl") and path.is_file():
        return f"{path.name.split('-')[0]}{bracket}{extras} @ {path.as_uri()}"
    looks_like_a_path = place.startswith((".", "/", "~")) or ("/" in place and "@" not in place and ":" not in place)
    if (looks_like_a_path or path.is_dir()) and (project := read_project(path)):
        only_names_groups = extras and not project.has_backend  # of its lock; it is built if the workload imports it
        return f"{project.name}[{extras}" if only_names_groups else project.requirement(bracket + extras)
    if looks_like_a_path:
        raise InputError(f"--with {text} is neither a wheel nor a folder with a pyproject.toml or setup.py.")
    try:
        return str(Requirement(with_encoded_login(text.strip())))
    except InvalidRequirement:
        raise InputError(f"--with {text} is not a requirement such as 'numpy<2'. Give --with once for each.") from None


def _python(text: str | None) -> str | None:
    """`X.Y`, or an interpreter's absolute path."""
    if not text:
        return None
    if "/" not in text:
        return minor_of(text.strip())
    path = str(Path(text).expanduser().absolute())
    minor_of(path)  # refuses one that does not run, or is too old
    return path


def _device(given: Options, checks: Sequence[Check]) -> Literal["auto", "cpu", "gpu"]:
    on_gpu_only = [check.metric.name for check in checks if check.metric.needs_gpu]
    if not on_gpu_only:
        return given.device
    if given.device == "cpu":
        raise InputError(f"--metric {on_gpu_only[0]} needs a GPU. Leave out --device cpu.")
    return "gpu"


def _backend(given: Options) -> Literal["venv", "docker"]:
    if given.backend:
        return given.backend
    return "docker" if given.image or given.base_image is not None else "venv"


def _mounts(mounts: Sequence[str]) -> tuple[str, ...]:
    if not mounts:
        return ()
    from bisector.measure.transports.docker import read_mount  # late, since most runs never need Docker's client

    return tuple(map(read_mount, mounts))


def _shared(text: str) -> str:
    path = Path(text).expanduser()
    if not text.strip() or not path.exists():
        raise InputError(
            f"--share {text}: there is no such file or folder. Make it first, or share the folder above it."
        )
    return str(path.resolve())


def _repository(place: str | None) -> str | None:
    """A folder becomes absolute, and an address stays as it is."""
    if place and (folder := Path(place).expanduser()).exists():
        return str(folder.resolve())
    return place and with_encoded_login(place)


def source_from(typed: str | None) -> str | None:
    """It is not asked yet: one that does not answer must not cost the user the rest of the run."""
    place = _repository(typed and typed.strip())
    if place and not Path(place).is_dir() and not GIT_ADDRESS.fullmatch(place):
        raise InputError(f"--source {typed} is neither a folder nor a git address such as https://host/project.git.")
    return place and ((place.startswith("http") and "@" not in place and forge_page(place)) or place)


def _slurm(given: Options) -> Slurm:
    return Slurm(
        partition=given.slurm_partition,
        gpus=given.slurm_gpus,
        cpus=given.slurm_cpus,
        constraint=given.slurm_constraint,
        account=given.slurm_account,
        minutes=given.slurm_time,
    )


def _refuse_mixtures(question: Question) -> None:
    in_containers, on_slurm = question.backend == "docker", question.executor == "slurm"
    if question.image and (question.base_image or question.requirements or question.python or question.repo):
        raise InputError("--image takes each image as it is. Leave out --base-image, --with, --python and --repo.")
    if not in_containers and (question.image or question.base_image or question.mounts or question.container_memory):
        raise InputError("--image, --base-image, --mount and --container-memory need --backend docker.")
    if in_containers and "/" in (question.python or ""):
        raise InputError("In a container, give --python as X.Y: this machine's interpreters may not run there.")
    if question.base_env and in_containers:
        raise InputError("--base-env is for venvs. Leave it out, or leave out the options for containers.")
    if question.base_env and question.python and minor_of(question.python) != minor_of(question.base_env):
        raise InputError(f"The base environment has Python {minor_of(question.base_env)}. Leave out --python.")
    if in_containers and on_slurm:
        raise InputError("--executor slurm runs venvs. Leave out --backend docker.")
    if not question.repo and (question.paths or question.build_command or question.subdirectory):
        raise InputError("--path, --build-command and --subdirectory go with --repo.")
    if question.jobs > 1 and not on_slurm:
        raise InputError("--jobs needs --executor slurm: blocks on one machine would disturb each other.")
