"""Cuts compute-sanitizer's report down to its first error and the learner's line."""

import re
from dataclasses import replace

from memclinic.running import toolchain
from memclinic.running.reports.faults import Fault, annotate, without_folders

ACCESS = re.compile(r"Invalid __\w+__ (\w+) of size (\d+)")
THREAD = re.compile(r"by thread (\(.{0,40}?\)) in block (\(.{0,40}?\))")


def command() -> list[str] | None:
    path = toolchain.cuda_tool("compute-sanitizer")
    return (
        [path, "--print-limit", "1", "--report-api-errors", "no", "--show-backtrace", "device"]
        if path
        else None
    )


def enrich(fault: Fault, report: str, filename: str) -> Fault:
    """The fault as it is, if the sanitizer did not run or found nothing."""
    access, thread = ACCESS.search(report), THREAD.search(report)
    line = re.search(rf"{re.escape(filename)}:(\d+)", report)
    if not access or not thread or not line:
        return fault
    problem = "misaligned" if "misaligned" in report else "invalid"
    finding = (
        f"compute-sanitizer: {problem} {access[1]} of {access[2]} bytes at line {line[1]}, "
        f"by thread {thread[1]} of block {thread[2]}."
    )
    lines = {**fault.lines, **annotate((int(line[1]), f"{problem} {access[1]}"))}
    own = "\n".join(row for row in report.splitlines() if row.startswith("====="))
    return replace(fault, detail=f"{fault.detail} {finding}", lines=lines, log=without_folders(own))
