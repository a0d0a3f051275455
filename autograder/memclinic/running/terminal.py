"""Runs a cell's shell commands as a terminal would, but under a warden. No guard is loaded."""

import os
import re
import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from memclinic.running import machine, toolchain
from memclinic.running.programs import GPU_LIMITS, Program, Run
from memclinic.running.reports import diagnosis
from memclinic.running.reports.faults import Fault
from memclinic.running.supervision.processes import run_command

LANGUAGE = "sh"
LIMITS = replace(GPU_LIMITS, seconds=180, stdin=os.devnull)  # a build, and a slow tool after it
LIBRARY_FOLDER = re.compile(r"(?<![\w.:/+@-])/(?:[\w.+@-]+/)+(?=[\w.+-]+\.so\b)")
FOR_A_COMPILER = {
    "opencv",
    "pybind11",
    "cuda-headers",
    "nvcc",
    "tensorrt-cpp",
}  # useless without one


def needs_of(program: Program) -> list[str]:
    return [*program.needs, *(["compiler"] if FOR_A_COMPILER & set(program.needs) else [])]


def run(program: Program) -> Run:
    """The outcome is that of the last command."""
    if missing := machine.lacking(needs_of(program)):
        return Run(not_run=missing)
    limits, folder = program.limits or LIMITS, program.cwd or Path.cwd()
    # With `exit` last, bash outlives a command that crashes, and prints its usual message.
    argv = ["bash", "-c", f"{program.source}\nexit", "bash"]
    with tempfile.TemporaryDirectory(prefix="memclinic-") as scratch:
        ending = run_command(argv, folder, _environment(Path(scratch)), limits)
    output = _shortened(ending.output, folder)
    fault = None
    if ending.stopped:
        fault = Fault(ending.stopped, *diagnosis.broken_limit(ending.stopped, limits, ""))
    elif ending.status:
        fault = Fault("exit", f"The last command ended with exit status {ending.status}.")
    return Run(fault, output=[output] if output else [])


def _environment(scratch: Path) -> dict[str, str]:
    """`python`, `memclinic` and the compiler are the kernel's, even if its environment is not active."""
    launcher = scratch / "memclinic"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m memclinic "$@"\n')
    launcher.chmod(0o755)
    path = [scratch, Path(sys.executable).parent, os.environ.get("PATH", os.defpath)]
    if sanitizer := toolchain.cuda_tool("compute-sanitizer"):
        path.append(Path(sanitizer).parent)
    # Jupyter's kernel asks programs for colours, which a card would show as escape codes.
    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    return plain | {"PATH": os.pathsep.join(map(str, path)), "TERM": "dumb"}


def _shortened(output: str, folder: Path) -> str:
    """Stacks fit on the page without the folders of the project and of its libraries."""
    return LIBRARY_FOLDER.sub("", output.replace(f"{folder.resolve()}/", ""))
