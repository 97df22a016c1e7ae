"""`python launch.py SCRIPT ARGUMENTS` runs it as Python would, but through `runpy`, in reach of `rewriting`."""

import os
import runpy
import sys

if __name__ == "__main__":
    del sys.argv[0]
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
