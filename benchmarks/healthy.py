"""How often `diagnose` finds something in a healthy workload, under a bursty load.

python -m benchmarks.healthy
"""

import json
import tempfile
from pathlib import Path

from benchmarks.bench import BISECTOR, bursty_load, call

HEALTHY = {
    "one thread": "import numpy as np\nx = np.random.rand(100_000)\ndef workload():\n    return np.sort(x)",
    "BLAS threads": "import numpy as np\nx = np.random.rand(300, 300)\ndef workload():\n    return x @ x",
    "allocating": "import numpy\ndef workload():\n    return len([{'n': str(n)} for n in range(10_000)])",
    "JAX, waited for": "import jax\nx = jax.numpy.ones((300, 300))\nf = jax.jit(lambda x: x @ x)\n"
    "def workload():\n    return f(x).block_until_ready()",
}


def main():
    clean = 0
    with tempfile.TemporaryDirectory() as folder, bursty_load() as note_load:
        for name, source in [*HEALTHY.items()] * 5:
            Path(folder, "work.py").write_text(source)
            done = call(*BISECTOR, "diagnose", "--workload", "work.py", "--version", "latest", "--json", cwd=folder)
            found = [finding["message"] for finding in json.loads(done.stdout)["findings"]]
            print(name, found or "no finding", flush=True)
            clean += not found
            note_load()
        print(f"{clean} of {5 * len(HEALTHY)} runs gave no finding")


if __name__ == "__main__":
    main()
