"""Starts a program that has been built, in the environment that every run gets."""

import os
import secrets
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from memclinic.running import channel, concealed, editions, machine
from memclinic.running.build import builds, tensorrt
from memclinic.running.build import cache as store
from memclinic.running.editions import Edition
from memclinic.running.records import Program
from memclinic.running.supervision.processes import Ending, Limits, fork_server, run_command

# For source that is not Python, the function by which a Python child makes it into an answer.
LOADERS = {"cuda": "memclinic.cuda.kernel_answers:load"}


def cpp_edition(program: Program) -> Edition:
    """With no GPU none can be proved, but any will show a program's compile errors."""
    return program.edition or editions.for_cpp()[0]


def for_tensorrt(program: Program) -> dict[str, str]:
    return tensorrt.environment(cpp_edition(program)) if editions.CPP in program.needs else {}


def execute(
    program: Program,
    folder: Path,
    executable: Path | None,
    limits: Limits,
    imports: Iterable[Path] = (),
) -> tuple[Ending, list[channel.Event]]:
    key = 1 + secrets.randbits(31) if program.driver else 0
    with open(folder / "events", "w+b") as events:
        ending = _start(program, folder, executable, limits, imports, key)
        return ending, channel.read_events(events.read(), key)


def _start(
    program: Program,
    folder: Path,
    executable: Path | None,
    limits: Limits,
    imports: Iterable[Path],
    key: int,
) -> Ending:
    channel.write_inputs(folder / "inputs", program.inputs)
    (folder / "work").mkdir()
    env = {
        **os.environ,
        "CLINIC_CHANNEL": str(folder / "events"),
        channel.KEY: str(key),
        "CLINIC_INPUTS": str(folder / "inputs"),
        "CLINIC_GUARD": str(int(program.guarded)),
        "MPLBACKEND": "agg",
        "OPENCV_ENABLE_MEMALIGN": "1",  # else OpenCV pads each block itself, out of the guard's sight
        # After a crash, multiprocessing warns of leftovers, which hides the report of the crash.
        "PYTHONWARNINGS": "ignore:::multiprocessing.resource_tracker",
        "TMPDIR": str(folder / "work"),
    }
    # With one thread, a lesson's bug does the same thing on every machine.
    env |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    if program.edition and program.edition.module:
        env["MEMCLINIC_TENSORRT"] = program.edition.module
    env |= for_tensorrt(program)
    cwd = program.cwd or folder / "work"
    if executable:
        return run_command([executable, *program.arguments], cwd, env, limits)
    task = {
        "filename": program.filename,
        "source": program.source,
        "driver": program.driver and asdict(program.driver),
        "arguments": program.arguments,
        "loader": LOADERS.get(program.language),
        "imports": list(map(str, [folder / "modules"] if program.extensions else imports)),
        # With the checks of an instructor's own exercises.
        "concealed": list(map(str, [*concealed.folders(), store.root() / "own"])),
        "prelude": dict(program.prelude),
        "optimizes": _imports_dynamo(program),
    }
    guard = None if machine.lacking(["compiler"]) else builds.guard_library()
    server = fork_server(program.edition.python if program.edition else "")
    return server.run(task, guard, cwd, env, limits)


def _imports_dynamo(program: Program) -> bool:
    """An optimizer does, and so does arithmetic on the meta device. Under the guard that takes seconds."""
    driver = program.driver.whole_text if program.driver else ""
    texts = program.project.files.values() if program.project else [program.source]
    return any("optim" in text for text in texts) or '"meta"' in driver
