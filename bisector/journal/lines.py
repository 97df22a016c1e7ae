"""One line of the journal, to and from JSON."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from bisector.errors import InputError
from bisector.journal.keyring import WithheldByField
from bisector.model.events import Event
from bisector.model.metrics import Metric, metric_named
from bisector.model.source import Source
from bisector.versions.sources import SUPPLIERS


@dataclass(frozen=True)
class Line:
    age: float
    """Of the run, in seconds."""
    event: Event
    withheld: WithheldByField


def _plain(value: Any) -> dict[str, Any]:
    """For what `json` cannot write by itself."""
    if isinstance(value, Metric):
        return {"name": value.name, "higher_is_better": value.higher_is_better}
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"kind": value.kind} | fields if isinstance(value, Source) else fields


def encode(line: Line) -> bytes:
    fields = {"at": line.age, "event": line.event.event} | _plain(line.event)
    if line.withheld:
        fields["withheld"] = line.withheld
    return json.dumps(fields, default=_plain, separators=(",", ":"), allow_nan=False).encode() + b"\n"


AnyEvent = Annotated[Event, Field(discriminator="event")]
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Making one takes a while, and a new run reads no journal."""


def _source(fields: dict[str, Any]) -> Any:
    for supplier in SUPPLIERS:
        if supplier.source.kind == fields["kind"]:
            return _adapter(supplier.source).validate_python(fields)
    raise InputError(
        f"This run has candidates of the kind {fields['kind']!r}, which is unknown here. Upgrade bisector."
    )


def decode(fields: dict[str, Any]) -> Line:
    """Metrics and sources are found in their lists. pydantic checks and converts everything else."""
    if fields["event"] == "started":
        for check in fields["question"]["checks"]:
            check["asked_metric"] = metric_named(**check["asked_metric"])
    if fields["event"] == "listed":
        for candidate in fields["candidates"]:
            candidate["source"] = _source(candidate["source"])
    event = _adapter(AnyEvent).validate_python(fields)
    return Line(float(fields["at"]), event, _adapter(WithheldByField).validate_python(fields.get("withheld", {})))
