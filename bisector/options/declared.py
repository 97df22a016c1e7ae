"""Every option, once. Its flag, keyword, TOML key, check, printed form and row in the reference come from here.

A new option is a line here and a field of `Question` with the same name. Each class is a section of the reference,
under its docstring; `reference.py` renews that page. `--help` loads this module, so it imports nothing heavy.
"""

from collections.abc import Mapping
from typing import Any

from bisector.model.doubts import kinds_that_bar_a_pass
from bisector.model.metrics import DEFAULT_METRIC, metric_choices
from bisector.model.question import DEFAULT_CALLS, DEFAULT_THRESHOLD, DEFAULT_TIMEOUT, Slurm
from bisector.options import printing, values
from bisector.options.option import AFTER_THE_FLAGS, MEASURING, Option
from bisector.options.values import SWITCH, TEXT, TEXTS, VERSION

RUN, GATE, DIAGNOSE, RESUME, PRUNE = ("run",), ("gate",), ("diagnose",), ("resume",), ("cache prune",)
COMPARING = RUN + GATE
USING_INDEXES = (*MEASURING, "doctor")


class Workloads:
    """What is measured

    Give one workload or one command; `gate` takes several. In Python the workload is the first argument.
    """

    workloads = Option(
        values.WORKLOADS,
        "A script, notebook or pasted session; FILE::function; or FILE::2 for its second %timeit.",
        "FILE",
        help_in={"gate": "Repeatable; FILE,threshold=10%,metric=memory sets its own."},
        flag="--workload",
        toml="gate",
        of_check=lambda check: () if check.workload.command else (check.workload.name,),
    )
    commands = Option(
        TEXTS,
        "In place of --workload.",
        "'SHELL LINE'",
        flag="--command",
        keyword="command",
        of_check=lambda check: (check.workload.command,),
    )
    serve = Option(
        TEXT,
        "The server under test, which is given {port} or $PORT. The workload or the command is then its client.",
        "'SHELL LINE'",
        commands=COMPARING,
        toml="gate",
        of_check=lambda check: check.workload.server and check.workload.server.command,
    )
    step = Option(
        TEXT,
        "A long job's step: a loop or a line in it, or FILE::function for the calls of that in a loop.",
        "FILE:LINE",
        commands=COMPARING,
        otherwise="the loop that the job is seen to spend its time in",
        toml="gate",
        of_check=printing.step,
    )
    steps = Option(
        values.count(None),
        "Look at least this far into a long job.",
        "N",
        commands=COMPARING,
        otherwise="some seconds of steps, and before a pass up to a minute",
        toml="gate",
        of_check=lambda check: check.steps,
    )
    args = Option(
        values.ARGUMENTS,
        "The workload's own arguments. They come last.",
        "ARGS",
        flag=AFTER_THE_FLAGS,
        of_check=lambda check: () if check.workload.command else check.workload.args,  # a command holds its own
    )


class Versions:
    """The versions

    A version is a release, `latest`, `nightly`, `installed`, a date, a wheel, a project folder, a lock file, or an
    environment that you have. See [Versions](versions.md).
    """

    package = Option(
        TEXT, "The package under test, or python.", "NAME", otherwise="from the script's header or imports", toml="gate"
    )
    good = Option(
        VERSION,
        "A version that is fast.",
        "VERSION",
        commands=RUN,
        otherwise="ever earlier ones, until one is faster",
        printed=printing.version,
    )
    bad = Option(VERSION, "A version that is slow.", "VERSION", commands=RUN, printed=printing.version)
    baseline = Option(
        VERSION, "What you have.", "VERSION", commands=GATE, toml="gate", path_in_toml="if it exists", field="good"
    )
    candidate = Option(
        VERSION,
        "What you would upgrade to.",
        "VERSION",
        commands=GATE,
        toml="gate",
        path_in_toml="if it exists",
        field="bad",
    )
    version = Option(
        VERSION,
        "The one to look into.",
        "VERSION",
        commands=DIAGNOSE,
        otherwise="installed where the package is, else latest",
        field="bad",
        printed=printing.version,
    )


class Commits:
    """Commits as versions

    See [Your own project](../guides/projects.md), and for a library [Find the commit](../guides/commits.md).
    """

    repo = Option(TEXT, "Versions are refs of this git repository.", "PATH|URL", printed=printing.place)
    subdirectory = Option(values.TEXT_OR_EMPTY, "With --repo: where the project is.", "DIR")
    lock = Option(values.TEXT_OR_EMPTY, "With --repo: the lock, if it has no usual name.", "FILE")
    only_locks = Option(SWITCH, "With --repo or REF:PATH: run today's code with each lock.", toml="gate")
    build_command = Option(TEXT, "With --repo: builds a wheel, in the checkout or into {out}.", "COMMAND")
    paths = Option(TEXTS, "With --repo: only commits that touch this.", "PATH", commands=COMPARING, flag="--path")


