"""Has libraries do what they put off until their first use, so that a forked command finds it done."""

import io

import chardet
from matplotlib.figure import Figure

chardet.detect("étude".encode("latin-1"))
figure = Figure(layout="constrained")
figure.subplots().semilogy([1, 2], label="time")
figure.savefig(io.BytesIO(), format="png")
