"""Build, import and run one operation on the first release of every minor series of each framework.

python -m benchmarks.coverage [tensorflow torch jax] [--from 2.5]
"""

import argparse
import contextlib
import os
import tempfile
import time
from pathlib import Path

from packaging.version import Version

from bisector.engine.backend import builder_for, open_workshop
from bisector.engine.listener import Listener
from bisector.engine.listing import Lister
from bisector.errors import BisectorError, Unusable
from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.options.question import question_from
from bisector.provision.cache import Cache

FIRST = {"tensorflow": "1.5", "torch": "1.0", "jax": "0.3"}
OPERATIONS = {
    "tensorflow": """import tensorflow as tf
total = tf.reduce_sum(tf.ones([4, 4]))
print("sum", total.numpy() if hasattr(total, "numpy") else tf.Session().run(total))
""",
    "torch": "import torch\nprint('sum', torch.ones(4, 4).numpy().sum())\n",
    "jax": "import jax.numpy as jnp\nprint('sum', jnp.ones((4, 4)).sum())\n",
}


@contextlib.contextmanager
def lister_for(script, version):
    question = question_from("diagnose", {"workloads": [script], "version": version, "metric": r"output:sum (\S+)"})
    with open_workshop(question, Path(), Listener(), lambda _: None) as (shop, _):
        yield Lister(shop)


def series(script, first):
    """For each series, its releases that the index has all the files for."""
    with lister_for(script, "latest") as lister:
        found = {}
        for release in lister.releases.releases:
            if release.is_final and release.version >= Version(first):
                whole = all(lister.releases.companions(release))
                found.setdefault(release.version.release[:2], []).extend([release.label] * whole)
        return found


def attempt(script, version):
    with lister_for(script, version) as lister:
        [candidate], shop = lister.sides(), lister.shop
        made, _ = builder_for(shop, lister.needs()).build(candidate)
        task = BlockTask(0, 0, shop.question.checks[0], "coverage", (Subject(version, made),), shop.setting)
        [outcome] = task().block.outcomes
        if outcome.printed != 16:
            raise Unusable(outcome.reason or f"the sum was {outcome.printed}")
        return "; ".join([f"Python {made.python}", *made.notes])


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
