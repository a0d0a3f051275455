"""The one path for all risky code: source text -> child process -> what was observed."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from memclinic.running import editions, machine
from memclinic.running.build import builds, cells, extensions, inspection, tensorrt
from memclinic.running.execution import cpp_edition, execute, for_tensorrt
from memclinic.running.readings import GARBLED, MISREADINGS, interpret
from memclinic.running.records import GPU_LIMITS as GPU_LIMITS
from memclinic.running.records import SUFFIXES as SUFFIXES
from memclinic.running.records import Execute as Execute
from memclinic.running.records import Program as Program
from memclinic.running.records import Run as Run
from memclinic.running.records import Sources as Sources
from memclinic.running.records import default_limits as default_limits
from memclinic.running.reports import compile_errors, sanitizer
from memclinic.running.reports.faults import Fault, withheld
from memclinic.running.supervision.processes import Limits, run_command
from memclinic.running.whole_projects import run_project

NO_BUILDER = "TensorRT's builder did not start in time, as happens on a busy GPU. Try again later."


TIMEOUTS = ("deadlock", "endless-loop")


def run(program: Program, announce: builds.Announce = builds.on_stderr) -> Run:
    try:
        return _run(program, announce)
    except inspection.Tampered as found:
        return Run(tampered=str(found))
    except inspection.Refused as found:
        return Run(withheld(found.what, found.line))


def _run(program: Program, announce: builds.Announce) -> Run:
    to_build, to_run = needs_of(program)
    if machine.lacking(to_build):
        return Run(not_run=machine.lacking(to_run + to_build))
    with tempfile.TemporaryDirectory(prefix="memclinic-", ignore_cleanup_errors=True) as scratch:
        folder, executable = Path(scratch), None
        if program.project:
            return run_project(program, program.project, folder, announce)
        if program.is_native:
            executable = folder / "program"
            if fault := _build(program, executable, announce):
                return Run(fault)
        for name, files in program.extensions.items():
            if program.driver:
                inspection.refuse_includes(files)
            if failure := extensions.build(name, files, folder / "modules", announce):
                shown = f"{name}.cpp" if program.driver else program.filename  # see as_module
                return Run(compile_errors.among(failure, files, shown))
            if program.driver:
                inspection.inspect((folder / "modules").rglob("*.o"), files)
        if missing := machine.lacking(to_run):
            return _only_compiled(program, missing)
        limits = program.limits or default_limits(program.language, program.needs)
        ending, sent = execute(program, folder, executable, limits)
        try:
            result = interpret(program, ending, sent, executable, limits)
        except MISREADINGS:
            return Run(Fault("garbled", GARBLED, log=ending.output))
        if editions.CPP in program.needs:
            if result.outcome in TIMEOUTS and result.values.get("awaiting a builder"):
                return Run(not_run=NO_BUILDER)
            if not program.driver:  # under the sanitizer, it would have to start a builder again
                return result
        if (
            executable
            and result.fault
            and program.language == "cuda"
            and result.outcome == "cuda-error"
        ):
            return replace(result, fault=sanitized(program, result.fault, executable, limits))
        return result


def one_file_modules(sources: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """`Program.extensions` for pybind11 modules that are each one text, given by their names."""
    return {name: {f"{name}.cpp": source} for name, source in sources.items()}


def as_module(answer: Program, name: str) -> Program:
    """An answer in C++ as the pybind11 module `name`, which its Python driver gets as the answer."""
    modules = one_file_modules({name: answer.source})
    return replace(answer, language="python", source=f"from {name} import *", extensions=modules)


def _only_compiled(program: Program, missing: str) -> Run:
    """What cannot run here can still fail to compile."""
    if program.is_native:
        return Run(not_run=missing)
    alone = replace(program, driver=None, needs=(), inputs={})
    if program.language == "cuda":
        compiled = run(alone)
        return compiled if compiled.fault else Run(not_run=f"It compiles. {missing}")
    if fault := compile_errors.of_python(program.source, program.filename):
        return Run(fault)
    # Loading an answer compiles the kernels that it makes. Any other error may be the GPU's absence.
    if program.driver and "Kernel" in program.source and not machine.lacking(["nvrtc"]):
        loaded = run(alone)
        if loaded.outcome == "compile-error":
            return Run(loaded.fault)
    return Run(not_run=missing)


def sanitized(program: Program, fault: Fault, executable: Path, limits: Limits) -> Fault:
    """Run a CUDA program again under compute-sanitizer, if there is one, to find the kernel's line."""
    if not (command := sanitizer.command()):
        return fault
    env = {**os.environ, **for_tensorrt(program), "CLINIC_GUARD": "0"}
    ending = run_command(
        [*command, executable, *program.arguments], program.cwd or executable.parent, env, limits
    )
    return sanitizer.enrich(fault, ending.output, program.filename)


def needs_of(program: Program) -> tuple[list[str], list[str]]:
    """What it takes to build the program, and to run it."""
    if program.project:
        to_build = [need for need in program.needs if need in ("compiler", "opencv", "pybind11")]
        return to_build, list(program.needs)
    if program.extensions or "pybind11" in program.needs:
        return ["compiler", "pybind11"], list(program.needs)
    if not program.is_native:
        return ["nvrtc"] if program.language == "cuda" else [], list(program.needs)
    if editions.CPP in program.needs:
        return ["compiler", editions.CPP, "nvcc"], ["gpu", *program.needs]
    text = program.source + (program.driver.whole_text if program.driver else "")
    to_build = ["compiler", "opencv"] if builds.uses_opencv(text) else ["compiler"]
    if program.language == "cuda":
        return [*to_build, "nvcc"], ["gpu", *program.needs]
    if "cuda_runtime" in text or "/cuda/" in text:
        to_build.append("cuda-headers")
    return to_build, list(program.needs)


def _build(program: Program, executable: Path, announce: builds.Announce) -> Fault | None:
    source = executable.with_name(program.filename)
    source.write_text(program.source, errors="replace")
    if program.driver:
        inspection.refuse_includes({source.name: program.source})
    if editions.CPP in program.needs:
        failure = tensorrt.build(source, program.driver, executable, cpp_edition(program), announce)
        if failure is None:
            return None
        return compile_errors.explain(failure, program.filename, bool(program.driver))
    # Without a CUDA build of libtorch, a GPU answer can be compiled for its errors but not linked.
    link = "gpu" not in program.needs or not machine.lacking(["gpu"])
    failure = cells.build(source, program.driver, executable, link, announce)
    if failure is None:
        return None
    fault = compile_errors.explain(failure, program.filename, bool(program.driver))
    # An unclosed brace swallows the driver, which then gets the blame. Alone, the answer shows it.
    if fault.headline == compile_errors.CANNOT_CALL:
        alone = cells.build(source, None, executable, False, announce)
        if alone and (own := compile_errors.explain(alone, program.filename, False)).lines:
            return own
    return fault
