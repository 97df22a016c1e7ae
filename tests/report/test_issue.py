"""The words of the report for the maintainers, on a machine that is simulated."""

from dataclasses import dataclass, replace

from bisector.inquiry.conclusion.findings import findings_of
from bisector.report.sections.issue import for_an_issue
from tests.explain.test_script_search import CHECK, Draft, Scripted
from tests.inquiry.pretend import release, started


@dataclass
class Returning(Scripted):
    results: tuple = ()
    """What the job returns with each release."""

    def _outcome(self, candidate):
        return replace(super()._outcome(candidate), returned=(self.results[self.releases.index(candidate)],))


def how_it_was_found(costs, results):
    """The largest step is the last, from 1.0 to 1.1."""
    record = started(checks=(CHECK,), explain=True, latest=False)
    world = Returning(costs, drafts=[Draft(4)], results=results)
    world.releases = [release(version) for version in ("0.9", "1.0", "1.1")[-len(costs) :]]
    world.run(record)
    [text] = (part.text for part in for_an_issue(findings_of(record)) if "noticed in another program" in part.text)
    return text


def test_a_changed_result_is_said():
    assert "result differs between the two versions" in how_it_was_found([1, 4], results=(42.0, 43.0))


def test_nothing_is_said_of_the_same_result():
    assert "result" not in how_it_was_found([1, 4], results=(42.0, 42.0))


def test_a_result_that_changed_at_an_earlier_step_is_not_put_down_to_this_one():
    text = how_it_was_found([1, 2, 8], results=(42.0, 43.0, 43.0))
    assert "result differs between some of the versions" in text
