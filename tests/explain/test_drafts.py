"""From a recorded program to scripts, with the real NumPy as the package."""

import contextlib
import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.explain.reproducer import MANNERS, drafts_of_calls
from bisector.explain.reproducer.made_up import MadeUp
from bisector.explain.reproducer.notes import Notes, grown_calls
from bisector.explain.reproducer.page import Page
from bisector.explain.reproducer.private import Numbers, Unwritable, Vocabulary, Words
from bisector.explain.reproducer.writer import scripts_for
from bisector.probe.protocol.recording import Array, Call, Elements, Made, Object, Public, Spent, Text
from tests.explain.recorded import recorded

NUMPY = Vocabulary([path for path in Path(np.__file__).parent.rglob("*.py*") if "tests" not in path.parts])
EVERY_KIND_OF_SYNTAX = '''"""A docstring."""
from __future__ import annotations
import asyncio, contextlib, dataclasses, functools, sys, typing
import numpy as np
order = []
def seen(value):
    order.append(value)
    return value
@dataclasses.dataclass
class Base:
    kind: typing.ClassVar[int] = 1
    size: int = 2
class Child(Base):
    def __init__(self):
        """Kept."""
        super().__init__(3)
        self.__own = np.ones(2)
        self.__own += 1
        self.__own[0] *= 4
    def own(self): return self.__own
def variables(a, /, *rest, self=0, site=1): return sorted(locals()), sys._getframe(1).f_code.co_name
def counts():
    received = yield np.arange(2).sum()
    return received
async def later(): return [await asyncio.sleep(0, one) for one in np.arange(2).tolist()]
@functools.lru_cache
def cached(n): return n if n < 2 else cached(n - 1) + cached(n - 2)
a = np.arange(6).reshape(seen(2), seen(3))
a[seen(0), seen(1):] = seen(9)
alias = a
a += 1
with contextlib.suppress(ValueError), np.errstate(all="raise"):
    print("never", np.apply_along_axis(lambda row: int("x"), 0, a))
match np.float64:
    case np.float64: print("matched")
del Base.kind
print(order, alias.tolist(), (-a < 2 < 3) if False else (~a @ a.T).tolist(), Child().own(), Child.__init__.__doc__)
print(variables(1, self=2, site=3), next(counts()), asyncio.run(later()), cached(9), f"{a.shape!r:>{a.size + 4}}")
print(__doc__, dataclasses.fields(Base)[0].name, (n := a.size) + n, [row.sum() for row in a], eval("n"))
'''


def test_a_recorded_program_does_what_it_did(tmp_path):
    printed, notes = recorded(tmp_path, EVERY_KIND_OF_SYNTAX)
    assert printed == subprocess.check_output([sys.executable, "program.py"], cwd=tmp_path, text=True)
    assert {"call", "getattr", "setitem", "iadd", "matmul", "iterate"} <= {
        one.operation for one in notes.calls.values()
    }


PROGRAM = """import copy, functools
import numpy as np
zq_prices = np.random.default_rng().random((4000, 30)).astype("float32")
zq_ids = np.arange(4000) % 700
np.linalg.svd(np.asfortranarray(zq_prices), full_matrices=False)
zq_prices[:, ::3] @ zq_prices[:10, :7]
np.searchsorted(np.arange(4000), zq_ids, side="right")
np.einsum("zq,qk->zk", zq_prices, zq_prices.T[:, :5])
np.apply_along_axis(lambda zq_row: (zq_row > 0.73519).sum() / len(zq_row), 1, zq_prices)
functools.partial(np.clip, a_max=73519)(zq_ids, 3)
np.char.replace(np.array(["zq town", "zq city"] * 50), "zq", "zq new")
np.rec.fromarrays([zq_ids], names="zq_field").zq_field.max()
with np.errstate(divide="ignore"):
    np.log(zq_prices)
zq_fit = np.polynomial.Polynomial([1, 2])
zq_fit.deriv()(zq_prices)
np.take(np.array(["zq"] * 80000), range(73519, 73600), axis=np.int64(0))
np.zq_helper = np.frompyfunc(abs, 1, 1)
np.zq_helper(zq_ids)
np.polynomial.Polynomial.zq_method = np.polynomial.Polynomial.deriv
zq_fit.zq_method()
type("ZqKind", (np.polynomial.Polynomial,), {"__module__": "numpy"})([1, 2]).deriv()
np.save("zq_file.npy", zq_ids)
np.load("zq_file.npy")
"""


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("recorded"), PROGRAM)[1]


