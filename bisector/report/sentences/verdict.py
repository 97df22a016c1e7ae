"""What a bisection has found, in a sentence or two. A slowdown, a failure and another result are worded alike."""

from dataclasses import dataclass, replace

from bisector.model.evidence import Ratio, Step
from bisector.model.findings import Bisected, FoundStep, Moved, Slowdown
from bisector.model.metrics import Metric
from bisector.model.metrics.result import tolerance_text
from bisector.model.result import Latest, RunResult
from bisector.words import listed, percent, short, times


@dataclass(frozen=True)
class _Later:
    """What is said of a release after the step."""

    fixed: str
    still_bad: str
    good_again: str


MOST_PARTNERS, MOST_COMMITS = 4, 6
"""That a sentence names."""
OF_A_NUMBER = _Later("fixed", "is still slow", "is no longer slow")
OF_A_FAILURE = _Later("fixed", "still fails", "no longer fails")
OF_A_RESULT = _Later("as before again", "still differs", "gives the old result again")


def verdict_text(found: Bisected, result: RunResult) -> str:
    if result.doubt:
        return f"Cannot tell. {result.warnings[0].message}"
    if result.verdict == "inconclusive" and found.verdict.answer != "inconclusive":
        return f"Inconclusive: no slowdown was measured{_ends(result)}, and no time was left to prove what had run."
    if found.first and found.largest:
        return _slowdowns(found, found.first, found.largest, result)
    if found.fix:
        return _fix(found, found.fix, result)
    if result.verdict == "no_regression":
        return f"No regression: {_no_change(found, result)}."
    if result.verdict != "inconclusive" and result.endpoints:
        change = _change(found, found.axis[0].id, result.endpoints, result)
        return f"{found.axis[-1].title} is {change}, but it is a slope with no single step to blame."
    return f"Inconclusive: {_what_is_open(found, result)}."


def behaviour_text(metric: Metric) -> str:
    """As in "work.py fails"."""
    return "fails" if metric.counts_failures else "gives another result"


def move_text(moved: Moved) -> str:
    before, after = (short(version) if version else None for version in (moved.before, moved.after))
    return f"{moved.package} {before or '(absent)'} → {after or '(removed)'}"


def _on_device(result: RunResult) -> str:
    return f"on the {result.device.upper()}"


def _change(found: Bisected, than: str, ratio: Ratio, result: RunResult) -> str:
    return f"{found.metric.change_text(ratio)} than {than} {_on_device(result)}"


# A step for the worse


def _slowdowns(found: Bisected, first: Slowdown, largest: Slowdown, result: RunResult) -> str:
    """The largest leads. A role is what a bad version is called, with a place for "release" or the like."""
    bad = found.metric.bad
    is_first = largest is first and not first.may_not_be_first
    role = f"first {bad} {{}}" if is_first else _role_of_the_largest(found, largest)
    since = _since(found, largest, result)
    text = f"{_slowdown(found, largest, role, result)}{since}.{_what_is_left(found, largest)}"
    if first.ratio is None:
        return f"{text} {_evidence(found, first.named.after.id, first.named)}"
    if largest is first:
        return text
    if first.narrowest == largest.narrowest:  # between whole environments, in the releases of the culprit
        change = found.metric.change_text(first.ratio)
        return f"{text} It has an earlier step too, from {first.last_good} to {first.first_bad}: {change}."
    role = f"earliest {bad} {{}} found so far" if first.may_not_be_first else f"first {bad} {{}}"
    own_since = _since(found, first, result)
    about_the_first = _slowdown(found, first, role, result) + (own_since if own_since != since else "")
    return f"{text} There is an earlier step too. {about_the_first}."


def _what_is_left(found: Bisected, slowdown: Slowdown) -> str:
    """The reason and the commit are those of the whole step, so the reader must know if a part of it is gone."""
    named = slowdown.named
    verdict = found.measured.known(named.stage)
    if slowdown.fixed_in or not (verdict and isinstance(named.step, Step) and named.step in verdict.steps):
        return ""
    left, since = verdict.left_of(named.step)
    if since == named.step:
        return ""
    moved = found.steps_of_a_dependency.get(replace(named, step=since))
    name = f"{moved.package} {moved.after}" if moved else named.axis[since.after].id
    return (
        f" Part of that is mended in {name}, which leaves {times(left)}." if left > 1 else f" It is mended in {name}."
    )


