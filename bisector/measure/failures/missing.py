"""What an installed package could not import, going by the traceback."""

import re

NOT_FOUND = re.compile(r"^ModuleNotFoundError: No module named '(\w+)'$", re.MULTILINE)
"""A name with a dot is part of a package that is there, so nothing could be installed for it."""
ADVICE = re.compile(
    r"^\w*(?:Import|NotFound)Error: (?:(?!^Traceback).)*?\bpip3? install +(?:(?:-U|--upgrade) +)?['\"`]?"
    r"([a-z](?:[\w-]*[a-z0-9])?(?:\[[a-z0-9]+(?:[-_,][a-z0-9]+)*\])?)(?=[\s'\"`<>=]|\.?$|\.\s)",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
"""A package may hide that error behind one of its own. Only a name and its extras are read, never an address."""
FRAME = re.compile(r'^  File "(?!<frozen )(?!.*/importlib/)(.*)", line ', re.MULTILINE)
ANOTHER_KIND_OF_ERROR = re.compile(r"^(?![\w.]*(Import|NotFound|Dependency))[\w.]*(Error|Exception)\b", re.MULTILINE)


def missing_in(output: str) -> str:
    """The module and what the error says to install, with a space between. The likelier to help comes first.

    Empty if the user's own code asked for it, or if the package went on without it and failed for another reason.
    """
    advice = ADVICE.search(output)
    *_, found = advice, *NOT_FOUND.finditer(output)
    if found is None or ANOTHER_KIND_OF_ERROR.search(output, found.end()):
        return ""
    *_, importer = "", *FRAME.findall(output, 0, found.start())
    names = dict.fromkeys(one[1] for one in (found, advice) if one)
    extras_first = sorted(names, key=lambda name: "[" not in name)  # a module's distribution is only our guess
    return " ".join(extras_first) if "/site-packages/" in importer else ""
