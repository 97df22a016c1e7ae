"""Evidence in; the next blocks to measure, or a verdict, out.

The search is straight-line code that reads observations from a tape. When the tape lacks one, the search
stops and asks for it. It keeps no state between calls, so resuming a run is only calling it again.
"""

from bisector.model.evidence import Batch, Evidence, Policy, Verdict
from bisector.search.scan import Scan
from bisector.search.stages import Search
from bisector.search.tape import Wanted


def advise(evidence: Evidence, policy: Policy) -> Batch | Verdict:
    """What to do next. Both ends of the axis must be testable."""
    search = (Scan if policy.goal == "scan" else Search)(evidence, policy)
    try:
        return search.run()
    except Wanted as wanted:
        return search.batch(wanted)