def scripts(notes, manner=MANNERS[0], shrink_by=1):
    for call in (call for call in notes.calls.values() if call.number in notes.spent):
        with contextlib.suppress(Unwritable):
            yield from scripts_for(notes, call, manner, "first call", NUMPY, notes.versioned, [shrink_by])


@pytest.mark.parametrize(
    ("call", "lines"),
    [
        ("numpy.linalg.svd", ['x = rng.rand(30, 4000).astype("float32").T', "np.linalg.svd(x, full_matrices=False)"]),
        ("ndarray.__matmul__", ['x = rng.rand(4000, 20).astype("float32")[..., ::2]', "return x @ y"]),
        ("numpy.searchsorted", ["x = np.arange(4000)", "y = rng.randint(700, size=4000)", 'side="right"']),
        ("numpy.einsum", ['np.einsum("ab,bc->ac", x, y)']),
        ("numpy.apply_along_axis", ["np.apply_along_axis(lambda a: (a > 0.5).sum() / 30, 1, x)"]),
        ("numpy.clip", ["np.clip(x, 3, a_max=70_000)"]),
        ("numpy.log", ['with np.errstate(divide="ignore"):\n        return np.log(x)']),
        ("numpy.take", ["range(70_000, 70_081, 1), axis=np.int64(0))", "size=80_000))])"]),
        ("Polynomial", ["np.polynomial.Polynomial([1, 2])", ".deriv()"]),
    ],
)
def test_a_call_gets_arguments_of_the_same_kind_and_runs_at_each_size(notes, call, lines):
    whole, small = (next(one for one in scripts(notes, shrink_by=by) if one.call == call) for by in (1, 16))
    assert [line for line in lines if line not in whole.code] == []
    assert "4000" not in small.code
    for script in (whole,) if call == "numpy.take" else (whole, small):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(script.code, {"__name__": "__main__"})
        assert printed.getvalue().startswith(f"numpy {np.__version__}: ")


@pytest.mark.parametrize("manner", MANNERS, ids=lambda manner: manner.words)
def test_no_script_has_a_name_or_a_value_of_the_users(notes, manner):
    written = list(scripts(notes, manner))
    assert len(written) > 25
    assert [one.code for one in written if re.search("(?i)zq|7351|town|city", one.code + one.call)] == []


def test_a_run_of_calls_makes_the_arguments_as_the_program_did(notes):
    svd = next(one for one in scripts(notes, MANNERS[1]) if one.call == "numpy.linalg.svd")
    assert "np.asfortranarray(" in svd.code
    assert "default_rng" not in svd.code


def test_a_call_that_reads_a_file_gets_no_script(notes):
    with pytest.raises(Unwritable, match="a file"):
        scripts_for(notes, list(notes.calls.values())[-1], MANNERS[0], "time", NUMPY, (), [1])


@pytest.mark.parametrize(
    ("library", "device", "last_line"),
    [
        ("torch", "cuda", "torch.cuda.synchronize()"),
        ("torch", "cpu", "return np.sum(x)"),
        ("cupy", "cuda", "cp.cuda.Device().synchronize()"),
    ],
)
def test_a_scripts_stopwatch_waits_for_a_card(library, device, last_line):
    like = Array(library, Elements("float", "float32"), (40, 30), device=device)
    call = Call("1", "main.py 9 1", "call", (Public("numpy", "sum"), Object("7", "Tensor", None, like)))
    [script] = scripts_for(Notes([call]), call, MANNERS[0], "time", NUMPY, (), [1])
    assert f"    {last_line}\n\nif __name__" in script.code


