"""The values of two of the searches that follow the answer: for a way back, and for the commit."""

import shlex
from dataclasses import dataclass
from typing import Literal

from bisector.model.evidence import Ratio

SHORT_HASH = 10
"""Digits. That is unique in the largest repositories, and fits a table."""
RESULT = "result"
"""The purpose of a block that compares what two variants return or print."""
Origin = Literal["changed default", "new", "known"]
"""Why a setting is tried: the slow wheel changed its default, or is the first to have it; or it often helps."""


@dataclass(frozen=True)
class Tweak:
    """One setting: a variable, a flag inside a variable, or a statement that runs once a module is imported."""

    variable: str = ""
    value: str = ""
    is_flag: bool = False
    """The value joins the flags that the variable holds already."""
    module: str = ""
    statement: str = ""
    origin: Origin = "known"

    @property
    def text(self) -> str:
        """What to type."""
        return self.statement or f"{self.variable}={shlex.quote(self.value)}"

    @property
    def target(self) -> str:
        """What it sets. Two tweaks of one target cannot be tried in one process."""
        if self.statement:
            return self.statement.partition("=")[0]
        return self.value.partition("=")[0] if self.is_flag else self.variable


@dataclass(frozen=True)
class Variant:
    """A built candidate, with settings or with one commit's Python files laid over it."""

    base: str
    tweaks: tuple[Tweak, ...] = ()
    commit: str = ""

    @property
    def id(self) -> str:
        if self.commit:
            return f"{self.base} with the files of {self.commit[:SHORT_HASH]}"
        return f"{self.base} with {' '.join(tweak.text for tweak in self.tweaks)}" if self.tweaks else self.base


@dataclass(frozen=True)
class Workaround:
    setting: str
    """What to type."""
    ratio: Ratio
    """Against the good side of the step."""
    same_result: bool | None
    """Against the slow side. None where there is nothing steady to compare."""
    kind: Literal["variable", "statement", "pin", "upgrade"]
    against_slow: Ratio


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    likelihood: float = 0.0
    """Above zero when it touches what the profile named."""
    is_merge: bool = False
    is_start: bool = False
    """It is where the range begins, and so cannot be the cause."""
    reverted_by: str = ""
    next_in_its_files: tuple[str, ...] = ()
    """For each file that it changes, the next commit to change that one."""


@dataclass(frozen=True)
class FoundCommit:
    hash: str
    subject: str
    url: str | None
    ratio: Ratio | None
    """Against its parent. For one that is not confirmed, against the nearest earlier commit that runs."""
    confirmed: bool


@dataclass(frozen=True)
class LikelyCommit:
    """A guess: it was read, and never run."""

    hash: str
    subject: str
    url: str | None
    why: str
    confirmed: bool = False


@dataclass(frozen=True)
class Tag:
    name: str
    commit: str
    folder: str
    """Where the repository then kept what the wheel has at its top, such as `src/`."""


@dataclass(frozen=True)
class History:
    """The guilty package's commits between its two releases."""

    package: str
    source_repo: str
    may_run: bool
    """False for an address from the package's metadata, which may have changed hands."""
    page: str | None
    """The repository on a forge."""
    good: Tag
    bad: Tag
    line: tuple[Commit, ...]
    """The start, and then each first parent that changes a file which can be laid over the wheel."""
    likely_in_python: tuple[LikelyCommit, ...]
    likely_in_native: tuple[LikelyCommit, ...]
    has_native_code: bool
    made_by_the_build: tuple[str, ...]
    """Some of the Python files that differ between the wheels in a way which the commits do not show."""

    def url_of(self, commit: str) -> str | None:
        return f"{self.page}/commit/{commit}" if self.page else None


CommitSearch = Literal["found", "narrowed", "native", "build", "not-run", "unreachable", "unsettled"]
"""How the search for the commit ended. docs/reference/explanation.md has what each word means."""
