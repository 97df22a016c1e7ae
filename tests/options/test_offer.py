import json
import shlex

import pytest

from bisector.errors import InputError

CODE = "```python\nimport numpy as np\nimport pandas as pd\n%timeit pd.Series(np.ones(3) * 0.5)\n```\n"
DUMP = """
python           : 3.11.4.final.0
OS-release       : 22.3.0
Version          : 10.0.19041
pandas           : 1.4.1
numpy            : 1.23.4
pytz             : 2022.7
"""


@pytest.fixture
def complaint(ask, user):
    def said(text, name="issue.md", **options):
        user.write(name, text)
        with pytest.raises(InputError) as raised:
            ask(**{"workloads": [name], "good": None, "bad": None} | options)
        return str(raised.value)

    return said


@pytest.mark.parametrize(
    "text",
    [
        "It is fast in 1.2.3, slow since 1.3.0.",
        "Fast in 1.2.3, slow since 1.3.0, and fixed in 1.5.0.",
        f"Slow since v1.3.0, on Python 3.9.1 and 3.10.2, Ubuntu 22.04. 1.23 ms with 1.2.3.\n{DUMP}",
        "# 1.2.3->1.3.0 slowdown\nIt went from 1.1 to 4.5 s.\n- 1.2.3: 1.1 s\n- `1.3.0`: 4.5 s",
        "```\nIn [1]: pd.__version__\nOut[1]: '1.3.0'\nIn [2]: np.__version__\nOut[2]: '1.20.1'\n```\n"
        "```\n>>> pd.__version__\n'1.2.3'\n>>> 1 / 4\n0.25\n```",
        "```sh\npip install pandas==1.2.3 numpy==1.19.0\npip install 'pandas==1.3.0' numpy==1.21.0\n```",
        "```python\n# pandas 1.2.3: 3 ms\n# pandas 1.3.0: 1.23 s\n```",
        "```\nIn [9]: 1\n3.1 ms per loop  # v1.2.3\n9.2 ms per loop  <- 1.3.0\n```",
        DUMP.replace("1.4.1", "1.2.3") + DUMP.replace("1.4.1", "1.3.0").replace("1.23.4", "1.24.0"),
        "### Python version\n\n3.11.2\n\n### pandas version\n\n1.3.0\n\nIt was 2.5x quicker in 1.2.3.",
        "```python\nprint(pd.__version__)\n```\n```\n1.3.0\n0.92\n```\n```\n1.2.3\n0.11\n```",
        "| pandas | time |\n| 1.2.3 | 0.5 |\n| 1.3.0 | 7.5 |",
    ],
)
def test_the_versions_that_a_text_names_are_offered(complaint, text):
    assert complaint(f"{CODE}\n{text}\n").endswith("--good 1.2.3 --bad 1.3.0")


@pytest.mark.parametrize(
    "text",
    [
        DUMP,
        "Slow on Python 3.11, and fine on 3.10.",
        "Slow with macOS 13.4.1 and 14.0, CUDA 11.8 vs 12.1, and driver version 535.104.05.",
        "It ran in 1.23 ms, and now in 4.56 ms: from 0.5 to 2.5 seconds, or from 1.5 GB to 2.5 GB.",
        "Fast in 1.2.3, slow in 2.0.0.dev0+12.gabc, with 127.0.0.1 as the host.",
        "```python\nx = 0.5  # 0.25\ny = 1.5  # 2.25\n```",
    ],
)
def test_other_numbers_are_not(complaint, text):
    assert complaint(f"{CODE}\n{text}\n") == "--bad is missing. Give a version, such as --bad 1.5.0."


def test_the_command_keeps_the_users_flags_and_names_the_package(complaint):
    said = complaint(f"{CODE}numpy 1.26 is slower than 1.25.\n{DUMP}", "my issue.md", threshold="20%", good=None)
    words = shlex.split(said.partition("For that range: ")[2])
    assert words[:4] == ["bisector", "run", "--workload", "my issue.md"]
    assert words[-8:] == ["--threshold", "20%", "--package", "numpy", "--good", "1.25", "--bad", "1.26"]


def test_a_flag_is_never_overridden(complaint, ask):
    text = f"{CODE}Fast in 1.2.3, slow since 1.3.0."
    assert complaint(text, good="1.0").endswith("--good 1.0 --bad 1.3.0")
    assert ask(workloads=["issue.md"], good=None, bad="latest").goes_back
    assert complaint(text, good="1.4").startswith("--bad is missing. Give a version")
    assert ask(workloads=["issue.md"], good="0.1", bad="0.2").bad == "0.2"


def test_what_may_be_a_secret_is_not_repeated(complaint):
    said = complaint(f"{CODE}Fast in 1.2.3, slow since 1.3.0.", args=["--key", "sesame"])
    assert said.endswith("For that range, add: --good 1.2.3 --bad 1.3.0")
    assert "sesame" not in said


def test_a_notebook_names_them_in_its_prose_and_outputs(complaint):
    cells = [
        {"cell_type": "markdown", "source": ["This was fine in 1.2.3."]},
        {"cell_type": "code", "source": "import pandas as pd\npd.__version__", "outputs": [{"text": ["'1.3.0'"]}]},
        {"cell_type": "code", "source": "%timeit pd.Series()"},
    ]
    saved = json.dumps({"cells": cells, "metadata": {"language_info": {"version": "3.11.2"}}})
    assert complaint(saved, "w.ipynb").endswith("--good 1.2.3 --bad 1.3.0")
