"""What the user should know of how their files were kept safe."""

from collections.abc import Iterator

from bisector.model import events
from bisector.model.measurement import Outcome
from bisector.model.result import Notice


def _outcomes(event: events.Event) -> list[Outcome]:
    match event:
        case events.Timed():
            return list(event.block.outcomes)
        case events.Screened():
            return [outcome for block in event.blocks for outcome in block.outcomes]
        case events.Tried() if event.ran:
            return [event.ran]
    return []


def notices_of(event: events.Event) -> Iterator[Notice]:
    """They are said at once, so that the user can still stop the run."""
    processes = [outcome.witnessed for outcome in _outcomes(event)]
    if any(witnessed.view == "copy" for witnessed in processes):
        yield Notice(
            "copy-only",
            "With neither an overlay nor Landlock, the workload runs in a private copy of its folder. Whatever it "
            "writes outside that copy is really written.",
        )
    if path := next(filter(None, (witnessed.linked for witnessed in processes)), None):
        yield Notice(
            "linked-folder",
            f"{path} has too many files to copy, so the workload sees a link to it. If the workload finds it by "
            "walking the folder above, it may pass over that link and its work.",
        )
