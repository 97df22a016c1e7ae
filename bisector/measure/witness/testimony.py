"""From the pages of a ledger to what a process did."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bisector.measure.failures.exit_status import last_line
from bisector.measure.session import Session
from bisector.measure.witness.code import File
from bisector.measure.witness.pages import Counts, Page
from bisector.measure.witness.skips import Course, Skips
from bisector.model.testimony import Stranger, Tally, Testimony
from bisector.privacy import anonymous
from bisector.probe.protocol import Started
from bisector.probe.protocol.files import ledger

ONLY_SHOWING = {"matplotlib", "seaborn", "plotly", "tqdm", "rich", "tabulate", "wandb", "tensorboardX", "IPython"}
"""Skipping these is no skipped work, unless they are what is compared."""
MOST_LINES, MOST_FUNCTIONS, MOST_ENTRIES, MOST_SKIPS = 5000, 20, 40, 20
"""That go into the journal."""
WORTH_QUOTING = 0.01
"""A line's share of the time."""
OFTEN = 5
"""Calls of a function, from which their count says how much work was done."""
IDLE_RUNS, IDLE_SECONDS = 2, 0.005
"""Before Python 3.12, the line of an empty comprehension runs twice."""
AN_ERROR = re.compile(r"([^\s:]+: )?\W*(error|fatal)\b", re.IGNORECASE)
WORK = "request|step|iteration|iter|epoch|sample|batch|item|token|row|message|transaction|trial|op"
A_COUNT = re.compile(
    rf"(?<![\w.])(?P<before>\d[\d,]*) (?P<many>{WORK})e?s\b(?! ?(/|per ))"
    rf"|\b(?P<one>{WORK})(e?s)?\b[ :=#]+(?P<after>\d[\d,]*)(?![\w.])",
    re.IGNORECASE,
)
"""As in `480 requests` and `step 195`."""
LONGEST_ERROR, MOST_DIGITS = 120, 15


def of_the_code(opened: Session, set_up: Page, whole: Page, seconds: float, compared: Collection[str]) -> Testimony:
    """`set_up` is the page on which the timed span began."""
    timed = whole.since(set_up)
    courses = _courses(opened, whole, timed)
    lines = list(_lines(timed, courses, seconds))
    functions = sorted((row for row in timed.rows("function") if row[1].runs), key=lambda row: -row[1].runs)
    used = {counted.name for counted, _ in functions}
    only_named: dict[str, str] = {}
    for counted, _ in timed.rows("line"):
        if course := courses.get(counted.name):
            statement = course.file.statement_at.get(counted.line)
            used |= course.file.surely_used_in(statement)
            only_named |= dict.fromkeys(course.file.packages_in(statement), course.file.where(counted.line))
    skips = Skips(list(courses.values()), ONLY_SHOWING - set(compared))
    unreached = only_named | skips.unreached(only_where_timed=bool(set_up.counts))
    uncounted = (ledger.key_of(note.file, line) for note in whole.of(ledger.Uncounted) for line in note.lines)
    in_set_up, rehearsed = _set_up_work(set_up, timed, courses)
    return Testimony(
        candidate=opened.subject.candidate,
        seconds=round(seconds, 6),
        importing=round(sum(counts.seconds for _, counts in timed.rows("imports")), 6),
        lines=tuple(sorted(lines, key=lambda line: -line.seconds)[:MOST_LINES]),
        uncounted=tuple(sorted(set(uncounted))),
        functions=tuple(Tally(row.key, int(n.runs)) for row, n in functions[:MOST_FUNCTIONS] if n.runs >= OFTEN),
        entries=_entries(timed),
        used=tuple(sorted(used)),
        unreached={package: where for package, where in unreached.items() if package not in used},
        skips=tuple(sorted(skips.found(), key=lambda skip: (not skip.has_a_loop, -skip.statements))[:MOST_SKIPS]),
        in_set_up=round(in_set_up, 6),
        rehearsed=round(rehearsed, 6),
    )


def _courses(opened: Session, whole: Page, timed: Page) -> dict[str, Course]:
    """Code that a package has generated during the run is not the user's."""
    environment, view = opened.subject.environment, opened.view
    installed = {*environment.modules, *(module for item in environment.installed for module in item.main_modules)}
    names: dict[str, list[ledger.Names]] = defaultdict(list)
    for note in whole.of(ledger.Names):
        names[note.file].append(note)
    courses = {}
    for source in whole.of(ledger.Source):
        path = source.file.removeprefix(view.prefix)
        is_new = Path(view.layer.tree + path).exists() and not Path(path).exists()
        is_new = is_new and not (environment.code and environment.code.source_of(path))
        if source.file not in courses and not (is_new or source.file.startswith(view.need.own)):
            courses[source.file] = Course(File(source.file, source.text, installed, names[source.file]))
    for page, kept in ((whole, "ran"), (timed, "timed")):
        for counted, counts in page.rows("line"):
            if counts.runs and (course := courses.get(counted.name)):
                getattr(course, kept).add(counted.line)
                if counts.raised >= counts.runs and counted.line not in course.file.expects_errors:
                    course.raised.add(counted.line)
    work_so_far = 0.0
    for counted, counts in reversed(list(timed.rows("line"))):  # they stand in the order in which each first ran
        if course := courses.get(counted.name):
            course.work_after[counted.line] = work_so_far
            work_so_far += counts.seconds if _uses_a_package(course.file, counted.line, counts) else 0.0
    for counted, counts in whole.rows("line"):
        is_idle = counts.runs <= IDLE_RUNS and not counts.entered and counts.seconds < IDLE_SECONDS
        if is_idle and counted.name in courses:
            courses[counted.name].idle.add(counted.line)
    for left in (left for left in whole.of(ledger.Uncounted) if left.file in courses):
        courses[left.file].ran.update(left.lines)
    for stop in (stop for stop in timed.of(ledger.Exit) if stop.file in courses):
        courses[stop.file].exits[stop.line] = stop.failed
    return courses


