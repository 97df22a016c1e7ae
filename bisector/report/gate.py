"""From a record to the gate's result, and to JUnit XML."""

from xml.etree import ElementTree

from bisector.model.events import Record
from bisector.model.evidence import Answer, Verdict
from bisector.model.result import GateResult, Judged, Notice
from bisector.report import cautions
from bisector.report.conclusion import conclude
from bisector.report.trail import GATE, MAIN
from bisector.words import change_text, listed, percent, printable, ratio_text

WORDS = {"regression": "fail", "no_regression": "pass", "improvement": "pass", "inconclusive": "cannot tell"}


def conclude_gate(record: Record) -> GateResult:
    baseline, candidate = record.axes[GATE].candidates
    judged, notices, failures = [], list[Notice](), []
    for number, check in enumerate(record.question.checks):
        verdict = record.verdicts.get((GATE, number)) or Verdict("inconclusive")
        bisection = conclude(record, number) if (MAIN, number) in record.verdicts else None
        judged.append(Judged(check.name, verdict.answer, verdict.ends, check.metric.name, check.threshold, bisection))
        notices += cautions.about_pair(record, number, baseline.id, candidate.id)
        if verdict.answer == "regression" and verdict.ends:
            failures.append(f"{check.name} is {change_text(verdict.ends, check.metric)}")
    unsure = [item.name for item in judged if item.verdict == "inconclusive"]
    answer: Answer = "regression" if failures else "inconclusive" if unsure else "no_regression"
    package = "" if candidate.kind == "pins" else f"{record.start.package} "
    pair = f"{package}{candidate.id} against {baseline.id}"
    sentences = {
        "regression": f"Fail, {pair}: {listed(failures)}.",
        "inconclusive": f"Cannot tell, {pair}: a slowdown of {listed(unsure)} was neither confirmed nor ruled out.",
        "no_regression": f"Pass, {pair}: a slowdown past the threshold is ruled out for every workload.",
    }
    return GateResult(
        verdict=answer,
        workloads=tuple(judged),
        package=record.start.package,
        baseline=baseline.version,
        candidate=candidate.version,
        device=cautions.device_used(record),
        warnings=tuple(dict.fromkeys([*notices, *cautions.about_run(record)])),
        cost=record.cost(),
        summary=sentences[answer],
    )


def junit(result: GateResult, inconclusive_passes: bool = False) -> bytes:
    tags = {"regression": "failure", "inconclusive": "skipped" if inconclusive_passes else "error"}
    found = [tags.get(item.verdict) for item in result.workloads]
    counts = {"tests": len(found), "failures": found.count("failure"), "errors": found.count("error")}
    counts["skipped"] = found.count("skipped")
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="bisector gate", time=str(result.cost.seconds))
    suite.attrib |= {name: str(count) for name, count in counts.items()}
    for item, tag in zip(result.workloads, found, strict=True):
        case = ElementTree.SubElement(suite, "testcase", classname=printable(result.package), name=printable(item.name))
        ratio = ratio_text(item.ratio) if item.ratio else "not measured"
        text = f"{item.verdict}: {ratio}, with a threshold of {percent(item.threshold)}"
        detail = printable(item.bisection.summary) if item.bisection else text
        ElementTree.SubElement(case, tag or "system-out", {"message": text} if tag else {}).text = detail
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
