from hypothesis import given
from hypothesis import strategies as st

from bisector.probe.protocol import Answer, CloseBenchmark, Finish, Log, Request, RunCode, Samples, Span, wire

SECONDS = st.floats(allow_nan=False)


def sent(message):
    line = wire.encode(message)
    assert line.count(b"\n") == 1
    return wire.decode(line)


@given(st.text(), st.dictionaries(st.sampled_from(["", "Finish", "PATH"]) | st.text(), st.text()))
def test_a_users_text_stays_text(code, variables):
    assert sent(RunCode(code, variables)) == RunCode(code, variables)


@given(st.lists(st.builds(Span, SECONDS, SECONDS, SECONDS), min_size=1))
def test_a_message_inside_another_keeps_its_type(spans):
    answer = sent(Answer(Samples(spans), Log("done")))
    assert answer.reply.spans == tuple(spans)
    assert answer.reply.spans[0].wall == spans[0].wall
    assert answer.log.text == "done"


def test_commands_without_fields_are_told_apart():
    assert type(sent(Request(Finish(), 1)).command) is Finish
    assert type(sent(Request(CloseBenchmark(), 1)).command) is CloseBenchmark