def _uses_a_package(file: File, line: int, counts: Counts) -> bool:
    return bool(counts.entered or file.packages_in(file.statement_at.get(line))) and not file.only_declares(line)


def _lines(page: Page, courses: dict[str, Course], seconds: float) -> Iterator[Tally]:
    for counted, counts in page.rows("line"):
        if counted.name in courses and counts.runs:
            file = courses[counted.name].file
            raised = 0 if file.only_declares(counted.line) else counts.raised
            where = file.where(counted.line) if raised or counts.seconds > WORTH_QUOTING * seconds else ""
            uses = _uses_a_package(file, counted.line, counts)
            yield Tally(
                counted.key,
                int(counts.runs),
                round(counts.seconds, 6),
                int(raised),
                uses,
                where,
                counted.line in file.expects_errors,
            )


def _entries(page: Page) -> tuple[Tally, ...]:
    """An error that reaches one of the user's lines is judged there, where it can be seen whether it was expected."""
    found = (
        Tally(
            counted.key, int(counts.runs), round(counts.seconds, 6), int(counts.raised), expects_errors=kind == "entry"
        )
        for kind in ("entry", "handed entry")
        for counted, counts in page.rows(kind)
    )
    return tuple(sorted(found, key=lambda entry: (not entry.raised, -entry.seconds))[:MOST_ENTRIES])


def _set_up_work(set_up: Page, timed: Page, courses: dict[str, Course]) -> tuple[float, float]:
    def with_packages(page: Page) -> Iterator[tuple[set[str], float]]:
        for counted, counts in page.rows("line"):
            course = courses.get(counted.name)
            if course and _uses_a_package(course.file, counted.line, counts):
                yield course.file.called_at(counted.line), counts.seconds

    called = {name for names, _ in with_packages(timed) for name in names}
    before = list(with_packages(set_up))
    return sum(seconds for _, seconds in before), sum(seconds for names, seconds in before if names & called)


def with_the_network(testimony: Testimony, timed: Page, whole: Page) -> Testimony:
    answers = defaultdict(int, {counted.name: int(counts.runs) for counted, counts in timed.rows("answers")})
    ports: dict[str, set[int]] = defaultdict(set)
    for port in whole.of(ledger.Port):
        ports[port.what].add(port.number)
    taken = ports["taken"] - ports["listens"]
    return replace(
        testimony,
        good_answers=answers["good"],
        bad_answers=answers["bad"] if answers["good"] else answers["bad"] + answers["bad at first"],
        taken_port=min(taken & ports["called"] if ports["listens"] else taken, default=0),
    )


def with_the_programs(testimony: Testimony, opened: Session, started: Sequence[Started], whole: Page) -> Testimony:
    """A Python that has left a ledger is the candidate's, whatever it calls itself."""
    assert opened.workload
    environment = opened.subject.environment
    others = [one for one in started if not one.is_the_candidates and one.pid not in whole.pids]
    longest = max(others, key=lambda one: one.seconds, default=None)
    if longest:
        path = longest.program.removeprefix(opened.view.prefix)
        testimony = replace(testimony, stranger=Stranger(path, round(longest.seconds, 3), longest.is_in_an_environment))
    names_one = any(Path(environment.executable).with_name(name).exists() for name in opened.workload.programs)
    has_started_one = whole.pids != {opened.pid} or names_one or len(others) < len(started)
    can_tell = bool(opened.workload.shell and environment.mounts)  # a ready-made image's programs are out of our reach
    return replace(testimony, started_nothing=can_tell and not has_started_one)


def with_the_log(testimony: Testimony, log: str) -> Testimony:
    last = anonymous(last_line(log)).strip()
    counts: dict[str, int] = defaultdict(int)
    for found in A_COUNT.finditer(log):
        word, digits = (found["many"] or found["one"]).lower(), (found["before"] or found["after"]).replace(",", "")
        counts[word] = max(counts[word], int(digits[:MOST_DIGITS]))
    return replace(
        testimony,
        counts=dict(counts),
        tracebacks=log.count("Traceback (most recent call last)"),
        last_error=last[:LONGEST_ERROR] if AN_ERROR.match(last) else "",
    )
