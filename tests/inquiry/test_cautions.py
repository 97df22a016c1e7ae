from dataclasses import replace

import pytest

from bisector.inquiry.conclusion.cautions import about_run
from tests.inquiry.pretend import World, started


@pytest.mark.parametrize(("device_of_bad", "warnings"), [("gpu", []), ("cpu", ["cpu-fallback"])])
def test_a_release_that_fell_back_to_the_cpu(device_of_bad, warnings):
    record = started()
    World([1, 3]).run(record)
    devices = {"1.0": "gpu", "1.1": device_of_bad}
    record.blocks = [
        replace(
            block, outcomes=tuple(replace(outcome, device=devices[outcome.candidate]) for outcome in block.outcomes)
        )
        for block in record.blocks
    ]
    assert [notice.kind for notice in about_run(record)] == warnings
