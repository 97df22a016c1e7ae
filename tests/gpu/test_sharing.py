"""Two sides on one card, and what the card went through meanwhile."""

from itertools import pairwise

import pytest

from bisector.inquiry.conclusion.cautions import about_run
from bisector.model import events
from bisector.model.measurement import MemoryNeed
from tests.gpu.machines import MACHINES
from tests.gpu.tasks import FOUR, block, driver_notes
from tests.inquiry.pretend import World, started

H100 = "H100, driver 580"
FEW_CALLS = "import card\ndef workload(): card.launch(0.05)"


def test_two_set_ups_never_overlap_on_a_card(this_machine, tmp_path):
    this_machine(H100)
    source = "import card\ncard.launch(0.6)\ndef workload(): card.launch(0.05)"
    assert block(tmp_path, source, sides=2, memory=MemoryNeed(1)).block.interleaved
    launches = driver_notes(tmp_path, "launches")
    assert len({pid for _, pid, _, _ in launches}) == 2
    spans = sorted((begins, ends) for _, _, begins, ends in launches)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))


@pytest.mark.parametrize(
    ("machine", "changes", "need", "together"),
    [
        (H100, {"exclusive": (0,)}, None, False),
        (H100, {"exclusive": (0,)}, MemoryNeed(1), False),
        (H100, {}, MemoryNeed(1, gpu=MACHINES[H100].gibibytes << 30), False),
        ("GB10, driver 580", {}, MemoryNeed(1, gpu=1 << 30), True),
    ],
)
def test_whether_both_sides_fit(this_machine, tmp_path, machine, changes, need, together):
    this_machine(machine, **changes)
    found = block(tmp_path, FEW_CALLS, sides=2, memory=need).block
    assert found.interleaved == together
    assert [outcome.device for outcome in found.outcomes] == ["gpu", "gpu"]


@pytest.mark.parametrize(
    ("changes", "warnings"),
    [
        ({"hot_at_work": (1,)}, ["gpu-throttled"]),
        ({"shared": (1,)}, ["gpu-shared"]),
        ({"hot": (0,), "shared": (2,)}, []),
    ],
)
def test_only_trouble_on_the_card_at_work_gives_a_warning(this_machine, tmp_path, monkeypatch, changes, warnings):
    this_machine(FOUR, **changes)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2")
    record = started()
    World([1, 1]).run(record)
    record.add(0, events.Timed(block(tmp_path, "import card\ncard.launch(0.8, 1)").block))
    assert [notice.kind for notice in about_run(record)] == warnings
