"""From options as people give them to a Question. Everything that can be refused offline is refused here."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from packaging.requirements import InvalidRequirement, Requirement

from bisector.environments.existing.location import python_of
from bisector.environments.interpreter import minor_of
from bisector.errors import InputError
from bisector.model.forge import forge_page
from bisector.model.question import Check, IndexOptions, Question, Slurm, Workload
from bisector.options.checks import read_checks
from bisector.options.declared import OPTIONS, Options
from bisector.options.known import known_slowdowns
from bisector.options.offer import offer
from bisector.options.pyproject import nearest_pyproject, our_table, with_pyproject
from bisector.options.reading import read_flags
from bisector.packages.index.configuration import settle
from bisector.packages.places import is_project
from bisector.privacy import with_encoded_login
from bisector.text import read_text
from bisector.versions.locks.location import LockFile, top_of_the_repository
from bisector.versions.package.own_project import read_project
from bisector.versions.sources import read_end
from bisector.words import listed
from bisector.workload.python.parameters import read_sweep

GIT_ADDRESS = re.compile(r"\w+://\S+|\w[\w.@-]*:[^:\s]\S*")
"""With a scheme, or as ssh spells one."""
Command = Literal["run", "gate", "diagnose"]


def question_from(command: Command, options: Mapping[str, Any]) -> Question:
    """`options` has the declared names. What is not given comes from `[tool.bisector]`."""
    flags, pyproject = read_flags(options), nearest_pyproject()
    given = with_pyproject(flags, pyproject, command) if pyproject else flags
    home = pyproject.parent if pyproject else Path.cwd()
    checks = read_checks(given, None if flags.workloads or flags.commands else home)
    _refuse_several(command, given, checks)
    if command == "run":
        _offer_missing_ends(checks[-1].workload, flags, given)
    good, bad = _ends(command, given)
    question = replace(
        Question(command, checks, **_fields(given)),
        good=good,
        bad=bad,
        requirements=tuple(map(_requirement, given.requirements)),
        python=_python(given.python),
        indexes=settle(index_options(given)),
        recipes=tuple(str(Path(path).absolute()) for path in given.recipes),
        source_repo=source_from(given.source),
        base_env=python_of(given.base_env) if given.base_env else None,
        mounts=_mounts(given.mounts),
        shared=tuple(dict.fromkeys(map(_shared, given.share))),
        repo=_repository(given.repo),
        slurm=Slurm(**_fields(given, "slurm")),
        sweeps=tuple(map(read_sweep, given.sweep)),
        junit=junit_file(given.junit),
    )
    question = _from_inside_its_repository(question)
    if command == "gate" and pyproject:
        ref = good if given.repo else LockFile.at(good).ref if ":" in good else ""
        question = replace(question, known=known_slowdowns(our_table(read_text(pyproject), pyproject), pyproject, ref))
    question = _with_what_is_implied(question, given)
    _refuse_mixtures(question)
    return question


def _fields(given: Options, part: str = "") -> dict[str, Any]:
    """Those of the Question, or of one of its parts, as they were given."""
    fields = {}
    for option in OPTIONS.values():
        owner, _, field = (option.field or "").rpartition(".")
        if field and owner == part:
            value = getattr(given, option.name)
            fields[field] = not value if option.is_opposite_of_field else value
    return fields


def index_options(given: Options) -> IndexOptions:
    return IndexOptions(**_fields(given, "indexes"))


def _refuse_several(command: Command, given: Options, checks: Sequence[Check]) -> None:
    if command != "gate" and len(given.workloads) + len(given.commands) > 1:
        raise InputError(f"`{command}` takes one --workload or one --command. `gate` takes several.")
    if command == "diagnose" and len(checks) > 1:
        names = "; ".join(check.name for check in checks)
        raise InputError(f"`diagnose` takes one timed line. Give one of these, as FILE::NUMBER or alone: {names}.")


def _offer_missing_ends(workload: Workload, flags: Options, given: Options) -> None:
    missing = [flag for flag, text in (("--good", given.good), ("--bad", given.bad)) if not text.strip()]
    if "--bad" in missing and not (given.repo or given.image) and (offered := offer(workload, flags, given)):
        raise InputError(f"{listed(missing)} {'is' if len(missing) == 1 else 'are'} missing. {offered}")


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
    bad = required("--bad", given.bad)
    if "good" not in given.values:
        return "", bad
    good = required("--good", given.good)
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
        raise InputError(
            f"--with {text} is neither a wheel nor a project. That needs a setup.py, or a pyproject.toml with a name."
        )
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


def _with_what_is_implied(question: Question, given: Options) -> Question:
    if on_gpu_only := [check.metric.name for check in question.checks if check.metric.needs_gpu]:
        if given.device == "cpu":
            raise InputError(f"--metric {on_gpu_only[0]} needs a GPU. Leave out --device cpu.")
        question = replace(question, device="gpu")
    if (given.image or given.base_image is not None) and "backend" not in given.values:
        question = replace(question, backend="docker")
    return question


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


def _from_inside_its_repository(question: Question) -> Question:
    """`--repo .` in a folder below the top, as for one service of several."""
    here = Path.cwd().resolve()
    top = top_of_the_repository() if question.repo == str(here) else ""
    if top in ("", str(here)):
        return question
    inside = os.path.relpath(here / question.subdirectory, top) if question.subdirectory or is_project(here) else ""
    paths = tuple(os.path.relpath(here / path, top) for path in question.paths)
    return replace(question, repo=top, subdirectory=inside, paths=paths)


def source_from(typed: str | None) -> str | None:
    """It is not asked yet: one that does not answer must not cost the user the rest of the run."""
    place = _repository(typed and typed.strip())
    if place and not Path(place).is_dir() and not GIT_ADDRESS.fullmatch(place):
        raise InputError(f"--source {typed} is neither a folder nor a git address such as https://host/project.git.")
    return place and ((place.startswith("http") and "@" not in place and forge_page(place)) or place)


def junit_file(typed: str | None) -> str | None:
    """Its absolute path, so that `resume` writes it from anywhere."""
    if not typed:
        return None
    path = Path(typed)
    if path.is_dir():
        raise InputError(f"--junit {typed} is a folder. Give a file's name.")
    if path.is_file() and path.read_bytes().strip()[:1] not in (b"", b"<"):
        raise InputError(f"--junit {typed} would replace a file that is no XML. Move it, or give another name.")
    return str(path.absolute())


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
    if not question.repo and (question.paths or question.build_command or question.subdirectory or question.lock):
        raise InputError("--path, --build-command, --subdirectory and --lock go with --repo.")
    if question.jobs > 1 and not on_slurm:
        raise InputError("--jobs needs --executor slurm: blocks on one machine would disturb each other.")
