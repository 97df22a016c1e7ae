"""What an environment may be spared while it is only for a glance. A block gets it built in full."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bisector.model.events import Built
from bisector.model.question import Check
from bisector.model.record import Record


@dataclass(frozen=True)
class Haste:
    puts_off_imports: bool = False
    """Its first process is left to try them."""
    held: Mapping[str, str] = field(default_factory=dict)
    """Versions of large dependencies to take in place of those of its own day."""


def may_put_off_imports(check: Check) -> bool:
    """A command's children make its imports, and other metrics than time would count the writing of bytecode."""
    return check.metric.takes_turns and not check.workload.indirect


def settled_builds(record: Record) -> dict[str, Built]:
    """Those that must stay as they are. Until its first block, one may be built in full, or with what it lacked."""
    may_change = {event.outcome.candidate for _, event in record.glances}
    may_change |= {name for name, built in record.built.items() if built.held or record.provided}
    may_change -= {outcome.candidate for block in record.unmended_blocks for outcome in block.outcomes}
    return {name: built for name, built in record.built.items() if name not in may_change}
