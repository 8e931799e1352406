"""JUnit XML and the GitHub job summary, and where the reports go."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

from llamaship.artifacts.evidence import Result
from llamaship.cache import write_atomically
from llamaship.report.page import render_page
from llamaship.report.summary import Summary, describe, printable

# GitHub drops a step's summary past 1 MiB.
_MOST_FAILURES = 50
_LONGEST_FAILURE = 1000


def write_reports(summary: Summary, folder: Path) -> None:
    write_atomically(folder / "report.html", render_page(summary))
    write_atomically(folder / "junit.xml", junit(summary))


def append_job_summary(summary: Summary) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as file:
            file.write(markdown(summary))


def junit(summary: Summary) -> str:
    root = ElementTree.Element("testsuites", name=f"{summary.name} {summary.version}")

    def add(suite: ElementTree.Element, name: str, outcome: str | None, text: str) -> None:
        case = ElementTree.SubElement(
            suite, "testcase", classname=suite.attrib["name"], name=printable(name)
        )
        if outcome:
            text = printable(text)
            ElementTree.SubElement(case, outcome, message=text.partition("\n")[0]).text = text

    for record in summary.records:
        name = f"{record.subject.variant}.{record.subject.check}.{record.machine}"
        suite = ElementTree.SubElement(root, "testsuite", name=name, time=f"{record.seconds:.3f}")
        cases: dict[str, list[Result]] = {}
        for result in record.results:
            cases.setdefault(f"{result.group}: {result.case}", []).append(result)
        for case, results in cases.items():
            if problems := [describe(record, result) for result in results if result.problem]:
                repeat = f"repeat: {summary.repeat(record, results[0])}"
                add(suite, case, "failure", "\n".join([*problems, repeat]))
            else:
                add(suite, case, results[0].skipped and "skipped", results[0].skipped or "")
    for verdict in summary.verdicts:
        for machine, reason in verdict.not_run.items():
            name = f"{verdict.variant}.smoke.{machine}"
            add(ElementTree.SubElement(root, "testsuite", name=name), "gate", "skipped", reason)
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(total, str(len(element.findall(f".//{tag}"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def markdown(summary: Summary) -> str:
    lines = [
        f"## {_text(f'{summary.name} {summary.version} for {summary.platform}')}",
        f"\nllama.cpp `{summary.commit}`\n",
        "| Variant | Status | Why |\n|---|---|---|",
        *(f"| {_text(v.variant)} | {v.status} | {_text(v.reason)} |" for v in summary.verdicts),
        "",
        *(f"- {kind}: {_text(text)}" for kind, text in summary.about_the_commit),
    ]
    failures = [describe(r, result) for r in summary.records for result in r.failures]
    lines += [f"- {_text(failure[:_LONGEST_FAILURE])}" for failure in failures[:_MOST_FAILURES]]
    if len(failures) > _MOST_FAILURES:
        lines.append(f"- and {len(failures) - _MOST_FAILURES} more")
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    """A character reference is never markup."""
    line = printable(" ".join(text.split()))
    return re.sub(r"[\\`*_\[\]<>|&~#!@$:]", lambda match: f"&#{ord(match[0])};", line)