class Judging:
    """What counts as slower

    [Workloads](workloads.md) describes the metrics, and [the gate's guide](../guides/gate.md) its verdicts.
    """

    metric = Option(
        TEXT,
        f"One of {metric_choices()}.",
        "NAME",
        commands=COMPARING,
        otherwise=f"whatever the workload itself times, or else {DEFAULT_METRIC.name}",
        toml="gate",
        of_check=printing.metric_name,
    )
    higher_is_better = Option(
        SWITCH,
        "The printed number is a throughput.",
        commands=COMPARING,
        toml="gate",
        of_check=lambda check: check.metric.higher_is_better and not check.as_posted,
    )
    threshold = Option(
        values.percentage(DEFAULT_THRESHOLD),
        "The smallest slowdown that counts.",
        "5%",
        commands=COMPARING,
        toml="gate",
        of_check=lambda check: check.threshold,
    )
    inconclusive = Option(
        values.choice("fail", "pass"), "When it cannot tell: exit 3, or 0.", "fail|pass", commands=GATE, keyword=None
    )
    accept = Option(
        values.some_of(*kinds_that_bar_a_pass()),
        "Allow a pass in spite of this kind of doubt.",
        "KIND",
        commands=COMPARING,
        toml="gate",
    )


class Environments:
    """Each version's environment

    Every version gets an environment of its own, and the workload [cannot change your files](../your-files.md).
    """

    python = Option(
        values.PYTHON,
        "The interpreter.",
        "X.Y|PATH",
        otherwise="one that covers the range, found or downloaded",
        toml="always",
        path_in_toml="if it exists",
        printed=printing.place,
    )
    device = Option(
        values.choice("auto", "cpu", "gpu"), "With gpu, a run on the CPU is an error.", "auto|cpu|gpu", toml="always"
    )
    base_env = Option(
        TEXT,
        "Layer each candidate over this venv or conda environment.",
        "PATH",
        toml="always",
        path_in_toml="always",
        printed=lambda *_: "YOUR_ENVIRONMENT",
    )
    requirements = Option(
        TEXTS,
        "A further requirement, project or wheel.",
        "REQ|PATH",
        flag="--with",
        toml="always",
        toml_key="with",
        path_in_toml="if it exists",
        printed=printing.requirement,
    )
    recipes = Option(
        TEXTS,
        "How to install a package, as in envs/.",
        "FILE",
        flag="--recipe",
        toml="always",
        path_in_toml="always",
        printed=printing.place,
    )
    share = Option(
        TEXTS,
        "Let the workload write to the real file or folder.",
        "PATH",
        toml="gate",
        path_in_toml="always",
        field="shared",
        printed=printing.place,
    )
    env = Option(
        values.VARIABLES,
        "Set a variable for the workload.",
        "NAME[=VALUE]",
        commands=MEASURING + RESUME,
        help_in={"resume": "A secret variable, which the run folder does not keep."},
        printed=lambda text, _: printing.shown_variable(text),
    )


class Indexes:
    """Where packages come from

    Without these, bisector uses the indexes that pip and uv are set up with.
    """

    index_url = Option(
        TEXT,
        "The package index, as in pip.",
        "URL",
        commands=USING_INDEXES + RESUME,
        help_in={"resume": "The index to use from now on, with its login."},
        otherwise="pip's and uv's own settings",
        aliases=("-i",),
        toml="always",
        field="indexes.index_url",
        printed=printing.place,
    )
    extra_index_url = Option(
        TEXTS,
        "A further index, as in pip.",
        "URL",
        commands=USING_INDEXES + RESUME,
        help_in={"resume": "The same as --login."},
        toml="always",
        field="indexes.extra_index_urls",
        printed=printing.place,
    )
    find_links = Option(
        TEXTS,
        "A folder or page of wheels, as in pip.",
        "DIR",
        commands=USING_INDEXES,
        aliases=("-f",),
        toml="always",
        path_in_toml="always",
        field="indexes.find_links",
        printed=printing.place,
    )
    no_index = Option(
        SWITCH, "Use only --find-links, as in pip.", commands=USING_INDEXES, toml="always", field="indexes.no_index"
    )
    login = Option(
        TEXTS, "An address with its login, which the run folder does not keep.", "URL", commands=RESUME, field=None
    )


class Extent:
    """How far to go

    After the first slow release, a run goes on to [the reason, a workaround and the commit](explanation.md).
    """

    scan = Option(SWITCH, "Measure every candidate and report every step.", commands=RUN)
    bisect = Option(SWITCH, "On a failure, go on to find the culprit.", commands=GATE)
    pre = Option(SWITCH, "Count pre-releases as candidates.", commands=COMPARING)
    nightlies = Option(SWITCH, "Go on into the nightlies between the two releases found.", commands=COMPARING)
    no_latest = Option(SWITCH, "Do not measure the latest release.", commands=COMPARING, field="latest")
    no_profile = Option(SWITCH, "Do not profile the two sides of the step.", commands=COMPARING, field="profile")
    no_explain = Option(
        SWITCH, "Do not look for a small script, a workaround or the commit.", commands=COMPARING, field="explain"
    )
    source = Option(
        TEXT,
        "The guilty package's git repository. Its commits are run, to find the cause.",
        "URL|PATH",
        commands=COMPARING + RESUME,
        field="source_repo",
        printed=printing.place,
    )
    sweep = Option(
        values.SWEEPS,
        "Vary a parameter or top-level constant.",
        "NAME=1,2,4",
        commands=DIAGNOSE,
        field="sweeps",
        printed=printing.sweep,
    )
    calls = Option(
        values.count(DEFAULT_CALLS), "The long series' length, where the time allows.", "N", commands=DIAGNOSE
    )
    timeout = Option(
        values.seconds(DEFAULT_TIMEOUT), "Limit for one process's set-up, or one call.", "SECONDS", toml="always"
    )
    budget = Option(values.seconds(None), "Limit for the whole run.", "30m", commands=MEASURING + RESUME, toml="gate")


