"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import sys
from typing import Any

import click

from bisector.options.declared import options_of
from bisector.options.option import AFTER_THE_FLAGS, Option
from bisector.version import VERSION

VERSIONS = (
    "A version is a release, latest, nightly, installed, a date, a wheel, a project folder, a lock file, "
    "or an environment that you have: a venv, a conda folder or a python."
)


def _parameters(command: str) -> list[click.Parameter]:
    return [_parameter(option, command) for option in options_of(command)]


def _parameter(option: Option[Any], command: str) -> click.Parameter:
    """click only collects the text. `options/` judges it, as it does for Python and for pyproject.toml."""
    if option.flag == AFTER_THE_FLAGS:
        return click.Argument([option.name], nargs=-1, type=click.UNPROCESSED, metavar=f"[-- {option.placeholder}]")
    default = f" Default: {option.default_text}." if option.default_text else ""
    return click.Option(
        [option.flag, *option.aliases, option.name],
        is_flag=option.kind.is_switch or None,
        multiple=option.kind.is_repeatable,
        metavar=option.placeholder or None,
        help=option.help_in.get(command, option.help + default),
    )


def _do(action: str, **arguments: Any) -> None:
    from bisector.cli.exits import guarded

    sys.exit(guarded(action, arguments))


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="bisector")
def main() -> None:
    """Find the release of a Python package that made your code slow.

    \b
    bisector run --workload feed_dict.py --good 1.5.0 --bad 1.7.0
    """


@main.command(params=_parameters("run"), epilog=VERSIONS)
def run(**given: Any) -> None:
    """Find the first slow release."""
    _do("runs:measure", command="run", **given)


@main.command(params=_parameters("gate"), epilog=f"{VERSIONS} A lock file in git is REF:PATH.")
def gate(**given: Any) -> None:
    """Pass or fail an upgrade in CI."""
    _do("runs:measure", command="gate", **given)


@main.command(params=_parameters("diagnose"), epilog=VERSIONS)
def diagnose(**given: Any) -> None:
    """Explain a slowdown inside one version."""
    _do("runs:measure", command="diagnose", **given)


@main.command(params=_parameters("resume"))
@click.argument("folder", metavar="DIR")
def resume(**given: Any) -> None:
    """Go on with an interrupted or inconclusive run."""
    _do("runs:resume", **given)


@main.command(params=_parameters("report"))
@click.argument("folder", metavar="DIR")
def report(**given: Any) -> None:
    """Write a run's reports again from its journal."""
    _do("runs:report", **given)


@main.command(params=_parameters("comment"))
@click.argument("folder", metavar="DIR")
def comment(**given: Any) -> None:
    """Print a gate's result as a comment for a pull request."""
    _do("upkeep:comment", **given)


@main.command(params=_parameters("workloads"))
def workloads(**given: Any) -> None:
    """List the bundled workloads."""
    _do("upkeep:workloads", **given)


@main.command(params=_parameters("doctor"))
def doctor(**given: Any) -> None:
    """Check this machine: GPU, Docker, Slurm, index, disk, noise."""
    _do("upkeep:doctor", **given)


@main.group(params=_parameters("cache"), invoke_without_command=True)
@click.pass_context
def cache(context: click.Context, /, **given: Any) -> None:
    """Show the cache's disk use, or prune it."""
    if not context.invoked_subcommand:
        _do("upkeep:cache", **given)


@cache.command(params=_parameters("cache prune"))
def prune(**given: Any) -> None:
    """Remove what is old or half-built, never what a run is using."""
    _do("upkeep:prune", **given)
