"""How values stand in a printed command. Reports are published, so it holds no secret and no folder of the machine.

`folder` is the one that the workload runs in, where the user would type the command.
"""

import re

from bisector.model.metrics.warmup import Warmup
from bisector.model.question import Check, Sweep
from bisector.words import base_name

HARMLESS_VARIABLE = re.compile(
    r"(OMP|KMP|MKL|OPENBLAS|NUMEXPR|NUMBA|MALLOC|LD|PYTHON|TF|XLA|JAX|TORCH|PYTORCH|CUDA|CUDNN|NCCL|KERAS|ONEDNN|POLARS)"
    r"\w*=.*|\w+=([\d.,]{0,5}|[\w-]{0,7})",
    re.DOTALL,
)
"""A library's own switch, or a value too short to be a secret."""
MASKED_NAME = re.compile(r"\$\{\w+\}")
"""The journal writes ${HOME} or ${USER} in some paths, and not in the workload's folder."""
LIKE_A_RELEASE = re.compile(r"v?\d.*|latest|nightly|installed")


def place(text: str, folder: str) -> str:
    """A path inside the folder starts from there, and one outside keeps its last name. Other text stays as it is."""
    if not text.startswith(("/", "${")):
        return text
    names = text.split("/")
    for depth in range(len(names), 1, -1):
        start = ".+".join(map(re.escape, MASKED_NAME.split("/".join(names[:depth]))))
        if re.fullmatch(start, folder):
            return "/".join(names[depth:]) or "."
    return base_name(text)


def from_folder(path: str, folder: str) -> str:
    """For the user's own terminal, where a path outside the folder stays whole."""
    return "." if path == folder else path.removeprefix(f"{folder}/")


def version(text: str, folder: str) -> str:
    shown = place(text, folder)
    return f"./{shown}" if shown != text and LIKE_A_RELEASE.fullmatch(shown) else shown


def requirement(text: str, folder: str) -> str:
    from urllib.parse import unquote  # late, so that `--help` answers at once

    name, _, path = text.partition(" @ file://")
    if not path:
        return text
    _, bracket, extras = name.partition("[")
    return f"./{place(unquote(path), folder)}".removesuffix("/.") + bracket + extras


def mount(text: str, folder: str) -> str:
    host, inside, mode = text.rsplit(":", 2)
    parts = [place(host, folder)]
    if inside != host:
        is_personal = inside.startswith(("/home/", f"{folder}/"))
        parts.append(f"/{base_name(inside)}" if is_personal else inside)
    return ":".join([*parts, mode]).removesuffix(":rw")


def shown_variable(text: str) -> str:
    """The name alone takes the value from the reader's shell."""
    return text if HARMLESS_VARIABLE.fullmatch(text) and not MASKED_NAME.search(text) else text.partition("=")[0]


def sweep(value: Sweep, _: str) -> str:
    return f"{value.name}={','.join(value.values)}"


def metric_name(check: Check) -> str | None:
    """None where a new run would come to the same metric unasked."""
    return None if check.as_posted and not isinstance(check.metric, Warmup) else check.metric.name


def step(check: Check) -> str | None:
    if check.step is None:
        return None
    file = place(check.step.file, check.workload.cwd)
    return f"{file}::{check.step.calls}" if check.step.calls else f"{file}:{check.step.line}"
