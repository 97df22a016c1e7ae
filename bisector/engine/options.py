"""From options as people give them to a Question. Everything that can be refused offline is refused here."""

import difflib
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from packaging.requirements import InvalidRequirement, Requirement

from bisector.axes.ends import read_end
from bisector.errors import InputError
from bisector.model.question import METRICS, Check, Metric, Question, Slurm, Sources
from bisector.provision.interpreter import minor_of
from bisector.provision.sources import settle
from bisector.text import read_text
from bisector.workload.parameters import read_sweep, with_parameter
from bisector.workload.read import read_workload

CHECK_KEYS = ("file", "name", "metric", "threshold", "higher-is-better", "args")
SLURM_KEYS = {"partition": str, "gpus": int, "cpus": int, "constraint": str, "account": str, "time": str}
SETTINGS = {
    **dict.fromkeys(("package", "python", "device", "metric", "baseline", "candidate", "index-url", "executor"), str),
    **dict.fromkeys(("threshold", "timeout", "budget"), (str, int, float)),
    **dict.fromkeys(("with", "recipes", "workloads", "extra-index-url", "find-links"), list),
    "no-index": bool,
    "higher-is-better": bool,
    "jobs": int,
    "slurm": dict,
}
GATE_ONLY = (
    "workloads",
    "baseline",
    "candidate",
    "metric",
    "threshold",
    "higher-is-better",
    "budget",
    "package",
)


def _quantity(text: str | float, units: Mapping[str, float], example: str) -> float:
    cleaned = str(text).strip().lower().replace(" ", "")
    parts = re.findall(r"(\d+\.?\d*|\.\d+)([a-z]*)", cleaned)
    if not parts or "".join(map("".join, parts)) != cleaned or any(unit not in units for _, unit in parts):
        raise InputError(f"{text!r} is not {example}.")
    return sum(float(number) * units[unit] for number, unit in parts)


def seconds(text: str | float) -> float:
    units = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
    return _quantity(text, units, "a length of time such as 90, 30m or 2h")


def size(text: str) -> int:
    units = {
        prefix + suffix: 1000**power for power, prefix in enumerate(("", "k", "m", "g", "t")) for suffix in ("", "b")
    }
    return int(_quantity(text, units, "a size such as 500MB or 20GB"))


def _positive_seconds(text: str | float, name: str) -> float:
    if (value := seconds(text)) <= 0:
        raise InputError(f"--{name} must be more than zero.")
    return value


def threshold(given: str | float) -> float:
    """`5%`, or the same as a share: 0.05."""
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if value >= 1 and not text.endswith("%"):
        raise InputError(f"--threshold {text} could be a percentage or a ratio. Write it as a percentage, such as 5%.")
    if not 0 < value < math.inf:
        raise InputError(f"--threshold {text} is not a percentage above zero, such as 5%.")
    return value


def _metric(name: str, higher_is_better: bool) -> Metric:
    metric = Metric(name, higher_is_better)
    if metric.kind != "output" or not metric.pattern:
        if name not in METRICS:
            raise InputError(f"There is no metric {name}. Choose from {', '.join(METRICS)} and output:REGEX.")
        if higher_is_better:
            raise InputError("--higher-is-better goes with --metric output:REGEX.")
        return metric
    try:
        re.compile(metric.pattern)
    except re.error as error:
        raise InputError(
            f"The pattern of --metric is not valid: {error}. An example: 'output:took ([0-9.]+) s'."
        ) from None
    return metric


