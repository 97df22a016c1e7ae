"""Turns and when they stop, against made-up processes whose every call takes a stated time."""

import random
from types import SimpleNamespace

import pytest

from bisector.measure.sampling import Sampler, take_turns
from bisector.model.measurement import Effort
from bisector.probe.protocol import Samples, Span

MS = 0.001


class Process:
    """Stands in for a session. `cost` is the seconds of a call, or a function of its number, from 0."""

    def __init__(self, cost, others=0.0, fails=None, on_gpu=False):
        self.cost = cost if callable(cost) else lambda _: cost
        self.others, self.fails, self.on_gpu = others, fails, on_gpu
        self.made, self.failure, self.cores, self.log = 1, None, [], []
        self.command, self.company, self.others_at_work = None, [], []

    def send(self, command):
        self.command = command
        self.others_at_work.append(sum(process.command is not None for process in self.company) - 1)

    def receive(self, _):
        (samples, calls, core, _), self.command = self.command, None
        if self.fails:
            self.failure = SimpleNamespace(status=self.fails)
            return None
        self.cores.append(core)
        self.log.append(self)
        spans = []
        for _ in range(samples):
            wall = sum(map(self.cost, range(self.made, self.made + calls))) / calls
            spans.append(Span(wall, 0.0, self.others * wall))
            self.made += calls
        return Samples(spans)


def measure(*sides, seed=0, **effort):
    processes = [side if isinstance(side, Process) else Process(side) for side in sides]
    for process in processes:
        process.log, process.company = processes[0].log, processes
    samplers = [Sampler(process, Span(process.cost(0))) for process in processes]
    take_turns(samplers, random.Random(seed), Effort(**effort))
    return samplers


def kept(sampler):
    return [span.wall for turn in sampler.turns for span in turn]


def noisy(seconds, seed):
    draw = random.Random(seed)
    return lambda _: seconds * draw.lognormvariate(0, 0.2)


@pytest.mark.parametrize(
    ("seconds", "usual", "thorough"),
    [(0.006, 20, 20), (0.06, 20, 20), (0.2, 8, 20), (0.6, 5, 10), (4, 3, 8), (60, 1, 1)],
)
def test_slower_calls_get_fewer_samples(seconds, usual, thorough):
    assert [len(kept(side)) for side in measure(seconds, seconds)] == [usual, usual]
    assert [len(kept(side)) for side in measure(seconds, seconds, thorough=True)] == [thorough, thorough]


@pytest.mark.parametrize(("seconds", "calls"), [(3e-3, 1), (4e-4, 2), (1.5e-4, 5), (3e-6, 200)])
def test_quick_calls_are_batched(seconds, calls):
    assert [side.calls for side in measure(seconds, seconds)] == [calls, calls]


@pytest.mark.parametrize(("slower", "calls"), [(2.5, [10, 10]), (10, [10, 1])])
def test_sides_of_like_speed_make_the_same_calls(slower, calls):
    assert [side.calls for side in measure(0.09 * MS, slower * 0.09 * MS)] == calls


def test_a_slow_first_call_does_not_keep_the_batch_small():
    [side] = measure(lambda call: 1.0 if call == 0 else 0.009 * MS)
    assert side.calls == 100
    assert len(side.warmup) > len(side.turns[0])


def test_the_second_and_third_calls_are_dropped():
    [side] = measure(lambda call: 15 * MS if call < 3 else 10 * MS)
    assert set(kept(side)) == {10 * MS}


def test_one_sides_warm_up_is_dropped_from_both():
    warming, steady = measure(lambda call: 50 * MS if call <= 6 else 10 * MS, 10 * MS, may_cut=False)
    assert set(kept(warming)) == {10 * MS}
    assert len(warming.warmup) == len(steady.warmup) == 6


@pytest.mark.parametrize("other", [4 * MS, 40 * MS])
@pytest.mark.parametrize("cold_calls", range(3, 30))
def test_no_block_keeps_calls_from_both_before_and_after_a_warm_up(cold_calls, other):
    warming, _ = measure(lambda call: 40 * MS if call < cold_calls else 4 * MS, other)
    assert len(set(kept(warming))) == 1


@pytest.mark.parametrize("seconds", [0.05, 0.25])
def test_a_thorough_block_is_not_cut_within_a_dozen_calls(seconds):
    warming, _ = measure(lambda call: seconds if call < 12 else seconds / 5, seconds / 5, thorough=True)
    assert set(kept(warming)) == {seconds / 5}


def test_a_warm_up_that_earlier_processes_showed_is_waited_out():
    def cost(call):
        return 50 * MS if call <= 15 else 10 * MS

    assert set(kept(measure(cost, 10 * MS)[0])) == {50 * MS}
    assert set(kept(measure(cost, 10 * MS, warmup=30)[0])) == {10 * MS}


@pytest.mark.parametrize(("slower", "may_cut", "samples"), [(3, True, 10), (3, False, 20), (1.9, True, 20)])
def test_only_an_obvious_difference_is_cut_short(slower, may_cut, samples):
    assert len(kept(measure(10 * MS, slower * 10 * MS, may_cut=may_cut)[0])) == samples


