"""The files are real output, but for vLLM's, which follows its source."""

from pathlib import Path

import pytest

from bisector.measure.servers.reports import over_the_runs, read_report
from bisector.probe.protocol import ClientRun, Ending


def report(text):
    return read_report(ClientRun(text, Ending(), None))


def saved(name):
    return (Path(__file__).parent / "reports" / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("client", "failed", "requests", "latencies", "rate"),
    [
        ("locust", 204, 2051, [0.001, 0.002], 683.93),
        ("wrk", 321, 3187, [0.00131, 0.00469], 3184.16),
        ("hey", 22, 200, [0.0021, 0.003], 1857.9676),
        ("hey-refused", 4, 4, [], 1862.6891),
        ("ab", 22, 200, [0.002372, 0.003], 1686.28),
        ("vllm", 2, 200, [0.4105, 0.01225, 0.9], 20),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_usual_clients(client, failed, requests, latencies, rate, line_end):
    found = report(saved(client).replace("\n", line_end))
    assert (found.failed, found.requests, found.figures[-1].is_rate) == (failed, requests, True)
    assert [figure.values[0] for figure in found.figures] == pytest.approx([*latencies, 1 / rate], rel=1e-4)


def test_an_answer_of_another_length_is_no_failure():
    assert report(saved("ab").replace("Non-2xx responses:      22\n", "")).failed == 0


@pytest.mark.parametrize(
    ("text", "failed"),
    [("errors: 3", 3), ("40 ok, 7 failed", 7), ("errors: 0", 0), ("mean squared errors: 3.5", 0), ("failures=12", 12)],
)
def test_any_other_clients_failures(text, failed):
    assert report(f"{text}\n51.5 req/s\n").failed == failed


def test_each_run_gives_one_value():
    runs = [report("took 10 ms\ntook 30 ms\n4 req/s"), report("took 50 ms")]
    assert [figure.values for figure in over_the_runs(runs)] == [(0.02, 0.05)]


@pytest.mark.parametrize(
    "clients", [("wrk", "wrk"), ("hey", "hey"), ("locust", "locust"), ("ab", "ab"), ("ab", "vllm")]
)
def test_a_script_may_run_several(clients):
    found, alone = report("".join(map(saved, clients))), [report(saved(client)) for client in clients]
    assert sorted(one.values for one in found.figures) == sorted(one.values for each in alone for one in each.figures)
    assert len({figure.key for figure in found.figures}) == len(found.figures)
    assert found.failed == sum(each.failed for each in alone)
