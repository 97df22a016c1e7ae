"""The options that commands share."""

from collections.abc import Callable
from typing import Any

import click

from bisector.model.metrics import DEFAULT_METRIC, metric_choices

Command = Callable[..., Any]


def together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def flag(*names: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, is_flag=True, help=help)


def value(*names: str, metavar: str, help: str, **more: Any) -> Callable[[Command], Command]:
    return click.option(*names, metavar=metavar, help=help, **more)


as_json = flag("--json", "as_json", help="Print the result as JSON, and nothing else, on standard output.")
budget = value("--budget", metavar="30m", help="Limit for the whole run.")
source = value(
    "--source", metavar="URL|PATH", help="The guilty package's git repository. Its commits are run, to find the cause."
)
workload = value(
    "--workload",
    "workloads",
    metavar="FILE",
    multiple=True,
    help="A script, notebook or pasted session; FILE::function; or FILE::2 for its second %timeit.",
)
sources = together(
    value("--index-url", "-i", metavar="URL", help="As in pip. Default: pip's and uv's own settings."),
    value("--extra-index-url", metavar="URL", multiple=True, help="As in pip."),
    value("--find-links", "-f", metavar="DIR", multiple=True, help="As in pip."),
    flag("--no-index", help="As in pip."),
)
judging = together(
    value(
        "--metric",
        metavar="NAME",
        help=f"One of {metric_choices()}. Default: whatever the workload itself times, or else {DEFAULT_METRIC.name}.",
    ),
    flag("--higher-is-better", help="The printed number is a throughput."),
    value("--threshold", metavar="5%", help="The smallest slowdown that counts."),
    flag("--pre", help="Count pre-releases as candidates."),
    flag("--nightlies", help="Go on into the nightlies between the two releases found."),
    flag("--no-latest", help="Do not measure the latest release."),
    flag("--no-profile", help="Do not profile the two sides of the step."),
    flag("--no-explain", help="Do not look for a workaround, or for the commit."),
    source,
    value("--jobs", metavar="N", type=int, help="Slurm jobs at a time."),
    value("--path", "paths", metavar="PATH", multiple=True, help="With --repo: only commits that touch this."),
)
measuring = together(
    value("--command", "commands", metavar="'SHELL LINE'", multiple=True, help="In place of --workload."),
    value("--package", metavar="NAME", help="Default: from the script's header or imports."),
    value("--with", "requirements", metavar="REQ|PATH", multiple=True, help="A further requirement, project or wheel."),
    value("--python", metavar="X.Y|PATH", help="Default: one that covers the range, found or downloaded."),
    value("--base-env", metavar="PATH", help="Layer each candidate over this venv or conda environment."),
    value("--recipe", "recipes", metavar="FILE", multiple=True, help="How to install a package, as in envs/."),
    sources,
    value("--device", metavar="auto|cpu|gpu", help="With gpu, a run on the CPU is an error."),
    value("--timeout", metavar="SECONDS", help="Limit for one process's set-up, or one call. Default: 600."),
    budget,
    value("--env", metavar="NAME[=VALUE]", multiple=True, help="Set a variable for the workload."),
    value("--share", metavar="PATH", multiple=True, help="Let the workload write to the real file or folder."),
    value("--backend", metavar="venv|docker", help="Where a candidate runs."),
    value("--base-image", metavar="IMAGE", help="Our environment inside this image."),
    value("--image", metavar="TEMPLATE", help="Ready-made images, such as 'repo:{version}-gpu'."),
    value("--mount", "mounts", metavar="HOST[:PATH][:ro]", multiple=True, help="A further folder in the container."),
    value("--container-memory", metavar="8GB", help="Limit for each container."),
    value("--repo", metavar="PATH|URL", help="Versions are refs of this git repository."),
    value("--build-command", metavar="COMMAND", help="With --repo: builds a wheel, in the checkout or into {out}."),
    value("--subdirectory", metavar="DIR", help="With --repo: where the project is."),
    value("--executor", metavar="local|slurm", help="Where measuring runs."),
    value("--slurm-partition", "--partition", "slurm_partition", metavar="NAME", help="For each job."),
    value("--slurm-gpus", "--gpus", "slurm_gpus", metavar="N", type=int, help="For each job."),
    value("--slurm-cpus", metavar="N", type=int, help="For each job."),
    value("--slurm-constraint", "--constraint", "slurm_constraint", metavar="FEATURE", help="For each job."),
    value("--slurm-account", "--account", "slurm_account", metavar="NAME", help="For each job."),
    value("--slurm-time", metavar="60m", help="For each job."),
    value("--out", metavar="DIR", help="The run folder. Default: a new one under bisect-runs/."),
    as_json,
    flag("--dry-run", help="Show the candidates, the interpreter and the download size; build nothing."),
    click.argument("args", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGS]"),
)
