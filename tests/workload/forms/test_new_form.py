"""A new form of reproducer is one new file, and one line that lists it."""

import shutil

from tests.conftest import ROOT
from tests.wheelhouse import PRINTS_COST

MARKDOWN_FORM = """
from bisector.workload.reproducer import Form, Program

def _read(reproducer):
    if reproducer.path.suffix != ".md":
        return None
    return Program(reproducer.text.split("```python")[1].split("```")[0])

FORM = Form(".md", _read)
"""


def test_one_file_and_one_line_bisect_a_markdown_report(user):
    for folder in ("bisector", "envs", "workloads"):
        shutil.copytree(ROOT / folder, user.home / "checkout" / folder)
    listing = user.home / "checkout/bisector/workload/forms/__init__.py"
    listing.with_name("markdown.py").write_text(MARKDOWN_FORM)
    listing.write_text(listing.read_text().replace("FORMS = (\n", 'FORMS = (\n    "markdown",\n'))

    user.house.history([1, 1, 3])
    user.write("report.md", f"This got slow:\n\n```python\n{PRINTS_COST}```\n")
    done = user.bisect("1.0", "1.2", workload="report.md", PYTHONPATH=str(user.home / "checkout"))
    assert done.json["first_bad"] == "1.2"
