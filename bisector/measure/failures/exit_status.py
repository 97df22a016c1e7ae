"""Whether a script or a command that came to an end had done its work."""

import re

from bisector.probe.protocol import Ending

SHELLS_OWN = 126
"""From this status up, the shell could not start the program, or a signal ended it."""
KILLED = (-9, 137)
"""By SIGKILL, as Python and as a shell report it."""
ERROR_OF_A_TRACEBACK = re.compile(
    r"^(?:╭─+ )?Traceback \(most recent call last\).*\n(?:[ │╰].*\n|\n)*(.*)", re.MULTILINE
)
DID_NOT_RUN = re.compile(
    r"^.*(?:: (?:command )?not found|: No module named .*|: can't open file .*|Segmentation fault.*|\(core dumped\).*"
    r"|: (?:line )?\d+: +(?:\d+ )?(?:Killed|Aborted|[Ss]yntax error|cd: ).*|^(?:Syntax|Indentation)Error: .*"
    r"|: error: (?:unrecognized arguments|the following arguments|argument |no such option).*"
    r"|^Error: (?:No such (?:option|command)|Missing (?:argument|option)).*)$",
    re.MULTILINE,
)
"""What a shell, Python, argparse and click say."""
COMPLAINT = re.compile(
    r"^(?:error: )?usage: .*|^.*(?:no such file|file or directory not found|permission denied|does not exist"
    r"|(?:unknown|unrecognized|invalid|no such) (?:option|argument|command)|unexpected argument"
    r"|errors? during collection).*",
    re.MULTILINE | re.IGNORECASE,
)
"""These count only beside a status other than 0. `--help` prints its usage too."""


def sign_of_no_work(status: int, output: str, has_several_commands: bool) -> str:
    """The line that shows it, or nothing. Of several commands, the last one's status hides the others'."""
    if status or has_several_commands:
        if errors := ERROR_OF_A_TRACEBACK.findall(output):
            return str(errors[-1]) or "a traceback"
        if found := DID_NOT_RUN.search(output):
            return found[0]
    if status and (found := COMPLAINT.search(output)):
        return found[0]
    if not 0 <= status < SHELLS_OWN:
        return last_line(output) or "it was stopped"
    return ""


def last_line(output: str) -> str:
    """A row of dashes may close a traceback."""
    return next((line for line in reversed(output.splitlines()) if line.strip().strip("-=")), "")


def why_crashed(ending: Ending, expected: int, sign: str, output: str) -> str:
    """Empty for a normal end."""
    status = ending.status
    if status == expected and not sign:
        return ""
    ended = f"called sys.exit({status})" if ending.by == "sys.exit" else f"exited with status {status}"
    if status < 0:
        ended = f"killed by signal {-status}"
    if sign:
        return f"{ended}: {sign}" if status else f"one of its commands failed: {sign}"
    if expected:
        ended += f", where both ends exit with {expected}"
    return f"{ended}: {last_line(output)}"
