import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.workload.shell.parser import commands_in, functions_in


def runs(text):
    return [" ".join(command.run) for command in commands_in(text) if command.run]


@given(st.lists(st.text("a '\"$;|#\\\n<é`-", min_size=1), max_size=4))
def test_quoted_words_come_back(words):
    [command] = commands_in(shlex.join(["demo", *words]))
    assert command.words == ["demo", *words]
    assert command.is_plain


@pytest.mark.parametrize("typed", ['"a\\$b\\n" \\  c\\\nd', '"a\\\nb" --c=\'d e\'"f"', '=="" - time for', "é\\é '' 2"])
def test_words_are_those_that_bash_makes(typed):
    line = f"printf '%s|' {typed}"
    [command] = commands_in(line)
    assert "".join(f"{word}|" for word in command.words[2:]) == subprocess.check_output(["bash", "-c", line], text=True)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('out="$(black "$(ls src)")"', ["black $(ls src)", "ls src"]),
        ("echo '$(a)' \\`b\\` # $(c)", ["echo $(a) `b`"]),
        ("x=${y:-$(a)}; diff <(b) c", ["a", "diff <(b) c", "b"]),
        ("echo `a` `b`", ["echo `a` `b`", "a", "b"]),
        ("f() { a; }\nfunction g {\n  b\n}", ["a", "b"]),
        ("while a; do b; done; for ((i = 0; i < 3; i++)); do c; done", ["a", "b", "c"]),
        ("time -p A=1 a; time (b; c); time { d; }", ["a", "b", "c", "d"]),
        ("time for i in 1 2; do time { a $i; }; done", ["for i in 1 2", "a $i"]),
        ("a > log --check 2>&1 src", ["a --check src"]),
        ("a\n\\b c", ["a", "b c"]),
        ("A=1 B=2 # sizes\nif a; then b; fi", ["a", "b"]),
        ("a | b | c\nx=$?\n[ $x -eq 1 ] && d > log", ["a", "b", "c", "[ $x -eq 1 ]", "d"]),
        ('cat <<EOF\n  $(a) "b; c" `d` \\$(e)\nEOF\nf', ["cat", "a", "d", "f"]),
        ("cat <<'EOF'\n$(a)\nEOF", ["cat"]),
        pytest.param(" && ".join(["a"] * 1100), ["a"] * 1100, id="deeper than Python's stack"),
    ],
)
def test_commands_are_found_wherever_they_stand(text, found):
    assert runs(text) == found


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("for size do a; done", ["for size", "a"]),
        ("cat <<A <<B; a\nb\nA\nc\nB\nd", ["cat", "a", "d"]),
        ("a <> file", ["a"]),
        ("if ! { a; }; then ! while b; do c; done; fi", ["a", "b", "c"]),
        ("A=1 > file; a", ["a"]),
        ("((a x) | b)", ["a x", "b"]),
        ("while a; do if b; then c; fi done", ["a", "b", "c"]),
        ("x=$((10#$y)); a", ["a"]),
        ("case $x in\n?*' '?*)\n  a ;;\nquick)\n  b 'c\nd' ;;\nesac\ne <<EOF\nf\nEOF", ["a", "b c\nd", "e"]),
    ],
)
def test_what_the_grammar_does_not_know_but_bash_does(text, found):
    subprocess.run(["bash", "-n", "-c", text], check=True)
    assert runs(text) == found


@pytest.mark.parametrize(
    ("text", "document"),
    [
        ("python - <<EOF\na\n EOF\nEOF", "a\n EOF\n"),
        ("ls && python - <<'THE END' > log &\na\nTHE END\nwait", "a\n"),
        ("python - <<-\\EOF | tail\n\tif a:\n\t  b\n\tEOF", "if a:\n  b\n"),
        ('x="$(python - <<EOF\né\nEOF\n)"', "é\n"),
        ("python - <<EOF\nnever closed", "never closed\n"),
        ("echo $((1 << 2)) '<<a'\npython - <<< 'a b'", "a b\n"),
    ],
)
def test_a_here_document_goes_to_its_command(text, document):
    readers = [(command.words, command.document) for command in commands_in(text) if command.document]
    assert readers == [(["python", "-"], document)]


@pytest.mark.parametrize("text", ["a", "time A=1 a 'b*' \"c d\" \\$ # e", "a; b && c\nd"])
def test_plain_commands(text):
    assert {command.is_plain for command in commands_in(text)} == {True}


@pytest.mark.parametrize(
    "text",
    ["a *", "a ~", 'a "$b"', "a > b", "a | b", "a || b", "a && b &", "! a", "(a)", "f() { a; }", "A+=1 a", 'a "b'],
)
def test_commands_that_need_the_shell(text):
    assert {command.is_plain for command in commands_in(text)} == {False}


def test_functions_are_known_by_their_definitions():
    assert functions_in("f() { a; }; function g-h { b; }; python -c 'work()'") == {"f", "g-h"}


PIECES = [
    "a",
    " ",
    "\n",
    "\\",
    "'",
    '"',
    "`",
    "$",
    "(",
    ")",
    "{",
    ";",
    "&",
    "<<",
    "-",
    "A=1",
    "if ",
    "case ",
    "\0",
    "é",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_read_to_its_end(text):
    for command in commands_in(text):
        assert 0 <= command.start < command.end <= len(text)
