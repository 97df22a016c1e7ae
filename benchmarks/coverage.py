"""Build, import and run one operation on the first release of every minor series of each framework.

python -m benchmarks.coverage [tensorflow torch jax] [--from 2.5]
"""

import argparse
import contextlib
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from bisector.cache import Cache
from bisector.commands.assembly import assembled
from bisector.commands.listener import Listener
from bisector.errors import BisectorError, Unusable
from bisector.inquiry.wants import ListEnds
from bisector.measure.block import BlockTask
from bisector.model.metrics import metric_named
from bisector.options.question import question_from

FIRST = {"tensorflow": "1.5", "torch": "1.0", "jax": "0.3"}
OPERATIONS = {
    "tensorflow": """import tensorflow as tf
total = tf.reduce_sum(tf.ones([4, 4]))
print("sum", total.numpy() if hasattr(total, "numpy") else tf.Session().run(total))
""",
    "torch": "import torch\nprint('sum', torch.ones(4, 4).numpy().sum())\n",
    "jax": "import jax.numpy as jnp\nprint('sum', jnp.ones((4, 4)).sum())\n",
}


def parts_for(script, version):
    question = question_from("diagnose", {"workloads": [script], "version": version})
    return assembled(question, Path(), Listener(), time.monotonic())


def series(script, first):
    """For each series, its releases that the index has all the files for."""
    with parts_for(script, "latest") as parts:
        catalogue = parts.lister.suppliers.of_axis().catalogue(parts.lister.package)
        found = {}
        for release in catalogue.releases:
            if release.is_final and release.version >= Version(first):
                labels = found.setdefault(release.version.release[:2], [])
                if all(catalogue.companions(release)):
                    labels.append(release.label)
        return found


def attempt(script, version):
    with parts_for(script, version) as parts:
        [(name, built)] = parts.builds.prepare(parts.lister.axis(ListEnds()).candidates, earlier={})
        if isinstance(built, Unusable):
            raise built
        check = replace(parts.lister.question.checks[0], metric=metric_named(r"output:sum (\S+)"))
        [outcome] = BlockTask(0, check, "coverage", (parts.builds.ready[name],), parts.setting)().block.outcomes
        if outcome.printed != 16:
            raise Unusable(outcome.reason or f"the sum was {outcome.printed}")
        made = built.environment
        from_source = [f"{name} built from source" for name in made.built_from_source]
        return "; ".join([f"Python {made.python}", *from_source, *made.notes])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frameworks", nargs="*", default=list(FIRST))
    parser.add_argument("--from", dest="first", help="the first series to try")
    options, worked, tried = parser.parse_args(), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BISECTOR_CACHE_DIR"] = f"{folder}/cache"
        for name in options.frameworks:
            script = Path(folder, f"use_{name}.py")
            script.write_text(OPERATIONS[name])
            for (major, minor), versions in series(script, options.first or FIRST[name]).items():
                if not versions:
                    print(f"{name} {major}.{minor}: the index no longer has its files", flush=True)
                    continue
                began, tried = time.monotonic(), tried + 1
                try:
                    said, worked = f"ok, {attempt(script, versions[0])}", worked + 1
                except (BisectorError, Unusable) as error:
                    said = f"FAILED, {error}"
                print(f"{name} {versions[0]}: {said} ({time.monotonic() - began:.0f} s)", flush=True)
                with contextlib.closing(Cache()) as cache:
                    cache.prune(None, 8 * 10**9)
    print(f"{worked} of {tried} work ({worked / tried:.0%})")


if __name__ == "__main__":
    main()
