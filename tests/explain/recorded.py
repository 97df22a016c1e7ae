"""Records a program's calls into NumPy, without the command."""

import os
import subprocess
import sys

from bisector.explain.reproducer.notes import Notes
from bisector.probe.protocol import recording, wire

RECORDS = """import runpy, sys
from bisector.probe import recording
from bisector.probe.protocol import Recording
recording.in_the_worker(Recording(["numpy"]))
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def recorded(folder, source):
    """What the program printed, and the notes."""
    (folder / recording.FOLDER).mkdir()
    (folder / recording.FOLDER / recording.IN_A_ROUND).touch()
    (folder / "program.py").write_text(source)
    words, variables = (
        [sys.executable, "-c", RECORDS, "program.py"],
        os.environ | {"BISECTOR_GUARD": f"{folder}/imports"},
    )
    printed = subprocess.run(words, cwd=folder, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout
    return printed, Notes(map(wire.decode, (folder / recording.FOLDER / recording.NOTES).read_bytes().splitlines()))
