"""The report for the package's maintainers, where a small script shows the step.

It is made from that script's own measurements and profiles, and from what is public about the package. So nothing of
the user's code, names or paths can be in it.
"""

import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from bisector.model.candidate import Side
from bisector.model.doubts import ResultChanged
from bisector.model.findings import Bisected, Explanation, Findings, FoundScript, Slowdown
from bisector.model.reproducer import NAME
from bisector.model.result import RunResult
from bisector.report.links import refs_of
from bisector.report.sections import explanation as explained
from bisector.report.sections import tables
from bisector.report.sections.document import compare_link
from bisector.report.sections.method import machine_and_method
from bisector.report.sections.part import Part
from bisector.report.sections.reproduce import installing_lines
from bisector.report.sentences.explanation import cause_text
from bisector.words import listed, short, times

MUCH_THE_SAME = math.log(1.25)
"""The program's own ratio is given too where it is further than this from the script's."""
ABOUT_SPEED = re.compile(r"(OMP|MKL|OPENBLAS|BLIS|RAYON|MALLOC|XLA|TF|CUDA|NPY|ARROW|ONEDNN|PYTORCH)_\w+")
SWITCHES = re.compile(r"[\d,]+|true|false|(--\w+(=(\d+|true|false))? ?)+", re.I)
"""Of `--env`, a variable is shown only with such a name, or the package's, and with such a value."""


def for_an_issue(findings: Findings) -> list[Part] | None:
    """None without such a script."""
    result = findings.result
    slowdown = findings.followed.largest if isinstance(result, RunResult) and not result.doubt else None
    found = slowdown.explanation if slowdown else None
    if not (isinstance(result, RunResult) and slowdown and found and found.script):
        return None
    return list(_Issue(findings, result, slowdown, found, found.script).parts())