def _role_of_the_largest(found: Bisected, largest: Slowdown) -> str:
    is_outdone = largest.among_candidates != max(
        found.verdict.steps, key=lambda step: step.ratio.estimate, default=None
    )
    return "{} with the largest lasting step" if is_outdone else "{} with the largest step"


def _slowdown(found: Bisected, slowdown: Slowdown, role: str, result: RunResult) -> str:
    """With a ratio, the sentence ends in its size. Without one, it says what the bad version does."""
    before, after, ratio = slowdown.narrowest.before, slowdown.narrowest.after, slowdown.ratio
    size = _change(found, before.id, ratio, result) if ratio else ""
    does = f"is {size}" if size else behaviour_text(found.metric)
    culprit, packages = slowdown.culprit, listed(slowdown.suspect_packages)

    if after.code and after.source.commit:
        return _commit_of_the_project(found, slowdown, role, result)
    if not (before.source.is_a_version and after.source.is_a_version):
        contrast = f"{after.id} {does}" if size else f"{after.id} {does} and {before.id} does not"
        if not culprit:
            return f"{contrast}, but {_no_cause(slowdown)}"
        if not ratio:
            return f"{contrast}; the cause is {_cause(slowdown)}"
        change = f"{found.metric.change_text(ratio)} {_on_device(result)}"
        return f"From {before.id} to {after.id}, the cause is {_cause(slowdown)}: {change}"

    name = f'{after.title} ("{after.source.subject}")' if after.source.subject else after.title
    if not culprit:
        unknown = _no_cause(slowdown) if slowdown.likely_when_stopped else f"the cause could be any of {packages}"
        return f"{name} {does}, but {unknown}"
    if culprit.package != slowdown.package:
        return f"{name} {does}, but the cause is {_cause(slowdown)}"
    noun = "nightly" if after.is_nightly else after.source.noun
    role = role if size else f"first {{}} that {does}"
    if len(slowdown.suspects) == 1:
        return f"{name} is the {role.format(noun)}{f': {size}' if size else ''}"
    suspects = listed([candidate.id for candidate in slowdown.narrowest.suspects])
    could_be = f"tested, and {does}" if size else "judged"
    return f"The {role.format(f'{noun} of {slowdown.package}')} is one of {suspects}; only the last could be {could_be}"


def _no_cause(slowdown: Slowdown) -> str:
    likely, suspects = slowdown.likely_when_stopped, slowdown.suspect_packages
    among = f" among {listed(suspects)}" if suspects else ""
    if not likely:
        return f"no swap singled out the cause{among}"
    if len(likely) < len(suspects):
        return f"the run was stopped before it had confirmed the cause; so far the swaps point to {listed(likely)}"
    return f"the run was stopped before it had found the cause{among}"


def _cause(slowdown: Slowdown) -> str:
    assert slowdown.culprit
    if slowdown.is_in_own_code:
        return f"your own code{', as it runs with the newer packages' * bool(slowdown.compared.before.swap)}"
    partners = f", which moves with {listed(slowdown.moved_with, MOST_PARTNERS)}" if slowdown.moved_with else ""
    return move_text(slowdown.culprit) + partners


def _commit_of_the_project(found: Bisected, slowdown: Slowdown, role: str, result: RunResult) -> str:
    """The commit, and then whether its code or its lock did it."""
    step, ratio, metric = slowdown.narrowest, slowdown.ratio, found.metric
    role = (role if ratio else f"first {{}} that {behaviour_text(metric)}").format("commit")
    size = f": {_change(found, step.before.id, ratio, result)}" if ratio else ""
    text = f'{step.after.id} ("{step.after.source.subject}") is the {role}{size}'
    if len(step.suspects) > 1:
        suspects = listed([candidate.id for candidate in step.suspects], MOST_COMMITS)
        text = f"The {role} is one of {suspects}, of which only the last could be tested{size}"
    if not slowdown.culprit:
        unknown = _no_cause(slowdown)
        return f"{text}. {unknown[0].upper()}{unknown[1:]}"
    alone = slowdown.compared.step.ratio
    by_itself = f": {metric.change_text(alone)} by itself" if alone and slowdown.compared != step else ""
    return f"{text}. The cause is {_cause(slowdown)}{by_itself}"


