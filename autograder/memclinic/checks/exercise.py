"""What an exercise is, and what its checks are given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from memclinic.checks.bundles import Bundle
from memclinic.checks.kept_engines import Engines
from memclinic.memory.buffers import Buffer
from memclinic.memory.pictures import MemoryMap, Picture
from memclinic.running import editions
from memclinic.running.programs import Run
from memclinic.running.records import default_limits
from memclinic.running.supervision.processes import MB, Limits


class Failure(Exception):
    """Raised by a check. Says what was tried and what was seen, and never the fix."""

    def __init__(
        self, message: str, picture: Picture | None = None, lines: dict[int, str] | None = None
    ) -> None:
        super().__init__(message)
        self.picture = picture
        self.lines = lines or {}  # as in a Fault


@dataclass(frozen=True)
class Seen:
    """The inputs that the driver was given, and what it reported."""

    given: dict[str, Any]
    run: Run
    variant: Mapping[str, Any] = field(default_factory=dict)  # a case's names and constants

    def __getitem__(self, name: str) -> Any:
        return self.run.values[name]

    def buffer(self, name: str) -> Buffer:
        if name in self.run.instead:
            raise Failure(
                f"Expected a tensor or an array as `{name}`, and got {self.run.instead[name]}."
            )
        return self.run.buffers[name]

    def array(self, name: str) -> np.ndarray:
        self.buffer(name)
        return self.run.arrays[name]

    def draw(self, *names: str) -> MemoryMap:
        return MemoryMap({name: self.buffer(name) for name in names})


Check = Callable[[Seen], None]


@dataclass(frozen=True)
class Exercise:
    """Its driver lies beside its checks: ID.cpp, or the function in drivers.py that has its name.

    A driver runs in the child. It calls the answer and reports what happened, and judges nothing.
    """

    id: str
    language: str
    points: int
    inputs: Callable[[np.random.Generator], dict[str, Any]]
    needs: tuple[str, ...] = ()
    checks: list[Check] = field(default_factory=list)
    crash_lead: str = ""  # where to look after a segmentation fault that the guard cannot explain
    project: str = ""  # for a case, its folder in cases/, which holds the drivers and checks
    engines: Engines = field(default_factory=dict)  # further inputs, as saved engines
    module: str = ""  # for a C++ answer that is a pybind11 module, its name; its driver is Python
    withheld: tuple[str, ...] = ()  # helpers of ours that would be a ready answer; see Driver
    seconds: float | None = None  # the limits of an answer, where the usual ones do not suit
    megabytes: float | None = None
    # The catalogue fills these in, from the file that defines the exercise.
    lesson: str = ""  # as its notebook is named, such as 03_from_blob_ownership
    folder: Path = Path()
    bundle: Bundle | None = None  # the files of an instructor's own exercise

    def check(self, function: Check) -> Check:
        """Add a check. The learner reads its docstring as a line of the contract."""
        self.checks.append(function)
        return function

    def limits(self, usual: Limits | None = None) -> Limits:
        usual = usual or default_limits(self.language, self.needs)
        memory = int(self.megabytes * MB) if self.megabytes else usual.memory_bytes
        return replace(usual, seconds=self.seconds or usual.seconds, memory_bytes=memory)

    @property
    def digest(self) -> str:
        """Tells the versions of an instructor's own exercise apart. For ours, `version()` does."""
        return self.bundle.digest if self.bundle else ""

    @property
    def name(self) -> str:
        """The id without its lesson's number."""
        return self.id.partition("-")[2]

    @property
    def driver(self) -> tuple[Path, str]:
        if self.language == "cpp" and not self.module or editions.CPP in self.needs:
            return self.folder / f"{self.id}.cpp", "main"
        return self.folder / "drivers.py", self.name.replace("-", "_")
