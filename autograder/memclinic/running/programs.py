"""The one path for all risky code: source text -> child process -> what was observed."""

import os
import re
import tempfile
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from memclinic.memory.buffers import Buffer
from memclinic.memory.pictures import Gallery, MemoryMap, Picture, is_image
from memclinic.running import channel, editions, machine
from memclinic.running.build import builds, cells, extensions, tensorrt
from memclinic.running.editions import Edition
from memclinic.running.reports import compile_errors, diagnosis, sanitizer, scenarios, sites
from memclinic.running.reports.faults import Fault
from memclinic.running.supervision.processes import MB, Ending, Limits, fork_server, run_command

SUFFIXES = {"python": ".py", "cpp": ".cpp", "cuda": ".cu"}
GPU_LIMITS = Limits(seconds=60, memory_bytes=6000 * MB)  # starting CUDA takes time and memory
BUILDER_LIMITS = replace(GPU_LIMITS, seconds=300)  # on a busy GPU, one takes minutes to start
NO_BUILDER = "TensorRT's builder did not start in time, as happens on a busy GPU. Try again later."
MOST_PICTURES = 12
PROCESSES_AT_ONCE = 2  # of a project's scenarios
MISREADINGS = (KeyError, ValueError, TypeError, AttributeError, IndexError, OverflowError)
TIMEOUTS = ("deadlock", "endless-loop")
GARBLED = "The run's report is garbled, so its memory was probably corrupted."
PLAYER = Path(__file__).parent / "child" / "player.py"
# For source that is not Python, the function by which a Python child makes it into an answer.
LOADERS = {"cuda": "memclinic.cuda.kernel_answers:load"}


@dataclass(frozen=True)
class Sources:
    """A whole project, and the scenarios in which it is used. It is built once for them all.

    `builder` names a module with two functions. `prepare()` makes the products that builds share.
    `build(root, scenarios, out, announce)` returns only a failure. It leaves out/program for
    scenarios in C++, and any extension modules in `out` for those in Python.
    """

    files: Mapping[str, str]  # texts, by their paths in the project
    scenarios: str  # the text of their driver
    processes: tuple[tuple[str, ...], ...]  # the scenarios that each process plays, in turn
    builder: str = ""


@dataclass(frozen=True)
class Program:
    """Line n of `source` is line n to its author, so a cell's magic is left as an empty line."""

    language: str
    source: str
    path: Path | None = None  # the user's own file, whose name reports then use
    driver: tuple[Path, str] | None = None  # a check's file, and for Python the function in it
    inputs: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    guarded: bool = True
    arguments: tuple[str, ...] = ()
    edition: Edition | None = None  # of TensorRT; see checks/canaries/
    cwd: Path | None = None  # by default, an empty folder
    limits: Limits | None = None
    prelude: Mapping[str, str] = field(default_factory=dict)  # Python to run first, by name
    # pybind11 modules that a Python program can import: the C++ files of each, by its name.
    extensions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    project: Sources | None = None  # in place of `source`; its inputs are named SCENARIO/NAME

    @property
    def is_native(self) -> bool:
        """Whether it is built into an executable. Bare kernels are compiled inside a Python child."""
        whole_program = not self.driver and re.search(r"\bint\s+main\s*\(", self.source)
        in_engine = editions.CPP in self.needs
        return (
            self.language == "cpp" or self.language == "cuda" and bool(whole_program or in_engine)
        )

    @property
    def filename(self) -> str:
        return self.path.name if self.path else f"cell{SUFFIXES[self.language]}"


@dataclass(frozen=True)
class Run:
    fault: Fault | None = None
    not_run: str | None = None  # what the machine lacks
    output: list[str | Picture] = field(default_factory=list)
    buffers: dict[str, Buffer] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    instead: dict[str, str] = field(default_factory=dict)  # types that came in place of a buffer
    guard_proved: bool = False
    caveat: str = ""
    scenarios: dict[str, "Run"] = field(default_factory=dict)  # those of a project that began

    @property
    def outcome(self) -> str:
        return "not_run" if self.not_run else self.fault.kind if self.fault else "finished"

    @property
    def printed(self) -> str:
        return "".join(part for part in self.output if isinstance(part, str))


Execute = Callable[[Program], Run]


def run(program: Program, announce: builds.Announce = builds.on_stderr) -> Run:
    to_build, to_run = needs_of(program)
    if machine.lacking(to_build):
        return Run(not_run=machine.lacking(to_run + to_build))
    with tempfile.TemporaryDirectory(prefix="memclinic-", ignore_cleanup_errors=True) as scratch:
        folder, executable = Path(scratch), None
        if program.project:
            return _run_project(program, program.project, folder, announce)
        if program.is_native:
            executable = folder / "program"
            if fault := _build(program, executable, announce):
                return Run(fault)
        for name, files in program.extensions.items():
            if failure := extensions.build(name, files, folder / "modules", announce):
                shown = f"{name}.cpp" if program.driver else program.filename  # see as_module
                return Run(compile_errors.among(failure, files, shown))
        if missing := machine.lacking(to_run):
            return _only_compiled(program, missing)
        limits = program.limits or default_limits(program.language, program.needs)
        with open(folder / "events", "w+b") as events:
            ending = _execute(program, folder, executable, limits)
            sent = channel.read_events(events.read())
        try:
            result = _interpret(program, ending, sent, executable, limits)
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


