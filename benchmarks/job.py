"""How soon a job of an hour is answered: a 1.5× step among 16 releases.

python -m benchmarks.job
"""

import math

from benchmarks.accuracy import JOB
from benchmarks.bench import project, spinning, table

RELEASES, FIRST_SLOW, STEP = 16, 10, 1.5
COST = 1.9
"""Of the 5 ms call, so that the job's 720,000 steps take an hour on a quick machine too."""


def main():
    costs = [COST * (STEP if minor >= FIRST_SLOW else 1) for minor in range(RELEASES)]
    with project(costs, spinning) as demo:
        (demo.folder / "work.py").write_text(JOB)
        result = demo.bisector("run", "--good", "1.0", "--bad", f"1.{RELEASES - 1}", "--no-explain")
    one_run = result["job"]["steps_in_all"] * result["measured"][0]["value"]
    loop = (2 + math.log2(RELEASES)) * one_run * (1 + STEP) / 2
    cost, is_right = result["cost"], result["first_bad"] == f"1.{FIRST_SLOW}"
    table(
        ["right", "one run, foretold", "a bisecting loop, foretold", "to the answer", "in all"],
        [
            [
                is_right,
                f"{one_run / 60:.0f} min",
                f"{loop / 3600:.1f} h",
                f"{cost['seconds_to_answer']} s",
                f"{cost['seconds']} s",
            ]
        ],
    )


if __name__ == "__main__":
    main()
