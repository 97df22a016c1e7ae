"""Where a server's client runs. It is the same for every candidate, so that only the server can make a difference."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bisector.measure.session import Setting, Subject
from bisector.measure.transports import ProcessTransport
from bisector.model.candidate import Environment
from bisector.model.question import Workload

CLIENT = "the client"


def place_of_the_client(client: Workload, setting: Setting) -> tuple[Subject, Setting]:
    """The end that has most of what it needs, and the good one if both do. This machine's programs come after those.

    A container need not have a program such as wrk, so that runs outside.
    """
    setting = replace(setting, device="cpu")
    if setting.views.mounted is not None and _is_of_this_machine(client):
        ours = Environment(CLIENT, sys.executable, platform.python_version(), "")
        transport, views = ProcessTransport(setting.transport.variables), replace(setting.views, mounted=None)
        return Subject(CLIENT, ours), replace(setting, transport=transport, views=views)
    return Subject(CLIENT, max(setting.ends, key=lambda end: _needs_met(client, end))), setting


def _is_of_this_machine(client: Workload) -> bool:
    runs_python = not client.shell or client.imports or "python" in client.source
    return bool(client.programs) and not runs_python and all(map(shutil.which, client.programs))


def _needs_met(client: Workload, environment: Environment) -> int:
    modules = {module for item in environment.installed for module in item.main_modules}
    programs = (Path(environment.executable).with_name(name).exists() for name in client.programs)
    return len(modules.intersection(client.imports)) + sum(programs)


def further_programs(programs: Sequence[str]) -> list[str]:
    """The folders in which the user's shell finds them. That may be an active venv, which no candidate sees."""
    return [os.path.dirname(found) for found in map(shutil.which, programs) if found]


def where_to_put_a_program(programs: Sequence[str], failure: str) -> str:
    """A sentence to follow the failure, if that is a shell's of not finding one of them."""
    lacking = next((name for name in programs if re.search(rf"\b{re.escape(name)}: (command )?not found", failure)), "")
    return lacking and f". Install {lacking} so that it is on your PATH, or add it to the packages of either end"