def _run_project(
    program: Program, project: Sources, folder: Path, announce: builds.Announce
) -> Run:
    root, out = folder / scenarios.ROOT, folder / "built"
    driver = folder / f"{scenarios.DRIVER}{SUFFIXES[program.language]}"
    out.mkdir()
    driver.write_text(project.scenarios, encoding="utf-8")
    for name, text in project.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8", errors="replace")
    if fault := scenarios.syntax_error(project.files):
        return Run(fault)
    if project.builder:
        with ThreadPoolExecutor(1) as meanwhile:
            if not program.is_native and not program.edition:  # importing torch takes seconds too
                meanwhile.submit(fork_server().start, builds.guard_library())
            if failure := import_module(project.builder).build(root, driver, out, announce):
                return Run(scenarios.build_error(failure, project.files))
    executable = out / "program" if program.is_native else None
    limits = program.limits or default_limits(program.language, program.needs)

    def play(names: tuple[str, ...]) -> dict[str, Run]:
        own = Path(tempfile.mkdtemp(dir=folder))
        played = replace(program, driver=(PLAYER, "play"), arguments=names)
        with open(own / "events", "w+b") as events:
            ending = _execute(played, own, executable, limits, [folder, out, root])
            sent = channel.read_events(events.read())
        try:
            return _by_scenario(played, project, ending, sent, executable, limits)
        except MISREADINGS:
            return dict.fromkeys(names or [""], Run(Fault("garbled", GARBLED, log=ending.output)))

    if missing := machine.lacking(program.needs):
        # Importing a project compiles its kernels. Any other error may be the GPU's absence.
        has_kernels = not executable and any(name.endswith(".cu") for name in project.files)
        loaded = play(())[""] if has_kernels and not machine.lacking(["nvrtc"]) else Run()
        return Run(loaded.fault) if loaded.outcome == "compile-error" else Run(not_run=missing)
    pool = ThreadPoolExecutor(PROCESSES_AT_ONCE)
    try:
        return Run(scenarios=dict(ChainMap(*pool.map(play, project.processes))))
    finally:
        pool.shutdown(cancel_futures=True)


def _by_scenario(
    program: Program,
    project: Sources,
    ending: Ending,
    events: list[channel.Event],
    executable: Path | None,
    limits: Limits,
) -> dict[str, Run]:
    """The way that the process ended belongs to the last scenario that began."""
    whole, runs = _interpret(program, ending, events, None, limits), {}
    parts = scenarios.split(events, program.arguments or [""])
    for name, own in parts.items():
        seen = _interpret(program, ending, own, None, limits, diagnose=False)
        runs[name] = replace(seen, output=[], guard_proved=whole.guard_proved, caveat=whole.caveat)
    fault = whole.fault and scenarios.as_symptom(whole.fault, own, project.files, executable)
    return runs | {name: replace(runs[name], fault=fault, output=whole.output)}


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
    env = {**os.environ, **_for_tensorrt(program), "CLINIC_GUARD": "0"}
    ending = run_command(
        [*command, executable, *program.arguments], program.cwd or executable.parent, env, limits
    )
    return sanitizer.enrich(fault, ending.output, program.filename)


def default_limits(language: str, needs: Iterable[str]) -> Limits:
    if editions.CPP in needs:
        return BUILDER_LIMITS
    return GPU_LIMITS if language == "cuda" or editions.CANDIDATES.keys() & needs else Limits()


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
    text = program.source + (program.driver[0].read_text() if program.driver else "")
    to_build = ["compiler", "opencv"] if builds.uses_opencv(text) else ["compiler"]
    if program.language == "cuda":
        return [*to_build, "nvcc"], ["gpu", *program.needs]
    if "cuda_runtime" in text or "/cuda/" in text:
        to_build.append("cuda-headers")
    return to_build, list(program.needs)


def cpp_edition(program: Program) -> Edition:
    """With no GPU none can be proved, but any will show a program's compile errors."""
    return program.edition or editions.for_cpp()[0]


def _for_tensorrt(program: Program) -> dict[str, str]:
    return tensorrt.environment(cpp_edition(program)) if editions.CPP in program.needs else {}


def _build(program: Program, executable: Path, announce: builds.Announce) -> Fault | None:
    source = executable.with_name(program.filename)
    source.write_text(program.source, errors="replace")
    if editions.CPP in program.needs:
        driver = program.driver[0] if program.driver else None
        failure = tensorrt.build(source, driver, executable, cpp_edition(program), announce)
        return compile_errors.explain(failure, program.filename, bool(driver)) if failure else None
    # Without a CUDA build of libtorch, a GPU answer can be compiled for its errors but not linked.
    link = "gpu" not in program.needs or not machine.lacking(["gpu"])
    failure = cells.build(
        source, program.driver[0] if program.driver else None, executable, link, announce
    )
    if failure is None:
        return None
    fault = compile_errors.explain(failure, program.filename, bool(program.driver))
    # An unclosed brace swallows the driver, which then gets the blame. Alone, the answer shows it.
    if fault.headline == compile_errors.CANNOT_CALL:
        alone = cells.build(source, None, executable, False, announce)
        if alone and (own := compile_errors.explain(alone, program.filename, False)).lines:
            return own
    return fault


