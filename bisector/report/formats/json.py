"""result.json, which `--json` prints too."""

import json
from dataclasses import asdict

from bisector.model.result import Result

NOT_PUBLIC = ("folder", "symbol")


def result_json(result: Result) -> str:
    fields = asdict(result, dict_factory=lambda pairs: {key: value for key, value in pairs if key not in NOT_PUBLIC})
    return json.dumps(fields, indent=2) + "\n"
