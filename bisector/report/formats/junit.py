"""The gate's result as JUnit XML, which CI systems show as tests."""

from xml.etree import ElementTree

from bisector.model.result import GateResult
from bisector.words import percent, printable


def junit(result: GateResult, inconclusive_passes: bool = False) -> bytes:
    tag_of_verdict = {"regression": "failure", "inconclusive": "skipped" if inconclusive_passes else "error"}
    tag_of_verdict["untested"] = "error"
    tags = ["skipped" if workload.skipped else tag_of_verdict.get(workload.verdict) for workload in result.workloads]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="bisector gate",
        time=str(result.cost.seconds),
        tests=str(len(tags)),
        failures=str(tags.count("failure")),
        errors=str(tags.count("error")),
        skipped=str(tags.count("skipped")),
    )
    for workload, tag in zip(result.workloads, tags, strict=True):
        case = ElementTree.SubElement(
            suite, "testcase", classname=printable(result.package), name=printable(workload.name)
        )
        ratio = workload.ratio.text() if workload.ratio else "not measured"
        message = f"{workload.verdict}: {ratio}, with a threshold of {percent(workload.threshold)}"
        if words := workload.reason or workload.observed:
            message = f"{workload.verdict}: {printable(words)}"
        body = ElementTree.SubElement(case, tag, message=message) if tag else ElementTree.SubElement(case, "system-out")
        body.text = printable(workload.bisection.summary) if workload.bisection else message
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