def _since(found: Bisected, slowdown: Slowdown, result: RunResult) -> str:
    """What has become of it."""
    latest, fixed, metric = slowdown.latest, slowdown.fixed_in, found.metric
    words = OF_A_NUMBER if metric.is_a_number else OF_A_FAILURE if metric.counts_failures else OF_A_RESULT
    if fixed and not (latest and latest.still_slow):
        return f"; it is {words.fixed} in {fixed.id}"
    if not latest:
        return ""
    release = f"the latest release, {latest.version},"
    if metric.is_a_number and fixed:
        return f"; it is fixed in {fixed.id}, but {release} is slow again"
    if metric.is_a_number and any(untested.version == latest.version for untested in result.untested):
        return f"; {release} does not run it"
    state = {True: words.still_bad, False: words.good_again, None: "could not be judged"}[latest.still_slow]
    return f"; {release} {state}{_on_another_python(found, slowdown, latest)}"


def _on_another_python(found: Bisected, slowdown: Slowdown, latest: Latest) -> str:
    """Then the interpreter may be what made the difference."""
    usual = found.record.built[slowdown.narrowest.before.id].environment.python
    built = found.record.built.get(latest.version)
    if not latest.ratio or not built or built.environment.python == usual:
        return ""
    return f" (on Python {built.environment.python}, against {usual})"


def _evidence(found: Bisected, candidate: str, step: FoundStep) -> str:
    """A sentence that quotes what is wrong with that candidate."""
    if found.metric.counts_failures:
        return f"In {found.tallies[candidate]} processes: {step.observed}."
    return f"Beyond {tolerance_text(found.metric)}, {step.observed}."


# No such step


def _fix(found: Bisected, fix: FoundStep, result: RunResult) -> str:
    if fix.step.ratio:
        return f"{fix.after.title} is where it gets better: {_change(found, fix.before.id, fix.step.ratio, result)}."
    good_end = found.record.ends()[0].id
    now = "no longer fails" if found.metric.counts_failures else f"first gives the result of {good_end}"
    skipped = [candidate.id for candidate in fix.suspects[:-1]]
    unless = f", unless that is {listed(skipped)}, which could not be judged" if skipped else ""
    turned = "" if found.looks_for_a_fix else " It is the version given as --good that fails."
    evidence = _evidence(found, fix.before.id, fix)
    return f"{fix.after.title} is where it {now}{unless}.{turned} Before it, {evidence[0].lower()}{evidence[1:]}"


def _no_change(found: Bisected, result: RunResult) -> str:
    if found.unchanged:
        return f"{found.record.ends()[1].title} {found.unchanged}"
    direction = found.metric.better if found.looks_for_a_fix else found.metric.worse
    change = f"{percent(found.check.threshold)} {direction} than {found.axis[0].id} {_on_device(result)}"
    seen = f", in up to {result.calls:,} calls of each process" if result.calls and not result.job else ""
    return f"{found.axis[-1].title} is not {change}{seen}{_ends(result)}"


def _what_is_open(found: Bisected, result: RunResult) -> str:
    first, last = found.axis[0], found.axis[-1]
    low, high = (found.axis[position] for position in found.verdict.unsettled or (0, -1))
    if found.measured.plan.lead:
        lead = found.record.candidates[found.measured.plan.lead[1]].title
        return (
            f"on one thread {lead} is slower, but with the workload's own threads no step was confirmed{_ends(result)}"
        )
    if not found.metric.is_a_number:
        return found.verdict.reason or f"no change between {low.title} and {high.id} was confirmed or ruled out"
    if (low, high) == (first, last):
        return f"no step between {first.title} and {last.id} was confirmed or ruled out{_ends(result)}"
    return f"the change seems to lie between {low.title} and {high.id}, but no step was confirmed{_ends(result)}"


def _ends(result: RunResult) -> str:
    return f"; the ends' ratio is {result.endpoints.text()}" if result.endpoints else ""
