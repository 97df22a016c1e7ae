"""What the witness has said of one check."""

from dataclasses import dataclass
from statistics import median
from typing import Self

from bisector.model.record import CheckRecord
from bisector.model.testimony import Account, Testimony


@dataclass(frozen=True)
class Evidence:
    measured: CheckRecord
    account: Account
    """The latest of both ends."""

    @classmethod
    def of(cls, measured: CheckRecord) -> Self | None:
        plain = [account for account in measured.accounts if not account.slowed]
        return cls(measured, plain[-1]) if plain else None

    @property
    def name(self) -> str:
        return self.measured.check.workload.name

    @property
    def threshold(self) -> float:
        return self.measured.check.threshold

    @property
    def is_whole(self) -> bool:
        return not any(one.failure for one in self.account.testimonies)

    @property
    def good(self) -> Testimony:
        return self.account.testimonies[0]

    @property
    def bad(self) -> Testimony:
        return self.account.testimonies[-1]

    @property
    def slowed(self) -> Account | None:
        return next((account for account in self.measured.accounts if account.slowed), None)

    def typical_call(self, seen: Testimony) -> float | None:
        """Of a function on that side, in seconds, as the blocks have timed it."""
        outcomes = (one for block in (*self.measured.like_blocks, *self.measured.looks) for one in block.outcomes)
        times = [median(one.wall) for one in outcomes if one.candidate == seen.candidate and one.turns]
        return median(times) if times else None

    def accepts(self, kind: str) -> bool:
        return kind in self.measured.record.question.accept
