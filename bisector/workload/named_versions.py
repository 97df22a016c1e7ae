"""Finds the versions that a text names, as an issue does. All of it is a guess.

A number counts only if the words before it make it a version of the package. So nothing has to know the names of
systems, drivers and other tools.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from packaging.version import Version

NUMBER = re.compile(
    r"(?<![\w.])(?P<v>v)?(?P<version>\d{1,4}(?:\.\d{1,4}){1,3}(?:(?:a|b|rc|\.post)\d{1,3})?)(?P<any>\.[x*])?"
    r"(?:\+(?:cpu|cu\d+))?(?![\w%×]|\.\w|\+\w|-\d)"
)
"""A release. A build from a checkout, such as `2.0.0.dev0+g1f2e`, is none."""
UNIT = re.compile(
    r" ?(?:±|\+/?-|[nuµμm]?s(?:ec(?:ond)?s?)?\b|(?:milli|micro|nano)sec|min(?:ute)?s?\b|h(?:ours?)?\b|x\b|×|%|times\b"
    r"|[kmgt]i?b\b|[gm]hz\b|fps\b|it/s)",
    re.IGNORECASE,
)
JOINS = re.compile(r"[`*'\" ]*(?:,|/|-+>|=>|→|,? ?(?:to|and|or|vs\.?|versus))[`*'\" ]*", re.IGNORECASE)
"""All that stands between two numbers of one kind, as in `Python 3.8 and 3.9`."""
AFTER_A_NAME = re.compile(
    r"(?P<name>[a-z][\w-]*?)(?:[._ ]*versions?(?:__)?(?: is)?)?[`*'\" ]*(?P<sign>[<>=~]=|[:|=(-]|)[`*'\" |]*$",
    re.IGNORECASE,
)
ASKS_FOR_ONE = re.compile(r"(?P<name>[a-z][\w-]*?)[. ]_*version(?:__|\.version)?[\W_]*$", re.IGNORECASE)
"""A line such as `pd.__version__`, or a form's heading. The answer stands alone on the next."""
PRINTS_ONE = re.compile(r"\b(\w+)\.(?:__version__|version|python_version)\b")
ONLY_A_VALUE = re.compile(r"(?:Out ?\[\d*\]:)?[`'\">\s]*")
LEADS_TO_ONE = re.compile(
    r"(?:\b(?:in|on|with|under|using|since|from|to|than|between|before|after|until|vs\.?|versus|for)"
    r"(?: (?:the )?(?:versions?|releases?))?|(?:#|<-+|^[\W_]*?(?:Version|Release)s?:?))[`*'\" ]*$",
    re.IGNORECASE,
)
"""Words after which a version may stand without its package's name."""
BEGINS_A_LINE = re.compile(r"[`*|>\s-]*")
IS_A_LABEL = re.compile(r"[`*\s]*[:|]|\*\*| (?:is|was|takes|took)\b")
ABOUT_SPEED = re.compile(
    r"slow|fast|quick|regress|fine\b|\b(?:good|bad|took|takes)\b|grad(?:e|ing)|\d ?(?:[nuµμm]?s|sec\w*)\b",
    re.IGNORECASE,
)
IS_THE_FIX = re.compile(r"\b(?:fixed|resolved|fast again)\b[^.,;]{0,30}$", re.IGNORECASE)
PYTHONS = re.compile(r"\bpython\W{0,20}3\.\d", re.IGNORECASE)
LONGEST_LINE = 2000
"""Characters. A longer one is data."""
LOOKED_BACK = 80
"""Characters before a number, in which its name is looked for."""
UNNAMED = ""


@dataclass(frozen=True)
class Mention:
    package: str
    """UNNAMED where the text leaves that to the reader."""
    version: Version
    is_about_speed: bool
    """Its line speaks of speed, as a list of what is installed does not."""


def mentions_in(text: str, packages: Mapping[str, str]) -> list[Mention]:
    """`packages` has each name in lower case by which the text may call a package, and the package."""
    lines = [line for line in text.split("\n") if line.strip(" `") and len(line) < LONGEST_LINE]
    asked = {packages.get(name.lower()) for line in lines for name in PRINTS_ONE.findall(line)}
    printed = asked.pop() if len(asked) == 1 else None
    pairs = pairwise(["", *lines])
    found = [one for above, line in pairs for one in _in_line(line, above, packages, printed)]
    if PYTHONS.search(text) and not any(one.package and one.version.major == 3 for one in found):
        return [one for one in found if one.package or one.version.major != 3 or len(one.version.release) > 2]
    return found


def _in_line(line: str, above: str, packages: Mapping[str, str], printed: str | None) -> Iterator[Mention]:
    """`printed` is the package whose version the code prints, if it prints no other."""
    subject = UNNAMED
    for row in _rows(line):
        before, after = line[: row[0].start()][-LOOKED_BACK:], line[row[-1].end() :]
        if ONLY_A_VALUE.fullmatch(before) and ONLY_A_VALUE.fullmatch(after) and not row[0]["v"]:
            asked = ASKS_FOR_ONE.search(above[-LOOKED_BACK:])
            package = packages.get(asked["name"].lower()) if asked else printed if _is_plainly_one(row[0]) else None
        else:
            package = _whose(row[0], before, after, packages)
        subject = package or subject
        if package is not None and not IS_THE_FIX.search(before):
            is_about_speed = ABOUT_SPEED.search(line) is not None
            yield from (Mention(subject, Version(number["version"]), is_about_speed) for number in row)


def _rows(line: str) -> Iterator[list[re.Match[str]]]:
    """Numbers that belong together, without those that are measurements, as both in `from 1.5 to 3.2 s` are."""
    rows: list[list[re.Match[str]]] = []
    for number in NUMBER.finditer(line):
        if rows and JOINS.fullmatch(line, rows[-1][-1].end(), number.start()):
            rows[-1].append(number)
        else:
            rows.append([number])
    for row in rows:
        if UNIT.match(line, row[-1].end()):
            row = [number for number in row if _is_plainly_one(number)]
        if row:
            yield row


def _is_plainly_one(number: re.Match[str]) -> bool:
    return bool(number["v"] or number["any"]) or number["version"].count(".") == 2


def _whose(number: re.Match[str], before: str, after: str, packages: Mapping[str, str]) -> str | None:
    """None for anything but a version of one of the packages."""
    named = AFTER_A_NAME.search(before)
    if named and (package := packages.get(named["name"].lower())):
        is_code = named["sign"] in ("=", "(", "-") and not _is_plainly_one(number)
        return None if is_code else package
    if number["version"].count(".") > 2:  # an address, or a build of Windows
        return None
    if BEGINS_A_LINE.fullmatch(before):
        return UNNAMED if number["v"] or IS_A_LABEL.match(after) else None
    if before.rstrip().endswith("#") and before.strip("# ") and not ABOUT_SPEED.search(before + after):
        return UNNAMED if _is_plainly_one(number) else None  # the comment may give the line's value
    is_in_brackets = before.endswith("(") and after.startswith(")") and _is_plainly_one(number)
    return UNNAMED if LEADS_TO_ONE.search(before) or (is_in_brackets and ABOUT_SPEED.search(before)) else None
