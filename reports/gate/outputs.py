"""The gate's result for a terminal, a job summary and a CI server's test report."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rich.console import Console
from rich.text import Text

from harness.errors import InputError
from reports.gate.result import GateResult
from reports.gate.ruling import PASSING
from reports.tables.formats import markdown, markdown_text
from reports.terminal import show_table, show_text
from reports.words import one_line

_COLOURS = {"passed": "green", "failed": "red", "undecided": "yellow"}
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def show(result: GateResult, console: Console) -> None:
    """The decision comes last, where a CI log ends."""
    show_table(result.table, console)
    if result.path:
        console.print(Text(one_line(f"The run: {result.path}")), soft_wrap=True)
    for reason in result.reasons:
        show_text(reason, console)
    show_text(result.headline, console, f"bold {_COLOURS[result.status]}")


def write_result(result: GateResult, markdown_file: Path | None, junit_file: Path | None) -> None:
    reasons = "\n".join(f"- {markdown_text(reason)}" for reason in result.reasons)
    parts = [f"**{markdown_text(result.headline)}**", reasons, markdown(result.table)]
    _write(markdown_file, "\n\n".join(filter(None, parts)))

    cases = []
    for ruling in result.rulings:
        cases.append(
            case := _element("testcase", classname=f"gate.{result.suite}", name=ruling.config)
        )
        if ruling.status not in PASSING:
            # Undecided fails too: CI servers show a skipped test as harmless.
            tag = "error" if ruling.status in ("failed", "missing") else "failure"
            case.append(_element(tag, type=ruling.status, message=ruling.reason))
        lines = [f"{ruling.status}: {ruling.reason}", str(result.rows or ""), *result.notes]
        SubElement(case, "system-out").text = "\n".join(map(_xml_text, filter(None, lines)))
    _write(junit_file, _junit(result.suite, cases))


def write_stopped(cause: str, markdown_file: Path | None, junit_file: Path | None) -> None:
    """In place of a result, so that the files never show an earlier gate's pass."""
    _write(markdown_file, f"**The gate stopped without a decision.** {markdown_text(cause)}\n")
    case = _element("testcase", classname="gate", name="gate")
    case.append(_element("error", type="stopped", message=cause))
    _write(junit_file, _junit("gate", [case]))


def _junit(name: str, cases: list[Element]) -> str:
    counts = {
        f"{tag}s": str(sum(case.find(tag) is not None for case in cases))
        for tag in ("failure", "error")
    }
    root = Element("testsuites")
    root.append(_element("testsuite", name=name, tests=str(len(cases)), **counts))
    root[0].extend(cases)
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def _element(tag: str, **attributes: str) -> Element:
    return Element(tag, {key: _xml_text(value) for key, value in attributes.items()})


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", one_line(text))


def _write(path: Path | None, text: str) -> None:
    if path is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # In place, not by a rename: the CI server made the file, and it may be a pipe or a mount.
        path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Choose another file.") from None
