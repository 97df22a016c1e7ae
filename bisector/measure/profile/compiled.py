"""What JAX had XLA compile, from the text that XLA dumps before and after its optimisations."""

import re
from collections import Counter
from pathlib import Path

from bisector.model.profile import Compiled

FILE = re.compile(r"module_\d+\.(.+?)\.(?:[\w.]+_)?(before|after)_optimizations\.txt")
"""Such as `module_0003.jit_step.cpu_after_optimizations.txt`, or `...sm_8.0_gpu_after...`."""
OPERATION = re.compile(r"^ +(?:ROOT )?\S+ = .*?[\]})] ([a-z][\w-]*)\(", re.M)
NO_WORK = {"parameter", "constant", "get-tuple-element", "tuple", "bitcast"}
MOST_PROGRAMS = 20


def compiled_in(folder: Path) -> tuple[Compiled, ...]:
    """The largest first. Of several with one name, the largest stands for all."""
    found: dict[str, dict[str, Counter[str]]] = {}
    for path in sorted(folder.glob("*_optimizations.txt")):
        if name := FILE.fullmatch(path.name):
            operations = Counter(one for one in OPERATION.findall(path.read_text("utf-8")) if one not in NO_WORK)
            stages = found.setdefault(name[1], {})
            stages[name[2]] = max(operations, stages.get(name[2], operations), key=Counter.total)
    whole = (Compiled(name, dict(one["before"]), dict(one["after"])) for name, one in found.items() if len(one) == 2)
    return tuple(sorted(whole, key=lambda one: -sum(one.given.values()))[:MOST_PROGRAMS])