class _Issue:
    def __init__(
        self, findings: Findings, result: RunResult, slowdown: Slowdown, found: Explanation, small: FoundScript
    ) -> None:
        self.findings, self.result, self.slowdown, self.found, self.small = findings, result, slowdown, found, small
        self.bisected: Bisected = findings.followed
        self.package, self.metric = small.package, small.script.metric
        self.good, self.slow = self._version(found.good), self._version(found.slow)

    def _version(self, side: Side) -> str:
        if side.candidate.source.names_package and side.candidate.package == self.package:
            return short(side.candidate.version)
        return side.environment.versions().get(side.distribution_of(self.package), "(absent)")

    def _needed(self, side: Side) -> list[str]:
        """What the script imports, and what that requires."""
        made = side.environment
        imported = (item.name for item in made.installed if not item.main_modules.isdisjoint(self.small.script.modules))
        return [item.name for item in made.with_what_they_require([side.distribution_of(self.package), *imported])]

    def parts(self) -> Iterator[Part]:
        script, ratio = self.small.script, self.small.reproducer.ratio
        worse = "slower" if script.kind == "import" else self.metric.worse
        is_of_another = self.package not in self._owners()
        since = f"{self.package} {self.slow}" if is_of_another else self.slow
        yield Part("title", f"{script.call} is {times(ratio.estimate)} {worse} since {since}")
        python = " and ".join(dict.fromkeys(side.environment.minor for side in (self.found.good, self.found.slow)))
        before, after = map(self.metric.value_text, self.small.values)
        yield Part(
            "text",
            f"The script below takes {before} with {self.package} {self.good} and {after} with {self.slow}. That is "
            f"{self.metric.change_text(ratio)}, on the {self.result.device.upper()} with Python {python}.",
        )
        yield Part("code", script.code, detail="python")
        yield Part("text", self._how_it_was_found())
        yield from self._findings()
        yield from self._running()
        yield from self._changes()
        if self.small.causes:
            yield Part("fold", "Where the memory went" if script.kind == "memory" else "Where the time went")
            yield from explained.profile(self.small.causes, self.good, self.slow, self.metric)
            yield Part("end")
        yield from machine_and_method(self.findings, self._releases(), is_public=True)

    def _owners(self) -> set[str]:
        """The packages whose call it is, by its name."""
        top, installed = self.small.script.call.partition(".")[0], self.found.slow.environment.installed
        return {item.name for item in installed if top in item.main_modules} or {self.package}

    def _how_it_was_found(self) -> str:
        slowdown, real = self.slowdown, self.found.ratio
        differs = abs(math.log(real.estimate / self.small.reproducer.ratio.estimate)) > MUCH_THE_SAME
        whole = f", which is {times(real.estimate)} {self.bisected.metric.worse} as a whole" if differs else ""
        text = f"The script's data is made up. The change was noticed in another program{whole}"
        if len(slowdown.suspects) > 1 and slowdown.package == self.package:
            text += (
                f". The step is at one of {listed(list(map(short, slowdown.suspects)))}, and only the last was tested"
            )
        latest = slowdown.latest if slowdown.package == self.package else None
        if slowdown.fixed_in and slowdown.package == self.package and slowdown.fixed_in.source.names_package:
            text += f". That program is fast again with {short(slowdown.fixed_in.version)}"
        if latest and latest.still_slow is not None:
            state = "still" if latest.still_slow else "no longer"
            text += f". With the latest release, {latest.version}, that program is {state} {self.bisected.metric.bad}"
        if any(warning.kind == ResultChanged.kind for warning in self.result.warnings):
            # The warning may be of an earlier step, or of the releases that brought the guilty dependency along.
            is_of_this_step = [one.narrowest for one in self.bisected.slowdowns] == [slowdown.compared]
            versions = "the two versions" if is_of_this_step else "some of the versions that were searched"
            text += f". That program's result differs between {versions}, so they may not do the same work"
        return f"{text}."

    def _findings(self) -> Iterator[Part]:
        causes = self.small.causes
        if causes:
            yield Part("text", f"Reason, with times from under a profiler: {cause_text(causes[0])}.")
        settings = tuple(way for way in self.found.workarounds if way.kind != "pin")  # theirs is the package to pin
        found, trace = replace(self.found, workarounds=settings), self.found.commit
        if trace:
            public = tuple(name for name in trace.suspect_packages if name in self._needed(found.slow))
            found = replace(found, commit=replace(trace, suspect_packages=public))
        yield from explained.commit_and_way_back(found, self.bisected.metric, self.good, ", for that program")
        yield from explained.links(self.bisected, self.found, causes)

    def _running(self) -> Iterator[Part]:
        lines = []
        for side, version, venv in ((self.found.good, self.good, "good"), (self.found.slow, self.slow, "bad")):
            installing = installing_lines(self.findings.record, side, venv, only=self._needed(side))
            lines += [f"# {self.package} {version}", *installing, f"{self._variables()}{venv}/bin/python {NAME}", ""]
        yield Part("code", "\n".join(lines), detail="sh", folded=f"To run it with both versions, save it as {NAME}")

    def _variables(self) -> str:
        own = tuple(f"{module.upper()}_" for module in self.small.script.modules)
        pairs = (text.partition("=")[::2] for text in self.findings.record.question.env)
        about_speed = ((name, value) for name, value in pairs if ABOUT_SPEED.fullmatch(name) or name.startswith(own))
        return "".join(f"{name}={shlex.quote(value)} " for name, value in about_speed if SWITCHES.fullmatch(value))

    def _changes(self) -> Iterator[Part]:
        sides, shown = (
            self.findings.compared,
            {*self._needed(self.found.good), *self._needed(self.found.slow), "python"},
        )
        rows = [row for row in tables.changed_packages(sides)[1:] if row[0] in shown] if sides else []
        if len(rows) > 1:
            heading = ["package", f"with {self.good}", f"with {self.slow}"]
            yield Part("table", rows=[heading, *rows], folded="The packages that differ between the two")
        if self.found.history or self.found.slow.candidate.package == self.package:
            yield from compare_link(*refs_of(self.bisected.measured, self.found.good, self.found.slow))

    def _releases(self) -> Iterator[Part]:
        if all(one.source.names_package and one.package == self.package and not one.code for one in self.bisected.axis):
            yield Part("text", "The releases were searched with the other program:")
            yield Part("table", rows=tables.public_versions(self.bisected, self.result))
