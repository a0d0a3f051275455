"""The engines that checks give to answers. A build takes many seconds, so each is made once and kept.

A program of ours builds the engine and sends its bytes back, as it would any result. They are stored
here, outside any sandbox, and each answer is sent a copy among its inputs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from memclinic.running import editions, machine
from memclinic.running.build import cache as store
from memclinic.running.build import tensorrt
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
BUILD_WITH_PLUGIN = """// Wrapper {wrapper}
#include <trials/trial.h>
int main() {{
  trial::record("plan", trial::standInPlan("{plugin}", "{field}", {value}, nvinfer1::Dims4{largest}));
}}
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

    def builder(self, given: Mapping[str, Any]) -> Program:
        return Program("python", BUILD.format(self), needs=("engine",), guarded=False)


@dataclass(frozen=True)
class PluginEngine:
    """An engine of one C++ plugin that saves one float field. Its sizes and value follow the inputs."""

    plugin: str
    field: str
    value: tuple[str, int]  # the input that holds it, and its place there
    images: tuple[str, ...]  # the inputs that the engine must have room for

    def builder(self, given: Mapping[str, Any]) -> Program:
        source = BUILD_WITH_PLUGIN.format(
            wrapper=tensorrt.sources_digest(),  # which decides how a field is saved
            plugin=self.plugin,
            field=self.field,
            value=float(given[self.value[0]][self.value[1]]).hex(),
            largest=tuple(np.max([given[name].shape for name in self.images], 0).tolist()),
        )
        return Program("cpp", source, needs=("gpu", editions.CPP))


Engines = Mapping[str, Engine | PluginEngine]


class _Unbuilt(Exception):
    pass


def run(program: Program, engines: Engines, execute: Execute) -> Run:
    """Run a program whose edition is chosen, with each engine's bytes as the input of that name."""
    assert program.edition
    try:
        files = {
            name: _kept(engine.builder(program.inputs), program.edition, execute)
            for name, engine in engines.items()
        }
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


def _kept(program: Program, edition: Edition, execute: Execute) -> tuple[Path, bytes]:
    def build(target: Path) -> None:
        built = execute(replace(program, edition=edition, limits=BUILDER_LIMITS))
        if built.outcome != "finished":
            raise _Unbuilt(built.fault.message if built.fault else built.not_run)
        target.write_bytes(built.arrays["plan"].tobytes())

    file = store.ensure(store.root() / "engines" / key(edition, program.source), build)
    return file, file.read_bytes()
