"""Does what bisector and its libraries put off until their first use, so that a forked command finds it done.

Nothing here depends on a test's variables, folder or files.
"""

import gc
import io

import chardet
import matplotlib
import pynvml  # noqa: F401
from matplotlib.figure import Figure

from bisector.environments.interpreter import known_pythons
from bisector.environments.recipes import Recipes
from bisector.explain.settings.known import known_settings
from bisector.packages.wheels import best_tag
from bisector.privacy.recognising import well_known_keys
from bisector.report.formats.html import TEMPLATES
from bisector.workload.forms import forms

chardet.detect("étude".encode("latin-1"))
matplotlib.rcdefaults()
figure = Figure(layout="constrained")
figure.subplots().semilogy([1, 2], label="time")
figure.savefig(io.BytesIO(), format="png")

Recipes()
known_settings()
forms()
well_known_keys("a1" * 20)
TEMPLATES.get_template("report.html")
for python in known_pythons():
    best_tag(python)

gc.freeze()  # a collection would make each child copy all of this
