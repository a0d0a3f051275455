"""What is sent to be run, and what comes back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from memclinic.memory.buffers import Buffer
from memclinic.memory.pictures import Picture
from memclinic.running import editions
from memclinic.running.drivers import Driver
from memclinic.running.editions import Edition
from memclinic.running.folders import File
from memclinic.running.reports.faults import Fault
from memclinic.running.supervision.processes import MB, Limits

SUFFIXES = {"python": ".py", "cpp": ".cpp", "cuda": ".cu"}
GPU_LIMITS = Limits(seconds=60, memory_bytes=6000 * MB)  # starting CUDA takes time and memory
BUILDER_LIMITS = replace(GPU_LIMITS, seconds=300)  # on a busy GPU, one takes minutes to start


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
    driver: Driver | None = None  # a check's, which makes `source` an answer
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
    # In a sandbox, in place of `cwd`: what its working folder holds. Only then do files come back.
    files: Mapping[str, File] | None = None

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
    files: dict[str, File] = field(default_factory=dict)  # made or changed; see Program.files
    removed: tuple[str, ...] = ()
    tampered: str = ""  # how the answer interfered with the reporting, as a sentence

    @property
    def outcome(self) -> str:
        if self.tampered:
            return "tampered"
        return "not_run" if self.not_run else self.fault.kind if self.fault else "finished"

    @property
    def printed(self) -> str:
        return "".join(part for part in self.output if isinstance(part, str))


Execute = Callable[[Program], Run]


def default_limits(language: str, needs: Iterable[str]) -> Limits:
    if editions.CPP in needs:
        return BUILDER_LIMITS
    return GPU_LIMITS if language == "cuda" or editions.CANDIDATES.keys() & needs else Limits()
