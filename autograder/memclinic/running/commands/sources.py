"""`memclinic run FILE`: makes source files into a command, and runs it."""

import importlib.util
import linecache
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.resources import PACKAGE
from memclinic.running import machine, programs, readings
from memclinic.running.build import builds, nodiscard
from memclinic.running.build.projects import Project, build_project
from memclinic.running.channel import Event
from memclinic.running.commands import guarding
from memclinic.running.commands.findings import Finding, Frame, Report, Stack
from memclinic.running.commands.stories import usual_causes
from memclinic.running.commands.supervisor import Show
from memclinic.running.commands.symbols import LIBRARY_HEADER
from memclinic.running.reports import compile_errors, sites
from memclinic.running.reports.faults import Fault
from memclinic.running.supervision.processes import Ending, Limits
from memclinic.text import read_source

LANGUAGES = {
    ".py": "python",
    ".cpp": "cpp",
    ".cc": "cpp",
    ".cxx": "cpp",
    ".c": "cpp",
    ".cu": "cuda",
}


def run(
    project: Project, arguments: Sequence[str], settings: guarding.Settings, show: Show
) -> Report:
    parts = [_read(source) for source in project.sources]
    only_source = parts[0].path if len(parts) == 1 else None
    command = (*map(str, project.sources), *arguments)
    if parts[0].language == "python":
        python = [sys.executable, *_reading_options(project.sources[0]), *command]
        return guarding.run(python, settings, show, only_source)
    if len(parts) == 1 and not parts[0].is_native:  # kernels alone can only be compiled
        result = programs.run(parts[0])
        if result.not_run:
            raise UnusableInput(f"Not run. {result.not_run}")
        print(result.printed, end="")
        return (
            _failed(command, result.fault, parts[0], show) if result.fault else Report(command, 0)
        )
    to_build = [n for part in parts for n in programs.needs_of(replace(part, language="cpp"))[0]]
    with_kernels = any(part.language == "cuda" for part in parts)
    _require([*to_build, "nvcc"] if with_kernels else to_build)
    with tempfile.TemporaryDirectory(prefix="memclinic-") as folder:
        executable = Path(folder, "program")
        outcome = build_project(project, executable, builds.on_stderr)
        if outcome.failure:
            return _not_built(command, outcome.failure, parts, show)
        warnings = tuple(map(_discarded, outcome.discards))
        for warning in warnings:
            show(warning)
        _require(["gpu"] if with_kernels else [])
        built = _BuiltProgram(executable, parts[0].filename)
        report = guarding.run(
            [str(executable), *arguments], settings, show, only_source, built.translate
        )
        if any(finding.kind == "cuda-error" for finding in report.findings):
            kernels = [
                replace(part, arguments=tuple(arguments))
                for part in parts
                if part.language == "cuda"
            ]
            report = _sanitized(report, kernels, executable, settings, show)
    return replace(report, command=command, findings=(*warnings, *report.findings))


def _reading_options(script: Path) -> list[str]:
    """Python refuses a script that is not in the encoding that it says. Here it is run all the same."""
    try:
        importlib.util.decode_source(script.read_bytes())
    except (SyntaxError, UnicodeDecodeError):
        return ["-m", "memclinic.running.commands.misencoded"]
    return ["--"] if str(script).startswith("-") else []


def _read(source: Path) -> programs.Program:
    try:
        return programs.Program(
            LANGUAGES[source.suffix], read_source(source), source.resolve(), cwd=Path.cwd()
        )
    except OSError as error:
        raise UnusableInput(f"{source}: {error.strerror}.") from None


def _require(needs: list[str]) -> None:
    if missing := machine.lacking(needs):
        raise UnusableInput(f"Not run. {missing}")


def _as_finding(fault: Fault, part: programs.Program) -> Finding:
    texts = dict(enumerate(part.source.split("\n"), 1))
    stacks = tuple(
        Stack(label, (Frame("", str(part.path), line, "", "user", texts.get(line, "").strip()),))
        for line, label in fault.lines.items()
    )
    return Finding(fault.kind, fault.headline, fault.detail, stacks, log=fault.log)


def _discarded(discard: nodiscard.Discard) -> Finding:
    source = linecache.getline(str(discard.file), discard.line).strip()
    frame = Frame("", str(discard.file), discard.line, "", "user", source)
    return Finding(
        "discarded-result",
        f"Discarded result at {frame.place}.",
        f"The result of .{discard.method}() is thrown away. "
        "It returns a tensor and leaves the original as it was: keep what it returns.",
        (Stack("the conversion", (frame,)),),
        goes_on=True,
    )


def _not_built(
    command: tuple[str, ...], failure: Ending, parts: list[programs.Program], show: Show
) -> Report:
    """The first error is blamed on the user's header if it lies in one, or else on their source."""
    blamed = next((part for part in parts if f"{part.path}:" in failure.output), parts[0])
    diagnostics = compile_errors.DIAGNOSTIC.finditer(failure.output)
    file = next((m["file"] for m in diagnostics if compile_errors.ERROR.match(m["text"])), "")
    if (
        os.path.isfile(file)
        and not LIBRARY_HEADER.search(file)
        and not file.startswith(f"{PACKAGE}/")
    ):
        blamed = programs.Program("cpp", read_source(Path(file)), Path(file))
    fault = compile_errors.explain(failure, blamed.filename, False)
    finding = replace(_as_finding(fault, blamed), advice=usual_causes(f"error: {fault.detail}"))
    show(finding)
    return Report(command, None, (finding,))


def _failed(command: tuple[str, ...], fault: Fault, part: programs.Program, show: Show) -> Report:
    finding = _as_finding(fault, part)
    show(finding)
    return Report(command, None, (finding,))


def _sanitized(
    report: Report,
    kernels: list[programs.Program],
    executable: Path,
    settings: guarding.Settings,
    show: Show,
) -> Report:
    """A second run, under compute-sanitizer, finds the line of the kernel."""
    limits = Limits(
        settings.bounds.seconds or 600, programs.GPU_LIMITS.memory_bytes, file_bytes=None
    )
    for part in kernels:
        fault = programs.sanitized(
            part, Fault("cuda-error", "The kernel at fault:"), executable, limits
        )
        if fault.lines:
            finding = _as_finding(fault, part)
            show(finding)
            return replace(report, findings=(*report.findings, finding))
    return report


@dataclass
class _BuiltProgram:
    """A program that we built also sends the events of a lesson's program."""

    executable: Path
    filename: str
    orphan: dict[str, Any] | None = None  # a freed device block that a tensor still points at

    def translate(self, event: Event) -> Event:
        if event["event"] == "draw":
            where = sites.resolve([event], self.executable, self.filename)
            print(*readings.pictures_in([event], where), flush=True)
        elif event["event"] == "orphaned":
            self.orphan = event["block"]
        elif (
            event["event"] in ("fault", "late-cuda-error")
            and self.orphan
            and re.search("CUDA|illegal", event["message"])
        ):
            block = {
                name: self._frames(value) if isinstance(value, dict) else value
                for name, value in self.orphan.items()
            }
            misuse = {
                "event": "fault",
                "what": "address",
                "access": "used",
                "address": block["pages"],
            }
            return {"used": [], "caller": [], **event, **misuse, "block": block, "on_device": 0}
        return event

    def _frames(self, site: sites.Site) -> list[dict[str, Any]]:
        module = {"module": str(self.executable), "origin": "user", "symbol": ""}
        return [{**module, "offset": offset} for offset in site["frames"]]
