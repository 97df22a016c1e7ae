"""A gate with hundreds of entries, and a run with several checks."""

from dataclasses import replace

from bisector.inquiry.conclusion.findings import findings_of
from bisector.model import events
from bisector.model.evidence import Ratio, Verdict
from bisector.model.stage import ENDS
from bisector.report.formats.markdown import markdown
from bisector.report.formats.plot import plot
from bisector.report.sections.document import document
from bisector.report.sections.tables import main_table
from bisector.report.sentences.summary import in_words
from tests.inquiry.pretend import CHECK, World, started


def finished(command, ratios):
    """A ratio of None is a check that does not run."""
    checks = tuple(replace(CHECK, name=f"bench_{number}", number=number) for number in range(len(ratios)))
    record, world = started(command, checks), World([1, 3])
    for stage in {ENDS, record.first_stage}:
        record.add(0, events.Listed(stage, tuple(world.releases)))
    for release in world.releases:
        record.add(0, world._build(release))
    for number, ratio in enumerate(ratios):
        if ratio is None:
            record.add(0, events.Failed("1.1", "needs a GPU", number))
        else:
            answer = "regression" if ratio > 1.05 else "no_regression"
            record.add(0, events.Decided(ENDS, number, Verdict(answer, Ratio(ratio, ratio - 0.02, ratio + 0.02))))
    world.run(record)
    return findings_of(record, in_words(findings_of(record)))


def test_the_worst_come_first_and_those_that_passed_are_counted():
    findings = finished("gate", [1.0] * 100 + [1.2, None, 3.0, None] + [0.98] * 96)
    rows = main_table(findings)[1:]
    assert [row[0] for row in rows] == ["bench_102", "bench_100", "bench_101", "bench_103", "196 more"]
    assert rows[-1][-2:] == ["from 0.980× to 1.000×", "pass"]
    summary = findings.result.summary
    assert summary.index("bench_102") < summary.index("bench_100")
    assert summary.endswith("196 of 200 passed.")
    assert [entry.name for entry in findings.result.workloads[:2]] == ["bench_0", "bench_1"]
    text = markdown(document(findings))
    assert text.count("needs a GPU") == 1
    assert len(text.splitlines()) < 40
    assert plot(findings).startswith(b"\x89PNG")


def test_a_gate_in_which_all_fail_stays_short():
    findings = finished("gate", [2.0] * 100)
    assert main_table(findings)[-1][0] == "70 more"
    assert len(findings.result.summary) < 300


def test_a_run_shows_its_other_checks():
    findings = finished("run", [1.0, 3.0, 1.5])
    assert findings.result.summary.endswith("this is bench_1; bench_2 got worse too.")
    [table] = [part.rows for part in document(findings) if part.rows and part.rows[0][0] == "workload"]
    assert [(row[0], row[-1]) for row in table[1:]] == [("bench_1", "followed"), ("bench_2", ""), ("bench_0", "")]
