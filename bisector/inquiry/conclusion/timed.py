"""What was compared, and what else the reproducer times."""

import math

from bisector.inquiry.figures import Seen, seen_at_the_ends
from bisector.inquiry.gate import rough_ratio, why_untested
from bisector.model.metrics.printed import Printed
from bisector.model.record import CheckRecord
from bisector.model.result import AlsoTimed
from bisector.model.stage import ENDS
from bisector.model.timing import timing_of


def other_figures(measured: CheckRecord) -> list[AlsoTimed]:
    """A script's, the worst first. Its whole time is among them once it is judged on a figure."""
    check = measured.check
    followed = check.metric.choice if isinstance(check.metric, Printed) else None
    bar = math.log1p(check.threshold)

    def is_worth_showing(figure: Seen) -> bool:
        if figure.choice == followed:
            return False
        is_part_of_it = followed and figure.choice and followed.position is None and figure.choice.key == followed.key
        return not figure.is_one_line or figure.is_a_size or (figure.hints(bar) and not is_part_of_it)

    found = []
    for figure in filter(is_worth_showing, seen_at_the_ends(measured) if check.may_time_itself else ()):
        kind, label = ("printed", figure.choice.label) if figure.choice else ("script", check.workload.name)
        found.append(AlsoTimed(kind, label, round(math.exp(figure.change), 2)))
    return sorted(found, key=lambda other: -(other.factor or 0))


def other_checks(followed: CheckRecord) -> list[AlsoTimed]:
    """Those of a run that it has not bisected, the worst first."""
    found = []
    for measured in followed.record.of_each_check() if followed.record.question.command == "run" else ():
        if measured.check.number != followed.check.number:
            timing, verdict = timing_of(measured.check), measured.verdict(ENDS)
            ratio = verdict.ends.estimate if verdict and verdict.ends else rough_ratio(measured)
            factor = round(ratio, 2) if ratio else None
            found.append(AlsoTimed(timing.kind, timing.label, factor, why_untested(measured)))
    return sorted(found, key=lambda other: -(other.factor or 0))