def _known(table: Mapping[str, Any], kinds: Mapping[str, Any], where: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            close = difflib.get_close_matches(key, list(kinds), 1)
            raise InputError(
                f"{where} has no setting {key}. "
                + (f"Did you mean {close[0]}?" if close else f"It has: {', '.join(kinds)}.")
            )
        if not isinstance(value, kinds[key]):
            raise InputError(f"{key} in {where} cannot be {value!r}. See docs/gate.md for each setting's form.")


def project_settings() -> tuple[dict[str, Any], Path]:
    """`[tool.bisector]` of the nearest pyproject.toml, and the folder that its paths start from."""
    path = next(
        (p for folder in (Path.cwd(), *Path.cwd().parents) if (p := folder / "pyproject.toml").is_file()),
        None,
    )
    text = read_text(path) if path else ""
    if not path or "tool.bisector" not in text:
        return {}, Path.cwd()
    try:
        table = tomllib.loads(text).get("tool", {}).get("bisector", {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    table = {key.replace("_", "-"): value for key, value in table.items()}
    _known(table, SETTINGS, "[tool.bisector]")
    _known(table.get("slurm", {}), SLURM_KEYS, "[tool.bisector.slurm]")
    return table, path.parent


def _check(entry: Any, given: Mapping[str, Any], home: Path | None) -> Check:
    """`entry` is `FILE`, `FILE,threshold=10%,metric=memory`, or a table with those keys."""
    if isinstance(entry, str | Path):
        file, *parts = re.split(rf",(?=(?:{'|'.join(CHECK_KEYS)})(?:=|,|$))", str(entry))
        entry = {"file": file} | {key: value or True for key, _, value in (part.partition("=") for part in parts)}
    if not isinstance(entry, dict):
        raise InputError(f"A workload is a file's name or a table, not {entry!r}.")
    entry = {key.replace("_", "-").replace("path", "file"): value for key, value in entry.items()}
    _known(entry, dict.fromkeys(CHECK_KEYS, object) | {"args": list, "file": str, "metric": str}, "a workload")
    if "file" not in entry:
        raise InputError("A workload in [tool.bisector] needs a `file`.")
    beside = home and (home / entry["file"].partition("::")[0]).exists()
    sweeps = [read_sweep(sweep) for sweep in given.get("sweep", ())]
    args = [str(word) for word in entry.get("args", given.get("args", ()))]
    workload = read_workload(
        str(home / entry["file"]) if home and beside else entry["file"], args, [name for name, _ in sweeps]
    )
    for name, values in sweeps:
        with_parameter(workload, name, values[0])
    higher = entry.get("higher-is-better", "metric" not in entry and given.get("higher-is-better", False))
    metric = _metric(entry.get("metric", given.get("metric", "time")), higher not in (False, "false"))
    if metric.kind == "warmup" and not workload.function:
        raise InputError(f"--metric warmup times the first call, so {workload.name} needs a `def workload():`.")
    return Check(
        workload,
        metric,
        threshold(entry.get("threshold", given.get("threshold", "5%"))),
        str(entry.get("name", workload.name)),
    )


def _distinct(checks: Sequence[Check]) -> tuple[Check, ...]:
    found: list[Check] = []
    for number, check in enumerate(checks, 1):
        if any(c.workload.copy == check.workload.copy and c.workload.path != check.workload.path for c in found):
            check = replace(check, workload=replace(check.workload, copy=f"{number}-{check.workload.copy}"))
        for suffix in (check.metric.kind, number):
            if any(other.name == check.name for other in found):
                check = replace(check, name=f"{check.name} ({suffix})")
        found.append(check)
    return tuple(found)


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
    rules = {
        "--image and --base-image exclude each other.": question.image and question.base_image,
        "--image takes each image as it is, so not --with, --python or --repo.": question.image
        and (question.requirements or question.python or question.repo),
        "--image, --base-image, --mount and --container-memory need --backend docker.": question.backend == "venv"
        and (question.image or question.base_image or question.mounts or question.container_memory),
        "--path, --build-command and --subdirectory go with --repo.": not question.repo
        and (question.paths or question.build_command or question.subdirectory),
        "--jobs needs --executor slurm: blocks on one machine would disturb each other.": question.jobs > 1
        and question.executor == "local",
        "--jobs must be 1 or more.": question.jobs < 1,
        "--executor slurm runs venvs, not --backend docker.": question.executor == "slurm"
        and question.backend == "docker",
        "In a container, give --python as X.Y: this machine's interpreters may not run there.": question.backend
        == "docker"
        and "/" in (question.python or ""),
        "--metric gpu-memory needs a GPU, not --device cpu.": question.device == "cpu"
        and any(c.metric.kind == "gpu-memory" for c in question.checks),
    }
    for message in (message for message, broken in rules.items() if broken):
        raise InputError(message)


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
    checks = _distinct([_check(entry, given, None if "workloads" in flags else home) for entry in given["workloads"]])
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
        timeout=_positive_seconds(given.get("timeout", 600), "timeout"),
        budget=_positive_seconds(given["budget"], "budget") if "budget" in given else None,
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
        sweeps=tuple(given.get("sweep", ())),
    )
    _refuse_mixtures(question)
    needs_gpu = any(check.metric.kind == "gpu-memory" for check in checks)
    return replace(question, device="gpu") if needs_gpu else question


def sources_from(given: Mapping[str, Any]) -> Sources:
    extras, links = (tuple(map(str, given.get(name, ()))) for name in ("extra-index-url", "find-links"))
    return Sources(given.get("index-url"), extras, links, bool(given.get("no-index")))
