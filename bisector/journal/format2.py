"""Reads the lines of a format 2 journal as today's. The file itself is never rewritten."""

import re
from typing import Any

WAYS_TO_MEET_AT_A_FILE = ("same-file", "borrowed-file", "large-file", "kept-file", "lock")
LABEL = re.compile(r"(?P<name>.+?) \((?P<file>.+)\)")
"""A function was known only by this, as in `Frame.mask (pandas/core/frame.py)`."""
UNKNOWN_SAMPLE = 1e-12
"""Seconds. The first profiles did not note what one native sample stood for, so they are taken as exact."""


class Format2:
    """For the lines of one journal, in order."""

    def __init__(self) -> None:
        self._plans: dict[int, dict[str, Any]] = {}
        """By the check's number. Each of three kinds of event gave only a part of one."""

    def migrate(self, fields: dict[str, Any]) -> dict[str, Any]:
        for block in [fields["block"]] if "block" in fields else fields.get("blocks", ()):
            for contact in block.get("contacts", ()):
                if contact["kind"] in WAYS_TO_MEET_AT_A_FILE:
                    contact["kind"] = "file"
            for outcome in block["outcomes"]:
                _outcome(outcome)
        match fields["event"]:
            case "listed":
                for candidate in fields["candidates"]:
                    _rename(candidate, "loans", "borrowed")
            case "tried":
                _outcome(fields.get("ran") or {})
            case "sifted":
                fields["event"] = "screening-ended"
            case "rivals":
                fields["event"] = "other-packages-listed"
            case "started":
                for check in fields["question"]["checks"]:
                    check["asked_metric"] = check.pop("metric")
                    for of_the_plan in ("exit_status", "on_one_thread"):  # only later events set these
                        check["workload"].pop(of_the_plan, None)
            case "mended":
                return self._planned(fields, fields.pop("method"), starts_over=True)
            case "followed":
                return self._planned(fields, {"figure": fields.pop("choice")}, starts_over=fields.pop("afresh"))
            case "chosen":
                return self._planned(fields, {"is_chosen": True}, starts_over=False)
            case "profiled":
                _profile(fields["profile"])
            case "finished":
                _causes(fields)
        return fields

    def _planned(self, fields: dict[str, Any], part: dict[str, Any], starts_over: bool) -> dict[str, Any]:
        plan = self._plans[fields["check"]] = self._plans.get(fields["check"], {}) | part
        return fields | {"event": "planned", "plan": plan, "starts_over": starts_over}


def _rename(fields: dict[str, Any], old: str, new: str) -> None:
    if old in fields:
        fields[new] = fields.pop(old)


def _outcome(outcome: dict[str, Any]) -> None:
    _rename(outcome, "conduct", "witnessed")
    outcome.get("witnessed", {}).pop("other_python", None)  # the witness looks for that now
    outcome.pop("made", None)  # the files to clear away after it, which no report showed


def _symbol(label: str) -> dict[str, str]:
    found = LABEL.fullmatch(label)
    return found.groupdict() if found else {"name": label}


def _without_callers(seconds: dict[str, float]) -> list[dict[str, Any]]:
    return [{"name": label, "calls": 1, "own": own, "total": own} for label, own in seconds.items()]


def _profile(profile: dict[str, Any]) -> None:
    if own_seconds := profile.pop("python", None):  # from before there were call graphs
        profile["functions"] = _without_callers(own_seconds)
        if not profile.get("note"):
            profile["native_sample"] = UNKNOWN_SAMPLE
    profile["native"] = _without_callers(profile.get("native", {}))
    for kind in ("functions", "modules", "native", "allocations"):
        for function in profile.get(kind, ()):
            function["path"] = function.pop("file", "")
            for named in (function, *function.get("callers", ())):
                named["symbol"] = _symbol(named.pop("name"))


def _causes(finished: dict[str, Any]) -> None:
    workloads = finished["gate"]["workloads"] if finished.get("gate") else ()
    for result in filter(None, (finished.get("run"), *(workload.get("bisection") for workload in workloads))):
        for cause in result.get("explanation", ()):
            if cause["kind"] in ("function", "native", "allocation"):
                cause["symbol"] = _symbol(cause["name"])
