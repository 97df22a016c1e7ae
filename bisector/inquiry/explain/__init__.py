"""What follows the answer, for the largest step: the reason, a small script, the way back and the commit."""

from collections.abc import Iterator

from bisector.inquiry.explain import commit, reproducer, ways_back
from bisector.inquiry.explain.trials import Trials
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.wants import Want


def wants(bisection: Bisection) -> Iterator[Want | None]:
    """The reason is not among these: it is read from the profiles, which are a stage of the bisection."""
    record, trials = bisection.record, Trials.of(bisection)
    if trials is None:
        return
    if record.question.explain and trials.stage("reproducer") not in record.sitting.abandoned:
        yield reproducer.want(trials)
    if record.question.explain and trials.stage("way-back") not in record.sitting.abandoned:
        yield ways_back.want(trials)
    if (record.question.explain or record.source_on_resume) and trials.stage("commit") not in record.sitting.abandoned:
        yield commit.want(trials)
