"""The projects that cases are drawn from, each with its scenarios and its bugs.

docs/cases.md describes a project's folder.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from memclinic.checks.exercise import Check, Exercise
from memclinic.errors import UnusableInput
from memclinic.running.programs import SUFFIXES
from memclinic.running.supervision.processes import Limits

FOLDER = Path(__file__).parent
LESSON = "18_cases"
EVERYDAY = "everyday"  # the scenario that passes whichever bugs are in place
POINTS_A_BUG = 2
BUGS_IN_A_LESSON = 3

Files = dict[str, str]  # texts, by their paths in the project
Variant = Mapping[str, Any]  # the drawn value of each name and constant
Inputs = Callable[[np.random.Generator, Variant], dict[str, Any]]


@dataclass(frozen=True)
class Constant:
    text: str  # as it stands in the files, with {} for the value
    written: Any
    choices: Sequence[Any]

    def spelled(self, value: Any) -> str:
        return self.text.replace("{}", str(value))


@dataclass(frozen=True)
class Scenario:
    """One use of a project. The function of its name in `scenarios.*` plays it, in the child."""

    name: str
    inputs: Inputs
    checks: list[Check] = field(default_factory=list)

    def check(self, function: Check) -> Check:
        self.checks.append(function)
        return function


@dataclass(frozen=True)
class Edit:
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Bug:
    id: str
    scenario: str
    fails: str  # kinds of fault or names of checks, joined by |
    crashes: bool
    title: str
    report: str
    hints: list[str]
    account: str
    edits: list[Edit]
    bank: int = 1  # the first bank that holds it


@dataclass(frozen=True)
class Project:
    language: str  # of its scenarios
    needs: tuple[str, ...] = ()
    builder: str = ""  # see running.programs.Sources
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    constants: Mapping[str, Constant] = field(default_factory=dict)
    limits: Limits | None = None  # for each process
    imports: tuple[str, ...] = ()  # slow ones that its checks need, done while the project runs
    bank: int = 1  # the first bank that holds it
    scenarios: dict[str, Scenario] = field(default_factory=dict)
    name: str = ""  # filled in from its folder

    def scenario(self, name: str, inputs: Inputs) -> Scenario:
        self.scenarios[name] = Scenario(name, inputs)
        return self.scenarios[name]

    @property
    def as_written(self) -> Variant:
        """The variant that leaves the files as they are."""
        constants = {key: constant.written for key, constant in self.constants.items()}
        return {name: name for name in self.names} | constants

    @property
    def exercise(self) -> Exercise:
        return Exercise(
            f"{LESSON[:2]}-{self.name}",
            self.language,
            POINTS_A_BUG * BUGS_IN_A_LESSON,
            lambda rng: {},
            self.needs,
            project=self.name,
            lesson=LESSON,
        )

    @cached_property
    def files(self) -> Files:
        root = FOLDER / self.name / "files"
        paths = sorted(path.relative_to(root) for path in root.rglob("*") if path.is_file())
        return {
            path.as_posix(): (root / path).read_text(encoding="utf-8")
            for path in paths
            if not any(part == "__pycache__" or part.startswith(".") for part in path.parts)
        }

    @cached_property
    def driver(self) -> str:
        path = FOLDER / self.name / f"scenarios{SUFFIXES[self.language]}"
        return path.read_text(encoding="utf-8")

    @cached_property
    def bugs(self) -> dict[str, Bug]:
        return {path.stem: _bug(path) for path in sorted(FOLDER.glob(f"{self.name}/bugs/*.toml"))}


def _bug(path: Path) -> Bug:
    fields = tomllib.loads(path.read_text(encoding="utf-8"))
    edits = [Edit(**edit) for edit in fields.pop("edit")]
    return Bug(path.stem, edits=edits, **fields)


def project_names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/checks.py"))


@cache
def project(name: str) -> Project:
    if name not in project_names():
        known = ", ".join(project_names())
        raise UnusableInput(f"There is no project {name!r}. The projects: {known}.")
    return replace(import_module(f"{__package__}.{name}.checks").PROJECT, name=name)


def edited(files: Files, edits: Sequence[Edit]) -> Files:
    files = dict(files)
    for edit in edits:
        if (count := files.get(edit.file, "").count(edit.old)) != 1:
            raise ValueError(f"{edit.file} has this text {count} times, and not once: {edit.old!r}")
        files[edit.file] = files[edit.file].replace(edit.old, edit.new)
    return files
