"""When a reason is given, and what is said of the programs that JAX compiles."""

import pytest

from bisector.inquiry.explain.reason import causes
from bisector.measure.profile.compiled import compiled_in
from bisector.model.profile import WAITING, Compiled, Function, Profile, Symbol
from bisector.report.sentences.explanation import cause_text


def profile(**seconds):
    functions = (
        Function(Symbol(name, "a.py"), 1, own, own, code="changed", path="a.py") for name, own in seconds.items()
    )
    return Profile("side", functions=tuple(functions))


def test_a_function_that_explains_little_of_the_step_is_no_reason():
    old, new = profile(parse=0.001), profile(parse=0.003)
    assert causes(old, new, added=0.05) == ()
    [cause] = causes(old, new, added=0.004)
    assert "which is about 50% of the step" in cause_text(cause)


def test_several_that_explain_it_together_are():
    old, new = profile(**dict.fromkeys("abcde", 0.01)), profile(**dict.fromkeys("abcde", 0.03))
    assert [cause.share for cause in causes(old, new, added=0.1)] == [0.2] * 5


DUMP = """HloModule jit_step, entry_computation_layout={(f32[8]{0})->f32[]}

ENTRY main.5 (Arg_0.1: f32[8]) -> f32[] {
  Arg_0.1 = f32[8]{0} parameter(0), metadata={op_name="x"}
  %copy.2 = f32[8]{0} copy(f32[8]{0} %Arg_0.1)
  ROOT %while.3 = (s32[], f32[8]{0}) while((s32[], f32[8]{0}) %tuple.1), condition=%cond, body=%body
}
"""


def test_xlas_dumps_are_read(tmp_path):
    (tmp_path / "module_0003.jit_step.before_optimizations.txt").write_text(DUMP.replace("copy(", "negate("))
    (tmp_path / "module_0003.jit_step.sm_8.0_gpu_after_optimizations.txt").write_text(DUMP)
    assert compiled_in(tmp_path) == (Compiled("jit_step", {"negate": 1, "while": 1}, {"copy": 1, "while": 1}),)


@pytest.mark.parametrize(
    ("given", "optimised", "words"),
    [
        ({"add": 1}, {"copy": 1}, "in the code that XLA makes for them, or in its runtime"),
        ({"add": 1}, {"copy": 3}, "XLA now makes others of them: copy 1 → 3"),
        ({"add": 1, "scatter": 2}, {"copy": 3}, "JAX now hands XLA other operations for it: scatter 0 → 2"),
    ],
)
def test_waiting_for_a_program_says_where_the_two_compilations_part(given, optimised, words):
    def side(seconds, *stages):
        waiting = Function(WAITING, 1, seconds, seconds, code="outside")
        return Profile("side", functions=(waiting,), compiled=(Compiled("jit_step", *stages),))

    [cause] = causes(side(0.01, {"add": 1}, {"copy": 1}), side(0.1, given, optimised))
    assert cause_text(cause).startswith("running the compiled program jit_step")
    assert cause_text(cause).endswith(words)