class Containers:
    """Containers

    `--base-image` and `--image` each imply `--backend docker`. See [the guide](../guides/containers.md).
    """

    backend = Option(values.choice("venv", "docker"), "Where a candidate runs.", "venv|docker")
    base_image = Option(TEXT, "Our environment inside this image.", "IMAGE")
    image = Option(TEXT, "Ready-made images, such as 'repo:{version}-gpu'.", "TEMPLATE")
    mounts = Option(
        values.MOUNTS, "A further folder in the container.", "HOST[:PATH][:ro]", flag="--mount", printed=printing.mount
    )
    container_memory = Option(values.BYTES, "Limit for each container.", "8GB")


def _of_a_job(key: str, field: str = "") -> dict[str, Any]:
    return {"toml": "always", "toml_key": f"slurm.{key}", "field": f"slurm.{field or key}"}


class Cluster:
    """Slurm

    Each comparison of two versions is one job. See [the guide](../guides/slurm.md).
    """

    executor = Option(values.choice("local", "slurm"), "Where measuring runs.", "local|slurm", toml="always")
    jobs = Option(values.count(1), "Slurm jobs at a time.", "N", commands=COMPARING, toml="always")
    slurm_partition = Option(TEXT, "Each job's partition.", "NAME", aliases=("--partition",), **_of_a_job("partition"))
    slurm_gpus = Option(values.count(0, least=0), "Each job's GPUs.", "N", aliases=("--gpus",), **_of_a_job("gpus"))
    slurm_cpus = Option(values.count(None, least=0), "Each job's CPUs.", "N", **_of_a_job("cpus"))
    slurm_constraint = Option(
        TEXT, "What each job's node must have.", "FEATURE", aliases=("--constraint",), **_of_a_job("constraint")
    )
    slurm_account = Option(
        TEXT,
        "Each job's account.",
        "NAME",
        aliases=("--account",),
        printed=lambda *_: "YOUR_ACCOUNT",
        **_of_a_job("account"),
    )
    slurm_time = Option(values.minutes(Slurm.minutes), "Limit for each job.", "60m", **_of_a_job("time", "minutes"))


class Output:
    """Output

    [Results](results.md) describes the run folder, the JSON and the exit codes.
    """

    out = Option(TEXT, "The run folder.", "DIR", otherwise="a new one under bisect-runs/", field=None)
    junit = Option(
        TEXT, "Also write the JUnit XML here.", "FILE", commands=GATE, aliases=("--junit-xml",), keyword=None
    )
    as_json = Option(
        SWITCH,
        "Print the result as JSON, and nothing else, on standard output.",
        commands=(*MEASURING, "resume", "report", "workloads", "doctor", "cache"),
        flag="--json",
        keyword=None,
        field=None,
    )
    dry_run = Option(
        SWITCH, "Show the candidates, the interpreter and the download size; build nothing.", keyword=None, field=None
    )
    post = Option(
        SWITCH,
        "In a workflow_run job on GitHub: put it on that run's pull request, in place of the last.",
        commands=("comment",),
        field=None,
    )
    only_if_wrong = Option(
        SWITCH,
        "Say nothing of a pass, unless an earlier comment has to be put right.",
        commands=("comment",),
        field=None,
    )


class Pruning:
    """Pruning the cache

    Give one of these, or both. Nothing that a run is using is removed.
    """

    older_than = Option(TEXT, "Remove what has not been used for this long.", "30d", commands=PRUNE, field=None)
    max_size = Option(TEXT, "Remove the least recently used until the rest fits.", "20GB", commands=PRUNE, field=None)


class Options(
    Workloads, Versions, Commits, Judging, Environments, Indexes, Extent, Containers, Cluster, Output, Pruning
):
    """Each attribute is the value that was given, or else the option's default."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.values = dict(given)
        vars(self).update(given)


def options_in(topic: type) -> list[Option[Any]]:
    return [option for option in vars(topic).values() if isinstance(option, Option)]


TOPICS = Options.__bases__
OPTIONS = {option.name: option for topic in TOPICS for option in options_in(topic)}


def options_of(command: str) -> list[Option[Any]]:
    return [option for option in OPTIONS.values() if command in option.commands]
