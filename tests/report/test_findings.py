"""The findings of pretend runs, and how they are worded."""

from dataclasses import replace

import pytest

from bisector.inquiry.conclusion.findings import findings_of
from bisector.inquiry.conclusion.log import log_entry
from bisector.model import events
from bisector.model.evidence import Ratio
from bisector.model.explaining import FoundCommit
from bisector.model.findings import Moved
from bisector.model.profile import Caller, Function, Profile, Symbol
from bisector.report.log.lines import event_line
from bisector.report.sections.document import document
from tests.inquiry.pretend import World, started

SMALL_THEN_LARGE = [1, 1, 1.2, 1.2, 1.2, 1.2, 6, 6]


def finished(world):
    record = started()
    world.run(record)
    return record


def test_they_hold_the_first_slowdown_and_the_largest():
    slowdowns = findings_of(finished(World(SMALL_THEN_LARGE))).followed.slowdowns
    assert [(slowdown.last_good, slowdown.first_bad) for slowdown in slowdowns] == [("1.1", "1.2"), ("1.5", "1.6")]


def test_a_dependency_is_the_culprit_and_its_releases_are_compared():
    [slowdown] = findings_of(finished(World([1, 1], lib_of=[0, 3], lib_costs=[1, 1, 3, 3]))).followed.slowdowns
    assert slowdown.culprit == Moved("lib", "1", "2")
    assert slowdown.compared.ids == ("lib 1", "lib 2")


@pytest.mark.parametrize(("step", "title"), [(("1.5", "1.6"), "since demo 1.6"), (("1.1", "1.2"), "since demo 1.2")])
def test_a_report_leads_with_the_step_that_its_conclusion_names(step, title):
    record = finished(World(SMALL_THEN_LARGE))
    assert document(findings_of(record, replace(record.finished, step=step)))[0].text.endswith(title)


@pytest.mark.parametrize(
    ("factor", "confirmed", "words"),
    [(4.0, True, "nearly all of the step"), (1.5, True, "about 30% of the step"), (4.0, False, "that runs before it")],
)
def test_the_live_line_and_the_report_say_the_same_of_a_commit(factor, confirmed, words):
    record = finished(World([1, 4]))
    commit = FoundCommit("a" * 40, "Check the input", None, Ratio(factor, factor - 0.1, factor + 0.1), confirmed)
    traced = events.Traced(0, ("1.0", "1.1"), "found" if confirmed else "narrowed", commit)
    record.add(0, traced)
    said = event_line(record, log_entry(record, 0, traced)).partition("commit")[2].strip()
    assert words in said
    assert any(said in part.text for part in document(findings_of(record)))


def profile_of_a_chain(candidate, chain, seconds):
    """Each function calls the next, and the last has changed and spends the time. The user's has no path."""
    functions, callers = [], ()
    for name in chain:
        path, is_last = "" if name == "workload" else "demo/core.py", name == chain[-1]
        code = "changed" if is_last else "same"
        functions.append(Function(Symbol(name, path), 1, seconds * is_last, seconds, 0, callers, code, path))
        callers = (Caller(functions[-1].symbol, 1, seconds),)
    return Profile(candidate, functions=tuple(functions))


@pytest.mark.parametrize(
    ("chain", "ending"),
    [
        ("workload Frame.mask _align _check", "since demo 1.1, in Frame.mask"),
        ("workload mask", "since demo 1.1, in mask"),
        ("workload _align _check", "since demo 1.1"),
        ("workload a b c d e f g h", "since demo 1.1"),
    ],
)
def test_the_title_names_the_public_function_that_leads_to_the_reason(chain, ending):
    record = finished(World([1, 4]))
    for candidate, seconds in (("1.1", 4), ("1.0", 1)):
        record.add(0, events.Profiled(0, profile_of_a_chain(candidate, chain.split(), seconds)))
    assert document(findings_of(record))[0].text.endswith(ending)
