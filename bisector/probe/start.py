"""`python start.py SOCKET`: load the probe under a private name, with nothing of it left on `sys.path`."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    package = sys.modules["_bisector_probe"] = types.ModuleType("_bisector_probe")
    package.__path__ = [folder]
    importlib.import_module("_bisector_probe.supervisor").main(sys.argv[1])
