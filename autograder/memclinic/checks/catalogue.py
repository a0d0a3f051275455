"""Every exercise, in order: ours, and then those that the course in hand has added."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path

from memclinic import resources
from memclinic.checks import limits, own
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput

NOT_HERE = (
    "An exercise with a number from 50 up is an instructor's own. Its notebook comes with a folder "
    "named {}_..._checks, which must lie beside it."
)


@dataclass(frozen=True)
class _Loaded:
    exercises: dict[str, Exercise]
    checks: Mapping[str, Path]  # by lesson, the folders that the added ones came from
    drafts: set[str]  # the ids in a course's exercises/, released or not


_loaded: _Loaded | None = None


@cache
def ours() -> dict[str, Exercise]:
    found = {}
    for path in sorted(Path(__file__).parent.glob("lesson[0-9][0-9]/checks.py")):
        module = import_module(f"memclinic.checks.{path.parent.name}.checks")
        for value in vars(module).values():
            if isinstance(value, Exercise):
                found[value.id] = replace(value, lesson=module.LESSON, folder=path.parent)
    return found


def load(folder: Path, checks: Mapping[str, Path] | None = None) -> None:
    """Go by the limits in `folder` and its own exercises, in place of any that were loaded before.

    A learner's folder has its `checks` beside the notebooks. A course names them.
    """
    global _loaded
    chosen = own.handed_out(folder) if checks is None else checks
    added = {e.id: e for lesson, path in chosen.items() for e in own.read(path, lesson)}
    authored = own.authored(folder).items()
    drafts = {path.name for name, each in authored for path in own.exercise_folders(each, name)}
    # A learner may not have been given every lesson that the limits name.
    others = None if checks is None else drafts
    _loaded = _Loaded(limits.applied(folder / limits.FILE, ours() | added, others), chosen, drafts)


def exercises() -> dict[str, Exercise]:
    return _loaded.exercises if _loaded else ours()


def is_unreleased(name: str) -> bool:
    return bool(_loaded and name in _loaded.drafts and name not in _loaded.exercises)


def lessons(wanted: list[str] | None = None) -> list[str]:
    """As `resources.lesson_names`, with the added lessons."""
    return resources.lesson_names(wanted, _loaded.checks if _loaded else ())


def notebook_of(lesson: str) -> Path:
    """The lesson as it was handed out."""
    if _loaded and lesson in _loaded.checks:
        return _loaded.checks[lesson] / own.STARTERS
    return resources.NOTEBOOKS / f"{lesson}.ipynb"


def of_lesson(lesson: str) -> list[Exercise]:
    return [exercise for exercise in exercises().values() if exercise.lesson == lesson]


def find(name: str) -> Exercise:
    if name not in exercises():
        close = difflib.get_close_matches(name, exercises(), 1)
        advice = f"Did you mean {close[0]}?" if close else "`memclinic list` shows them all."
        if name[:2] in map(str, own.NUMBERS) and not any(e[:2] == name[:2] for e in exercises()):
            advice = NOT_HERE.format(name[:2])
        raise UnusableInput(f"There is no exercise {name!r}. {advice}")
    return exercises()[name]