@pytest.mark.parametrize(
    ("slow", "thorough", "usual", "calls"),
    [
        (lambda _: 14.5, True, 4, 2),
        (lambda _: 13, True, 4, 3),
        (lambda _: 13, False, 2, 3),
        (lambda _: 9, True, 5, 5),
        (lambda call: 14.5 if call else 20, True, 4, 3),
    ],
)
def test_calls_of_many_seconds_go_on_until_they_are_plain_and_steady(slow, thorough, usual, calls):
    made = [
        measure(7, slow, thorough=thorough, may_cut=False, ends_when_plain=may)[1].calls_made for may in (False, True)
    ]
    assert made == [usual, calls]


@pytest.mark.parametrize("seed", range(3))
def test_noise_gets_more_turns_until_the_time_is_used(seed):
    def seconds(precision):
        sides = measure(noisy(6 * MS, seed), noisy(6 * MS, seed + 100), seed=seed, precision=precision)
        return max(sum(kept(side)) for side in sides)

    assert seconds(precision=0.2) < 0.2
    assert 0.8 <= seconds(precision=0.001) < 0.9


@pytest.mark.parametrize("seconds", [0.0037, 0.07])
def test_every_tenth_call_keeps_its_share(seconds):
    [side] = measure(lambda call: 1.5 * seconds if call % 10 == 9 else seconds, thorough=True)
    assert kept(side).count(1.5 * seconds) * 10 == len(kept(side))


def test_each_round_has_both_sides_in_an_order_that_the_seed_gives():
    def first_in_each_round(seed):
        one, _ = measure(10 * MS, 10 * MS, seed=seed)
        log = one.session.log
        assert all(first is not second for first, second in zip(log[::2], log[1::2], strict=True))
        return [process is one.session for process in log[::2]]

    assert first_in_each_round(1) == first_in_each_round(1) != first_in_each_round(2)


def test_both_sides_move_from_core_to_core_together():
    one, other = measure(10 * MS, 10 * MS)
    assert one.session.cores == other.session.cores
    assert len(set(one.session.cores)) == 3


def test_neither_side_is_moved_once_one_shows_threads():
    for side in measure(10 * MS, Process(10 * MS, others=0.5)):
        assert set(side.session.cores[1:]) == {None}


@pytest.mark.parametrize(("status", "turns"), [("crashed", 1), ("timeout", 4)])
def test_the_other_side_goes_on_only_after_a_time_out(status, turns):
    other, failed = measure(10 * MS, Process(10 * MS, fails=status))
    assert len(other.session.cores) == turns
    assert failed.turns == []


def test_a_warm_up_that_never_ends_does_not_hold_the_block_for_ever():
    [side] = measure(10 * MS, warmup=10_000)
    assert len(side.session.cores) == 400


@pytest.mark.parametrize(("seconds", "least", "most"), [(0.002, 400, 420), (0.01, 200, 220), (0.02, 175, 190)])
def test_a_long_block_makes_hundreds_of_calls_within_its_time(seconds, least, most):
    assert all(least <= side.calls_made <= most for side in measure(seconds, seconds, long_seconds=3.5))


def rounds_at_once(sides):
    return [any(found) for found in zip(*(side.session.others_at_work for side in sides), strict=True)]


@pytest.mark.parametrize("seconds", [2e-7, 3e-5, 0.002, 0.02])
def test_a_suites_long_look_makes_the_calls_of_a_long_block(seconds):
    alone, in_a_suite = (measure(seconds, seconds, long_seconds=3.5, brief=brief)[0] for brief in (False, True))
    assert in_a_suite.calls_made == pytest.approx(alone.calls_made, rel=0.05)


def test_the_middle_of_a_long_look_runs_at_once_on_cores_that_are_swapped():
    one, other = sides = measure(10 * MS, 10 * MS, long_seconds=3.5, brief=True)
    at_once = rounds_at_once(sides)
    assert not any(at_once[:24] + at_once[-24:])
    assert all(at_once[26:-26])
    assert all(mine != its for mine, its in zip(one.session.cores[26:-26], other.session.cores[26:-26], strict=True))
    assert one.session.cores[26:-27] == other.session.cores[27:-26]


@pytest.mark.parametrize(("process", "brief"), [({}, False), ({"others": 0.5}, True), ({"on_gpu": True}, True)])
def test_a_block_of_its_own_threads_and_a_gpu_always_take_turns(process, brief):
    sides = measure(10 * MS, Process(10 * MS, **process), long_seconds=3.5, brief=brief)
    assert not any(rounds_at_once(sides))


@pytest.mark.parametrize("seconds", [3e-5, 0.004, 0.02])
def test_a_stretched_block_makes_twice_the_calls(seconds):
    plain, stretched = (measure(seconds, seconds, long_seconds=3.5, stretch=stretch)[0] for stretch in (1, 2))
    assert stretched.calls_made == pytest.approx(2 * plain.calls_made, rel=0.05)


@pytest.mark.parametrize("quicker", [0.001, 0.1])
def test_long_calls_beside_quick_ones_end_after_one_cycle(quicker):
    assert len(kept(measure(quicker, 0.7, thorough=True, may_cut=False)[1])) == 10