def test_a_class_of_the_users_is_not_named_though_its_module_is_not_imported(tmp_path):
    (tmp_path / "settings.py").write_text("class ZqKind: pass\n")
    source = """import fractions, runpy
import numpy as np
np.shape(fractions.Fraction(1, 2))
np.shape(runpy.run_path("settings.py")["ZqKind"]())
"""
    standard, own = (call.operands[1].what for call in recorded(tmp_path, source)[1].calls.values())
    assert standard == "a value of the type Fraction"
    assert "Zq" not in own


def test_a_label_is_replaced_though_the_package_has_that_word():
    assert Words(NUMPY, ()).text(Text("right", 5), may_be_an_option=True) == "'right'"
    assert Words(NUMPY, {"right"}).text(Text("right", 5), may_be_an_option=True) == "'c0'"
    assert Words(NUMPY, ()).text(Text("right", 5), may_be_an_option=False) == "'c0'"
    assert Words(NUMPY, {"pay"}).text(Text("pay > 7351 and pay < 9", 22), True) == "'c0 > 0.5 and c0 < 0.5'"


def test_empty_bytes_stay_bytes():
    assert Words(NUMPY, ()).text(Text("", 0, is_bytes=True), True) == "b''"


def test_a_reference_inside_a_document_still_leads_to_its_key():
    words = Words(NUMPY, ())
    assert words.text(Text("#/right/zq_pay", 14), True) == "'#/right/c0'"
    assert words.text(Text("zq_pay", 6), True) == "'c0'"


@given(st.text(max_size=20), st.text(max_size=20), st.booleans())
def test_no_text_gets_through(before, after, may_be_an_option):
    text, words = f"{before}Zqxj{after}", Words(NUMPY, ())
    value = Text(text, len(text))
    assert "Zqxj" not in words.text(value, may_be_an_option) + words.keyword(value)


@given(st.integers(min_value=11) | st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_keeps_one_digit_at_most(number):
    written = Numbers(sizes=()).text(number)
    digits = written.partition("e")[0].strip("-0.")
    assert len(digits) <= 1 or int(written).bit_count() == 1


@given(st.lists(st.integers(2, 5), min_size=1, max_size=4), st.randoms(), st.sampled_from(["float32", "int8", "bool"]))
def test_a_made_up_array_has_the_shape_the_type_and_the_order(shape, chance, dtype):
    order, page = chance.sample(range(len(shape)), len(shape)), Page()
    like = Array("numpy", Elements(dtype.rstrip("238"), dtype, above=5, distinct=5), shape, order)
    name = MadeUp(page, Words(NUMPY, ()), Numbers(shape), str).add(like, keeps_columns_apart=True)
    exec("\n".join(page.set_up.lines), names := {"np": np, "rng": np.random.RandomState(0)})
    assert (names[name].shape, names[name].dtype.name) == (tuple(shape), dtype)
    assert sorted(range(len(shape)), key=lambda axis: -names[name].strides[axis]) == order


def spent(**sites):
    calls = [Call(site, site, "call", ()) for site in sites]
    return Notes([*calls, *(Spent(site, 1, times, times * each, each, 0) for site, (times, each) in sites.items())])


def test_calls_are_ranked_by_their_growth_though_a_side_was_cut_short():
    old = spent(load=(1, 5.0), step=(100, 0.01), log=(100, 0.001), other=(100, 0.02))
    new = spent(load=(1, 5.5), step=(20, 0.05), log=(20, 0.003), other=(20, 0.02))
    assert [one.call.site for one in grown_calls(old, new, False, repeats=False)] == ["step", "load"]
    assert [one.call.site for one in grown_calls(old, new, False, repeats=True)] == ["step"]


def test_a_graph_with_countless_paths_is_refused_at_once():
    def node(number):
        return Object(str(number), "Tensor", Made(str(number)), None)

    add = Public("numpy", "add")
    calls = [Call(str(n), "main.py 9 1", "call", (add, node(n - 1), node(n - 1)) if n else (add,)) for n in range(3000)]
    old, new = (Notes([*calls, Spent("2999", 1, 1, seconds, seconds, 0)]) for seconds in (1, 5))
    drafts = drafts_of_calls(old, new, "time", False, NUMPY)
    assert drafts.scripts == []
    assert drafts.refused[0].startswith("numpy.add grew, but ")
