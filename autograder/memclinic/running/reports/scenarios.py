"""Reports on a whole project. They say what a user would see, and leave the search to the learner."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import normpath

from memclinic.running.channel import Event
from memclinic.running.reports import compile_errors, sites
from memclinic.running.reports.faults import Fault, without_folders
from memclinic.running.supervision.processes import Ending

ROOT = "project"  # the folder that the files are written to
DRIVER = "scenarios"
MISUSES = ("use-after-free", "out-of-bounds", "double-free", "invalid-free")
FRAME = re.compile(rf'File "{ROOT}/([^"\n]+)", line (\d+)')
KERNEL_ERROR = re.compile(r"(?<![^\s/])([^\s/]+\.cuh?)\((\d+)\): (?:catastrophic )?error")
KEEP_NAMES = "Keep the names, parameters and return types that the project came with."


def split(events: list[Event], names: Sequence[str]) -> dict[str, list[Event]]:
    """Each scenario's events. The first also has those from before it, such as a failed import."""
    parts: dict[str, list[Event]] = {names[0]: []}
    marks, current = {f"@{name}": name for name in names}, names[0]
    for event in events:
        if event["event"] == "value" and event["name"] in marks:
            current = marks[event["name"]]
        parts.setdefault(current, []).append(event)
    return parts


def as_symptom(
    fault: Fault, events: list[Event], files: Mapping[str, str], executable: Path | None = None
) -> Fault:
    """Without the story of the block. Getting that from a tool is the learner's work."""
    if fault.kind in MISUSES:
        steps = [f"The check was {e['doing']}." for e in events if e["event"] == "step"]
        fault = Fault(fault.kind, fault.headline, "".join(steps[-1:]))
    if fault.kind == "compile-error" and (kernel := KERNEL_ERROR.search(fault.log)):
        return replace(fault, headline=f"Compile error in {kernel[1]}, line {kernel[2]}:")
    place = _stopped_at(events, files, executable) if executable else ""
    if frames := [frame for frame in FRAME.findall(fault.log) if frame[0] in files]:
        place = "The error was raised in {}, line {}.".format(*frames[-1])
    return replace(fault, detail=f"{without_folders(fault.detail)} {place}".strip())


def _stopped_at(events: list[Event], files: Mapping[str, str], executable: Path) -> str:
    """The project's innermost line in a crash, as a debugger would show it."""
    if not (crash := next((event for event in events if event["event"] == "fault"), None)):
        return ""
    frames = [*crash["used"]["frames"], *crash["main"]["frames"]]
    for _, path, line in sites.places(executable, map(int, frames)):
        # A cached object has the paths of the folder in which it was compiled.
        if names := [name for name in files if normpath(path).endswith(f"/{ROOT}/{name}")]:
            return f"It stopped in {names[0]}, line {line}. The cause may be elsewhere."
    return ""


def syntax_error(files: Mapping[str, str]) -> Fault | None:
    for name, text in files.items():
        if name.endswith(".py") and (fault := compile_errors.of_python(text, name)):
            return replace(fault, headline=f"{name}: {fault.headline}", lines={})
    return None


def build_error(ending: Ending, files: Mapping[str, str]) -> Fault:
    fault = compile_errors.explain(ending, "", False)
    found = compile_errors.DIAGNOSTIC.finditer(without_folders(ending.output))
    places = [(match["file"], match[2] or match[3], match["text"]) for match in found]
    errors = [place for place in places if compile_errors.ERROR.match(place[2])]
    if not errors:
        return fault
    # An error inside a library's template is traced to the project's line that used it.
    for path, line, _ in [errors[0], *places]:
        if path.rpartition("/")[2].startswith(f"{DRIVER}."):
            detail = f"{fault.detail}. {KEEP_NAMES}"
            return replace(fault, headline=compile_errors.CANNOT_CALL, detail=detail)
        if names := [name for name in files if f"/{path}".endswith(f"/{name}")]:
            return replace(fault, headline=f"Compile error in {max(names, key=len)}, line {line}:")
    return fault
