"""How much of a loaded machine's noise gets past taking turns, from recorded blocks: the simulation's `LEAK`.

python -m benchmarks.leak RUN_FOLDER...

The folders are runs in which all releases are alike, as `benchmarks.accuracy --keep` leaves them for "no step".
So every ratio is noise. It is taken once within each block, as bisector does, and once between the mean calls of
processes from successive blocks, as a tool that does not take turns would. All of the first is charged to the leak,
although some is the processes' own, so the share is an upper bound.
"""

import math
import sys
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from bisector import journal
from bisector.stats.blocks import paired_changes


def _root_mean_square(values):
    return math.sqrt(fmean(value**2 for value in values))


def main():
    within, between = [], []
    for folder in map(Path, sys.argv[1:]):
        record = journal.read(folder)
        blocks = [block for block in record.blocks if block.interleaved]
        within += [median(paired_changes(*block.outcomes, record.checks[0].metric)) for block in blocks]
        levels = [math.log(fmean(block.outcomes[0].wall)) for block in blocks]
        between += [later - earlier for earlier, later in pairwise(levels)]
    paired, apart = _root_mean_square(within), _root_mean_square(between)
    print(f"{len(within)} blocks: {paired:.1%} within, {apart:.1%} between, a share of {paired / apart:.2f}")


if __name__ == "__main__":
    main()
