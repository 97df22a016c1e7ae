"""The times and rates in what scripts print, and the scripts' own stopwatches."""

import contextlib
import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.measure.printed import read_figures
from bisector.probe.frameworks import Frameworks
from bisector.probe.printed.stopwatch import Stopwatch
from bisector.probe.protocol import Reading


def values(output, readings=()):
    return [pytest.approx(list(figure.values), rel=1e-3) for figure in read_figures(output, readings)]


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        ("inference took 12.5 ms", [0.0125]),
        ("jax 0.4.31: median 0.230 ms", [0.00023]),
        ("--- 1.5 seconds ---", [1.5]),
        ("Elapsed: 0:00:01.250000", [1.25]),
        ("Wall time: 1min 3s", [63]),
        ("real\t0m1.800s", [1.8]),
        ("10 loops, best of 5: 21.3 µs per loop", [21.3e-6]),
        ("1.2 ms ± 30 µs per loop (mean ± std. dev. of 7 runs, 1,000 loops each)", [0.0012]),
        ("2024-05-01 12:03:44,123 INFO done in 4e-05s", [4e-05]),
        ("step 3 loss 0.250 time 10.1 ms", [0.0101]),
        ("latency (ms): 4.0", [0.004]),
        ('{"loss": 0.3, "time_ms": 8, "runtime": 2.5}', [0.008, 2.5]),
        ("\x1b[32m32/32\x1b[0m ━━━ 2s 50ms/step - loss: 0.1", [2, 0.05]),
        ("1,250 tokens/s", [1 / 1250]),
        ("200 images per second", [1 / 200]),
        ("'train_samples_per_second': 40.0", [1 / 40]),
        ("120 requests/min", [0.5]),
        ("2.5 GFLOPS", [1 / 2.5e9]),
        (" 10%| 1/10 [00:01<00:09, 1.00it/s]\r100%| 10/10 [00:02<00:00, 5.00it/s]", [0.2]),
        ("100%| 10/10 [00:20<00:00, 2.00s/it]", [2]),
    ],
)
def test_a_time_or_a_rate(line, seconds):
    assert [[value] for value in seconds] == values(line)


@pytest.mark.parametrize(
    "line",
    [
        "loss 0.25 accuracy 0.9",
        "0.25",
        "speedup: 2.5x",
        "ETA: 30s, 12 s remaining, timeout=5 s",
        "start time: 1716000000.25",
        "12:03:44 started on 2 GPUs with 16 samples and 4 steps",
        "torch 2.4.0+cu121, float32, 512 MB",
        "t = 0.5 s",
    ],
)
def test_no_time(line):
    assert values(line) == []


def test_a_line_is_one_figure_whatever_its_unit_and_its_other_numbers():
    [old], [new] = (read_figures(text, ()) for text in ("v1.2.0 took 900 ms", "v1.10.0rc1 took 1.8 s"))
    assert old.key == new.key
    assert old.label == "# took … ms"
    assert new.values[0] / old.values[0] == 2
    assert values("step 1: 10 ms\nstep 2: 20 ms\ntotal: 0.5 s") == [[0.01, 0.02], [0.5]]


@given(st.text(alphabet="0123456789.,:e-+ /smhµinfa%=\r\n±"))
def test_any_output_can_be_read(output):
    for figure in read_figures(f"took {output}", [Reading("duration", [0.0, 1.0])]):
        assert all(0 < value < float("inf") for value in figure.values)


def figures_of(source):
    """With a clock that gains 0.123456 s at each reading."""
    stopwatch, output = Stopwatch(Frameworks("job.py"), "job.py"), io.StringIO()
    clock = "import itertools, types\nticks = itertools.count(100, 0.123456)\ntime = types.SimpleNamespace()\n"
    clock += "time.time = time.perf_counter = lambda: next(ticks)\n"
    with contextlib.redirect_stdout(output):
        exec(compile(stopwatch.rewritten(clock + source), "job.py", "exec"), stopwatch.globals())
    return read_figures(output.getvalue(), stopwatch.readings().readings)


@pytest.mark.parametrize(
    "source",
    [
        "t = time.time(); print(time.time() - t)",
        "t = time.time(); t = time.time() - t; print('loss', 0.5, 'and %.2f' % t)",
        "clock = time.perf_counter; a = clock(); print(f'{8 / (clock() - a) / 8:.1f}')",
        "a = time.time(); print('took {:.0f} s'.format(time.time() - a))",
        "laps = []\nfor _ in 'ab':\n a = time.time(); laps.append(time.time() - a)\nprint(min(laps))",
        "def step():\n a = time.time()\n return 0.7, time.time() - a\nloss, cost = step(); print(loss, cost)",
        "a = time.time(); row = {'x': 0.7, 'y': time.time() - a}; print(row['x'], row['y'])",
        "def show(name, value):\n print(name, value)\na = time.time(); show('mine', time.time() - a)",
        "class Watch:\n def go(self): self.a = time.time()\n def stop(self): return time.time() - self.a\n"
        "w = Watch(); w.go(); print(w.stop())",
    ],
)
def test_a_number_that_comes_from_the_clock_is_a_time_with_all_its_digits(source):
    [figure] = figures_of(source)
    assert figure.is_own is True
    assert figure.values == (0.12346,)


@pytest.mark.parametrize(
    "source",
    [
        "print(time.time())",
        "a = time.time(); b = time.time(); print((b - a) / (time.time() - b))",
        "a = time.time(); value = time.time() - a; value = len('loss') / 7; print(value)",
        "def show(value): print(value)\na = time.time(); show(len('loss') / 7); show(time.time() - a)",
    ],
)
def test_a_number_that_may_be_anything_else_is_none(source):
    assert figures_of(source) == ()


def test_a_reading_that_the_script_has_rounded_is_known_to_be_rough():
    [figure] = figures_of("a = time.time(); print(round(time.time() - a, 1))")
    assert figure.values == (0.1,)
    assert figure.rounding == 0.5


def test_a_function_of_the_script_can_be_sent_to_another_process():
    for hook in Stopwatch(Frameworks("job.py"), "job.py").globals().values():
        assert pickle.loads(pickle.dumps(hook))("value", 0) == "value"


def test_bare_times_from_two_places_are_two_figures_and_a_loss_between_them_is_none():
    lap = "a = time.time(); print(time.time() - a)\n"
    figures = figures_of(lap + "print(0.75)\n" + lap.replace("- a", "- a + 1"))
    assert [(one.label, one.values) for one in figures] == [("… (1 of 2)", (0.12346,)), ("… (2 of 2)", (1.1235,))]


@pytest.mark.parametrize(
    "source",
    [
        "import json; r = {'loss': 0.12}; a = time.time(); r['write'] = time.time() - a; print(json.dumps(r))",
        "a = time.time(); print(dict(loss=0.12, write=time.time() - a))",
        "a = time.time(); rows = []; rows.append(('x' * 500, 0.12, time.time() - a)); print(rows)",
    ],
)
def test_a_time_that_is_printed_inside_a_container(source):
    assert [figure.values for figure in figures_of(source)] == [(0.12346,)]