def _execute(
    program: Program,
    folder: Path,
    executable: Path | None,
    limits: Limits,
    imports: Iterable[Path] = (),
) -> Ending:
    channel.write_inputs(folder / "inputs", program.inputs)
    (folder / "work").mkdir()
    env = {
        **os.environ,
        "CLINIC_CHANNEL": str(folder / "events"),
        "CLINIC_INPUTS": str(folder / "inputs"),
        "CLINIC_GUARD": str(int(program.guarded)),
        "MPLBACKEND": "agg",
        "OPENCV_ENABLE_MEMALIGN": "1",  # else OpenCV pads each block itself, out of the guard's sight
        "TMPDIR": str(folder / "work"),
    }
    # With one thread, a lesson's bug does the same thing on every machine.
    env |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    if program.edition and program.edition.module:
        env["MEMCLINIC_TENSORRT"] = program.edition.module
    env |= _for_tensorrt(program)
    cwd = program.cwd or folder / "work"
    if executable:
        return run_command([executable, *program.arguments], cwd, env, limits)
    task = {
        "filename": program.filename,
        "source": program.source,
        "driver": program.driver and [str(program.driver[0]), program.driver[1]],
        "arguments": program.arguments,
        "loader": LOADERS.get(program.language),
        "imports": list(map(str, [folder / "modules"] if program.extensions else imports)),
        "prelude": dict(program.prelude),
        "optimizes": _imports_dynamo(program),
    }
    guard = None if machine.lacking(["compiler"]) else builds.guard_library()
    server = fork_server(program.edition.python if program.edition else "")
    return server.run(task, guard, cwd, env, limits)


def _imports_dynamo(program: Program) -> bool:
    """An optimizer does, and so does arithmetic on the meta device. Under the guard that takes seconds."""
    driver = program.driver[0].read_text() if program.driver else ""
    texts = program.project.files.values() if program.project else [program.source]
    return any("optim" in text for text in texts) or '"meta"' in driver


def _interpret(
    program: Program,
    ending: Ending,
    events: list[channel.Event],
    executable: Path | None,
    limits: Limits,
    diagnose: bool = True,
) -> Run:
    where = sites.resolve(events, executable, program.filename)

    def named(kind: str) -> dict[str, channel.Event]:
        return {str(event["name"]): event for event in events if event["event"] == kind}

    located = named("buffer")
    buffers = {name: where.buffer(e["buffer"]) for name, e in located.items() if e["buffer"]}
    goal = "complete" if program.driver else "finished"
    return Run(
        fault=diagnosis.diagnose(ending, events, where, limits, buffers, goal)
        if diagnose
        else None,
        output=_interleave(ending.output, pictures_in(events, where)),
        buffers=buffers,
        arrays={name: channel.array_of(event) for name, event in named("elements").items()},
        values={name: event["value"] for name, event in named("value").items()}
        | {name: where.all_lines(event["site"]) for name, event in named("lines").items()},
        instead={
            name: str(e.get("instead", "an undefined tensor"))
            for name, e in located.items()
            if not e["buffer"]
        },
        guard_proved=any(event["event"] == "canary" for event in events),
        caveat=_caveat(program, events),
    )


def _caveat(program: Program, events: list[channel.Event]) -> str:
    if program.guarded and (missing := machine.lacking(["compiler"])):
        return f"Memory was not guarded. {missing}"
    missed = sum(int(event["missed"]) for event in events if event["event"] == "finished")
    return f"{missed:,} blocks were not guarded, as too many were in use." if missed else ""


def pictures_in(events: list[channel.Event], where: sites.Sites) -> list[Picture]:
    pictures: list[Picture] = []
    images: dict[str, np.ndarray] = {}
    for event in events:
        if event["event"] == "draw":
            buffers = {name: where.buffer(b) for name, b in event["buffers"].items() if b}
            pictures.append(MemoryMap(buffers, elements=bool(event["elements"])))
        elif event["event"] == "image" and is_image(image := channel.array_of(event)):
            images[str(event["name"])] = image
        elif event["event"] == "show" and images:
            pictures.append(Gallery(images))
            images = {}
    return pictures[:MOST_PICTURES]


def _interleave(printed: str, pictures: list[Picture]) -> list[str | Picture]:
    texts = printed.split(channel.PLACE_MARK, len(pictures))
    parts: list[str | Picture] = []
    for text, picture in zip_longest(texts, pictures):
        parts += filter(None, (text and text.replace(channel.PLACE_MARK, ""), picture))
    return parts
