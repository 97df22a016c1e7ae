"""The gate: each workload on the baseline against the candidate."""

import contextlib

from bisector.engine.bisection import Bisection
from bisector.engine.run import Run
from bisector.errors import InputError
from bisector.measure.session import OutOfTime
from bisector.model.events import Finished
from bisector.model.evidence import Policy
from bisector.report.gate import conclude_gate
from bisector.report.trail import GATE, MAIN


def _find_culprits(run: Run, checks: list[int]) -> None:
    try:
        if MAIN not in run.record.axes:
            run.list_axis(MAIN, *run.lister.axis())
    except InputError as error:
        run.warn("bisect", f"There is nothing to bisect. {error}")
        return
    for check in checks:
        Bisection(run, check).go()


def gate(run: Run) -> Finished:
    question, failed = run.shop.question, []
    with contextlib.suppress(OutOfTime):
        for check in range(len(question.checks)):
            policy = Policy(question.checks[check].threshold, "compare", checks=len(question.checks))
            verdict = run.search(GATE, check, policy)
            run.require(run.record.axes[GATE].candidates, check)
            failed += [check] * bool(verdict and verdict.answer == "regression")
        if question.bisect and failed:
            _find_culprits(run, failed)
    return Finished(gate=conclude_gate(run.record))
