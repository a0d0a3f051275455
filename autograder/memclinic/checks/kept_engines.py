"""The engines that checks give to answers. A build takes many seconds, so each is made once and kept.

A program of ours builds the engine and sends its bytes back, as it would any result. They are stored
here, outside any sandbox, and each answer is sent a copy among its inputs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from memclinic.running import machine
from memclinic.running.build import cache as store
from memclinic.running.editions import Edition
from memclinic.running.programs import Execute, Program, Run
from memclinic.running.records import BUILDER_LIMITS

BUILD = """
import numpy as np
from memclinic.cuda.engines import build, load, onnx_model, parse
from memclinic.running.child import probe

plan = build(*parse(onnx_model({0.graph!r})), least={0.least}, most={0.most})
assert load(plan).create_execution_context()
probe.record("plan", np.frombuffer(plan, np.uint8))
"""
UNBUILT = "TensorRT could not build the engine that this check uses, so your work was not judged."
UNLOADABLE = (
    "TensorRT could not load the engine that this check uses, so your work was not judged. "
    "The GPU may be full. Run the check again, and the engine will be built anew."
)


@dataclass(frozen=True)
class Engine:
    graph: str  # in ONNX's text syntax
    least: tuple[int, ...] = ()  # the profile of every input that has a dynamic size
    most: tuple[int, ...] = ()


class _Unbuilt(Exception):
    pass


def run(program: Program, engines: Mapping[str, Engine], execute: Execute) -> Run:
    """Run a program whose edition is chosen, with each engine's bytes as the input of that name."""
    assert program.edition
    try:
        files = {name: _kept(engine, program.edition, execute) for name, engine in engines.items()}
    except _Unbuilt as error:
        return Run(not_run=f"{UNBUILT} {error}")
    plans = {name: np.frombuffer(plan, np.uint8) for name, (_, plan) in files.items()}
    result = execute(replace(program, inputs={**program.inputs, **plans}))
    if not files or not result.values.get("unloadable"):
        return result
    for file, _ in files.values():
        file.unlink(missing_ok=True)
    return Run(not_run=UNLOADABLE)


def key(edition: Edition, *parts: object) -> str:
    """It changes when the edition is upgraded, or the GPU or its driver is another."""
    installed = Path(edition.file).stat().st_mtime_ns
    return store.digest(edition, installed, machine.hardware(), machine.driver_version(), *parts)


def _kept(engine: Engine, edition: Edition, execute: Execute) -> tuple[Path, bytes]:
    program = Program("python", BUILD.format(engine), needs=("engine",), guarded=False)

    def build(target: Path) -> None:
        built = execute(replace(program, edition=edition, limits=BUILDER_LIMITS))
        if built.outcome != "finished":
            raise _Unbuilt(built.fault.message if built.fault else built.not_run)
        target.write_bytes(built.arrays["plan"].tobytes())

    file = store.ensure(store.root() / "engines" / key(edition, program.source), build)
    return file, file.read_bytes()
