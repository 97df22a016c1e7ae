"""A script without its installs does what bash does with it when they all succeed."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bisector.workload.shell.installs import without_installing

INSTALLER = """#!/bin/sh
: > "$INSTALLED"
case "$*" in *stdin*) while read -r line; do :; done;; esac
"""
INSTALLS = (
    "pip install demo",
    'pip -q install \'démo>=1; os_name != "nt"\' "a b"',
    "pip \\\n  install \\\n  demo",
    "A=1 B=é python3 -m pip install demo",
    "python -u -mpip --cache-dir cache install demo",
    '"$PYTHON" -m pip install demo',
    "$PIP install demo",
    "command pip install demo",
    "sudo -H pip install demo",
    "timeout 60 uv -q pip install demo",
    "\\pip install demo[a,b]",
    'pip install "$(echo demo)"',
    "pip install demo > log 2>&1",
    "pip install 2> log demo",
    "> log pip install demo",
    "A=1 > log pip install demo",
    "pip install demo &> /dev/null",
    "pip install -r <(echo demo)",
    "{ pip install -r /dev/stdin <<EOF\ndemo\nEOF\n}",
    "{ seq 20000 | pip install -r /dev/stdin; }",
    "{ seq 20000 | xargs pip install; }",
    "( exec pip install demo; echo never )",
    "bash -c 'echo é; pip install demo && echo after'",
    'sh -ec "pip install demo; echo $PIP"',
    "eval 'pip install demo'",
    "eval pip install demo",
    "echo `pip install demo`",
    "( trap 'pip uninstall -y demo' EXIT )",
    "{ cat <<EOF && pip install demo\né $(pip install demo)\nEOF\n}",
    "{ bash <<'EOF'\necho é\npip install demo || exit 3\nEOF\n}",
)
OTHERS = (
    "false",
    "echo é→😀 $?",
    "echo 'pip install demo'",
    'echo "a\npip install demo"',
    "echo a \\\n pip install demo",
    "x=é y=2",
    "[[ $x == é ]]",
    "echo ${#x} ${x:-a#b} $((1 << 2))",
    "{ cat <<EOF\npip install é\nEOF\n}",
    "{ # it's pip install é\n:; }",
)
PLACES = (
    "@; @",
    "@\n@",
    "@ && @",
    "@ ||\n@",
    "@ \\\n && @",
    "{ ! @; }",
    "{ @; } | { cat; @; }",
    "{ @ | cat; }",
    "{ @ & wait $!; }",
    "( @ )",
    "{ ! for i in 1; do @; done; }",
    "if time { @; }; then @; fi",
    "for ((i = 0; i < 2; i++)) { @; }",
    '[[ -z "$( @ )" ]]',
    "{ @; } >> log",
    "if @; then @; else @; fi",
    "if ! { @; }\nthen\n@\nelif @; then echo b; fi",
    "for i in 1 é; do @; done",
    "while @; do @; break; done",
    "until @; do break; done",
    "case é in a) echo a;; é | b) @;; esac",
    "{ f() { @; }; f; }",
    "{ function g {\n@\n}\ng; }",
    'echo "é $( @ ) $?"',
    "x=$( @ )",
    'echo "${unset:-$( @ )}"',
    "cat <( @ )",
)


def filled(place, parts):
    first, *rest = place.split("@")
    return first + "".join(part + after for part, after in zip(parts, rest, strict=False))


def placed(parts):
    return st.builds(filled, st.sampled_from(PLACES), st.tuples(parts, parts, parts))


SIMPLE = st.sampled_from(INSTALLS) | st.sampled_from(OTHERS)
SCRIPTS = placed(SIMPLE | placed(SIMPLE | placed(SIMPLE)))


@pytest.fixture(scope="module")
def bash(tmp_path_factory):
    programs = tmp_path_factory.mktemp("programs")
    for name in ("pip", "python", "python3", "uv", "sudo"):
        (programs / name).write_text(INSTALLER)
        (programs / name).chmod(0o755)

    def run(script):
        """What it did, and whether it installed."""
        folder = Path(tempfile.mkdtemp(dir=programs))
        mark = folder.with_suffix(".installed")
        env = {"PATH": f"{programs}:{os.defpath}", "INSTALLED": str(mark), "PIP": "pip", "PYTHON": "python"}
        command = ["bash", "-o", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True, timeout=60)
        files = {file.name: file.read_text() for file in folder.iterdir()}
        return (done.returncode, done.stdout, files), mark.exists()

    return run


def check(bash, script):
    expected, _ = bash(script)
    edited, _ = without_installing(script, "job.sh")
    did, installed = bash(edited)
    assert not installed
    assert did == expected


@pytest.mark.parametrize("install", INSTALLS)
def test_each_way_to_install(bash, install):
    check(bash, f"echo é; if ! {install}; then exit 1; fi; echo done")


@settings(max_examples=100)
@given(script=SCRIPTS)
def test_an_install_succeeds_wherever_it_stands(bash, script):
    check(bash, script)
