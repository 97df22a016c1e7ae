"""Which cards there are, and which of them a workload gets."""

import pytest

from bisector.measure.gpu import visible as gpu
from bisector.measure.machine import describe_machine
from tests.gpu.machines import MACHINES, uuid
from tests.gpu.tasks import outcome

FOUR, MIG = "4 H100, driver 580", "A100 in MIG slices, driver 535"


@pytest.mark.parametrize("name", MACHINES)
def test_each_machine_is_described(this_machine, name):
    this_machine(name, shared=(0, 1, 2, 3), hot=(0, 1, 2, 3))
    real, cards = MACHINES[name], describe_machine().cards
    assert len(cards) == real.cards
    for card in cards:
        assert card.capability == real.capability
        assert card.cuda == real.cuda
        assert card.driver == real.driver
        assert card.name.startswith(real.name)
        assert card.memory == (real.gibibytes << 30) // (real.slices or 1)
        assert card.other_users == 1
        assert card.throttled == ("heat",)


@pytest.mark.parametrize(
    ("visible", "cards"),
    [
        ("2,0", [2, 0]),
        ("0,2,-1,1", [0, 2]),
        ("1, 7, 0", [1]),
        ("1,1", []),
        ("", []),
        ("NoDevFiles", []),
        (f"{uuid(3)},{uuid(1)[:8]}", [3, 1]),
        ("GPU-c", []),
    ],
)
def test_cudas_rules_for_the_variable(this_machine, monkeypatch, visible, cards):
    this_machine(FOUR, shared=(2,))
    monkeypatch.setenv(gpu.VISIBLE, visible)
    assert [card.uuid for card in gpu.cards()] == list(map(uuid, cards))


def test_without_the_variable_the_workload_finds_none_and_its_numbers_are_the_machines(this_machine, tmp_path):
    this_machine(FOUR, shared=(0, 2))
    found = outcome(tmp_path, f"import card, os\nassert '{gpu.VISIBLE}' not in os.environ\ncard.use(2)")
    assert found.cards == (uuid(2),)


@pytest.mark.parametrize(
    ("outside", "inside"),
    [
        ({}, {}),
        ({gpu.VISIBLE: "2"}, {gpu.VISIBLE: "0"}),
        ({gpu.VISIBLE: f"3,{uuid(0)},2"}, {gpu.VISIBLE: "2,0,1"}),
        ({gpu.VISIBLE: "1,3", gpu.ORDER: "PCI_BUS_ID"}, {gpu.VISIBLE: "0,1", gpu.ORDER: "PCI_BUS_ID"}),
    ],
)
def test_a_container_gets_the_users_choice_in_its_own_numbers(this_machine, outside, inside):
    this_machine(FOUR)
    assert dict(gpu.given(outside.items()).in_a_container) == inside


def test_numbers_count_only_the_cards_of_the_job(this_machine):
    this_machine(FOUR, forbidden=(0, 1))
    assert gpu.given([(gpu.VISIBLE, "1")]).uuids == (uuid(3),)


@pytest.mark.parametrize(
    ("visible", "found"),
    [(None, uuid(0, 1)), ("0", uuid(0, 1)), (uuid(0, 2), uuid(0, 2)), (f"MIG-{uuid(0)}/1/0", f"MIG-{uuid(0)}/1/0")],
)
def test_a_slice_is_a_card(this_machine, visible, found):
    this_machine(MIG)
    variables = [(gpu.VISIBLE, visible)] if visible else []
    assert [(card.uuid, card.capability) for card in gpu.cards(variables)] == [(found, "8.0")]


def test_a_slice_that_nvml_does_not_list_is_a_card(this_machine):
    this_machine("A100, driver 535")
    assert [card.uuid for card in gpu.cards([(gpu.VISIBLE, "MIG-1234")])] == ["MIG-1234"]


@pytest.mark.parametrize(("shell", "option", "seen"), [("3,1", (), "3,1"), ("3,1", ("2,0",), "2,0")])
def test_a_workload_keeps_the_cards_that_it_was_given(user, users_machine, shell, option, seen):
    users_machine(FOUR)
    user.house.history([1, 1])
    check = f"import os, card\nassert os.environ['{gpu.VISIBLE}'] == '{seen}'\ncard.launch(0, 1)\n"
    user.write("work.py", check + "import demo\nprint('cost', demo.cost())")
    options = [word for value in option for word in ("--env", f"{gpu.VISIBLE}={value}")]
    done = user.bisect("1.0", "1.1", *options, CUDA_VISIBLE_DEVICES=shell)
    assert done.code == 0, done.err
    machine = done.events("timed")[0]["block"]["machine"]
    assert [card["uuid"] for card in (machine["gpu"], *machine["more_gpus"])] == [uuid(n) for n in seen.split(",")]
