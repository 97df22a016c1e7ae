"""The lines of the searches for a small script, a way back and the commit."""

import math

from bisector.model import events
from bisector.model.explaining import RESULT, History
from bisector.model.findings import CommitTrace, Shown
from bisector.model.metrics import Metric
from bisector.model.record import Record
from bisector.model.reproducer import Reproducer
from bisector.report.sentences.explanation import commit_text, no_script_text, script_text, tried_text, way_text
from bisector.stats.blocks import observe
from bisector.words import counted, times


def label_and_text(record: Record, event: events.OfAStep, found: Shown | None) -> tuple[str, str] | None:
    metric = record.check_of(event.check).metric
    match event:
        case events.SettingsListed():
            return "settings", f"{len(event.tweaks)} to try on {event.step[1]}, for at most {event.seconds:.0f} s"
        case events.Drafted():
            drafts = counted(len({script.draft for script in event.scripts}), "draft")
            return ("script", f"{drafts} to try, for at most {event.seconds:.0f} s") if event.scripts else None
        case events.Reproduced(script=int(place), reproducer=Reproducer() as reproducer):
            return "script", script_text(reproducer, record.scripts_as_of(event)[place])
        case events.Reproduced():
            return "script", no_script_text(event.tried)
        case events.Trialled(script=int(place)):
            script = record.scripts_as_of(event)[place]
            return event.block.purpose, f"script {place + 1}, {_trial(script.metric, event)}"
        case events.Trialled():
            return event.block.purpose, _trial(metric, event)
        case events.WayFound():
            return "tip" if event.is_tip else "way back", way_text(event.way, metric, event.step[0])
        case events.WaysTried():
            return "settings", tried_text(event)
        case events.HistoryRead():
            return "commits", _range(event.history, event.seconds)
        case events.NotLaid():
            return "untested", f"{event.variant}: {event.reason}"
        case events.Traced() if isinstance(found, CommitTrace):
            return "commit", commit_text(found)
    return None


def _range(history: History, seconds: float) -> str:
    count = sum(not commit.is_start for commit in history.line)
    text = f"{history.good.name} to {history.bad.name} has {count} that change the Python files of {history.package}"
    return f"{text}; searching for at most {seconds:.0f} s" if history.may_run and count else text


def _trial(metric: Metric, event: events.Trialled) -> str:
    first, second = event.pair
    for outcome in (outcome for outcome in event.block.outcomes if outcome.status != "ok"):
        return f"{outcome.candidate}: {outcome.reason}"
    if event.block.purpose == RESULT:
        return f"{second} against {first}"
    seen = observe(event.block, metric, {first: 0, second: 1})
    return f"{second}: {times(math.exp(seen.typical)) if seen else 'not timed'} of {first}"
