"""From options as people give them to a Question. Everything that can be refused offline is refused here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from packaging.requirements import InvalidRequirement, Requirement

from bisector.axes.ends import read_end
from bisector.errors import InputError
from bisector.model.question import Question, Slurm, Sources
from bisector.options.checks import distinct, read_check
from bisector.options.quantities import positive_seconds, seconds, size
from bisector.options.settings import GATE_ONLY, project_settings
from bisector.provision.interpreter import minor_of
from bisector.provision.sources import settle


def _requirement(text: str) -> str:
    path = Path(text)
    if text.endswith(".whl") and path.is_file():
        return f"{path.name.split('-')[0]} @ {path.resolve().as_uri()}"
    try:
        return str(Requirement(text.strip()))
    except InvalidRequirement:
        raise InputError(f"--with {text} is not a requirement such as 'numpy<2'. Give --with once for each.") from None


def _python(text: str | None) -> str | None:
    if not text:
        return None
    text = str(Path(text).expanduser().absolute()) if "/" in text else text.strip()
    minor = minor_of(text)
    return text if "/" in text else minor


def _choice(given: Mapping[str, Any], name: str, choices: Sequence[str]) -> Any:
    if (value := given.get(name, choices[0])) not in choices:
        raise InputError(f"--{name} cannot be {value}. Choose from {', '.join(choices)}.")
    return value


def _refuse_mixtures(question: Question) -> None:
    in_containers, on_slurm = question.backend == "docker", question.executor == "slurm"
    if question.image and (question.base_image or question.requirements or question.python or question.repo):
        raise InputError("--image takes each image as it is. Leave out --base-image, --with, --python and --repo.")
    if not in_containers and (question.image or question.base_image or question.mounts or question.container_memory):
        raise InputError("--image, --base-image, --mount and --container-memory need --backend docker.")
    if in_containers and "/" in (question.python or ""):
        raise InputError("In a container, give --python as X.Y: this machine's interpreters may not run there.")
    if in_containers and on_slurm:
        raise InputError("--executor slurm runs venvs. Leave out --backend docker.")
    if not question.repo and (question.paths or question.build_command or question.subdirectory):
        raise InputError("--path, --build-command and --subdirectory go with --repo.")
    if min(question.jobs, question.calls) < 1:
        raise InputError("--jobs and --calls must be 1 or more.")
    if question.jobs > 1 and not on_slurm:
        raise InputError("--jobs needs --executor slurm: blocks on one machine would disturb each other.")
    if question.device == "cpu" and any(check.metric.kind == "gpu-memory" for check in question.checks):
        raise InputError("--metric gpu-memory needs a GPU. Leave out --device cpu.")


def _end(text: str, literal: bool) -> str:
    """Paths become absolute, so that `resume` works from anywhere."""
    if literal or not text:
        return text.strip()
    end = read_end(text)
    return end.text if end.kind in ("wheel", "project", "lock") else text.strip()


def question_from(command: Literal["run", "gate", "diagnose"], options: Mapping[str, Any]) -> Question:
    """`options` has the flags' names. What is not given comes from `[tool.bisector]`."""
    flags = {
        k.replace("_", "-"): v for k, v in options.items() if v is not None and v is not False and v != () and v != []
    }
    settings, home = project_settings()
    settings = {key: value for key, value in settings.items() if command == "gate" or key not in GATE_ONLY}
    for key in ("recipes", "find-links"):
        settings[key] = [place if "://" in str(place) else str(home / str(place)) for place in settings.get(key, [])]
    given = settings | flags
    if not given.get("workloads"):
        raise InputError(
            "No workload. Give --workload FILE, or list `workloads` under [tool.bisector] in pyproject.toml."
        )
    checks = distinct(
        [read_check(entry, given, None if "workloads" in flags else home) for entry in given["workloads"]]
    )
    names = {"run": ("good", "bad"), "gate": ("baseline", "candidate"), "diagnose": ()}[command]
    for name in (name for name in names if not str(given.get(name, "")).strip()):
        raise InputError(f"--{name} is missing. Give a version, such as --{name} 1.5.0.")
    repo, image = given.get("repo") and str(given["repo"]), given.get("image")
    good, bad = (_end(str(given.get(name, "")), bool(repo or image)) for name in names or ("", "version"))
    if command == "run" and (good == bad or (not (repo or image) and read_end(good) == read_end(bad))):
        raise InputError(f"--good and --bad are both {good}. Give two different versions.")
    if command == "diagnose" and (repo or image) and not bad:
        raise InputError("With --repo or --image, give --version too.")
    slurm = settings.get("slurm", {}) | {key[6:]: value for key, value in flags.items() if key.startswith("slurm-")}
    limit = str(slurm.pop("time", "60"))
    mounts = tuple(given.get("mounts", ()))
    if mounts:
        from bisector.measure.docker import read_mount

        mounts = tuple(map(read_mount, mounts))
    question = Question(
        command,
        checks,
        good,
        bad,
        package=given.get("package"),
        requirements=tuple(map(_requirement, [*settings.get("with", []), *flags.get("requirements", ())])),
        python=_python(given.get("python") and str(given["python"])),
        sources=settle(sources_from(given)),
        recipes=tuple(str(Path(path).absolute()) for path in given["recipes"]),
        device=_choice(given, "device", ("auto", "cpu", "gpu")),
        timeout=positive_seconds(given.get("timeout", 600), "timeout"),
        budget=positive_seconds(given["budget"], "budget") if "budget" in given else None,
        **{name: given.get(name, False) for name in ("scan", "pre", "nightlies", "bisect")},
        latest=not given.get("no-latest"),
        profile=not given.get("no-profile"),
        backend=_choice(given, "backend", ("docker", "venv") if image or "base-image" in given else ("venv", "docker")),
        base_image=given.get("base-image"),
        image=image,
        mounts=mounts,
        env=tuple(given.get("env", ())),
        container_memory=size(given["container-memory"]) if "container-memory" in given else None,
        repo=str(Path(repo).expanduser().resolve()) if repo and Path(repo).expanduser().exists() else repo,
        paths=tuple(given.get("paths", ())),
        build_command=given.get("build-command"),
        subdirectory=given.get("subdirectory", ""),
        executor=_choice(given, "executor", ("local", "slurm")),
        jobs=given.get("jobs", 1),
        slurm=Slurm(**slurm, minutes=max(1, math.ceil(seconds(limit + "m" * limit.isdigit()) / 60))),
        calls=given.get("calls", 3000),
        sweeps=tuple(given.get("sweep", ())),
    )
    _refuse_mixtures(question)
    needs_gpu = any(check.metric.kind == "gpu-memory" for check in checks)
    return replace(question, device="gpu") if needs_gpu else question


def sources_from(given: Mapping[str, Any]) -> Sources:
    given = {name.replace("_", "-"): value for name, value in given.items()}
    extras, links = (tuple(map(str, given.get(name, ()))) for name in ("extra-index-url", "find-links"))
    return Sources(given.get("index-url"), extras, links, bool(given.get("no-index")))
