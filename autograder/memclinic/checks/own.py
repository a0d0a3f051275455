"""Loads an instructor's own exercises. Their checks are code, and run with the rights of whoever loads them."""

import re
import sys
import traceback
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType

from memclinic import resources
from memclinic.checks import bundles, limits
from memclinic.checks.bundles import Bundle
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput
from memclinic.running import machine
from memclinic.running.records import SUFFIXES
from memclinic.text import read_source

NUMBERS = range(50, 100)  # of an instructor's lessons; the lower ones are ours
LESSON = "[5-9][0-9]_*"
AUTHORED = "exercises"  # in a course folder: a folder for each lesson, with its solutions
HANDED_OUT = "_checks"  # after a lesson's name: the folder that goes with its notebook
STARTERS = "starters.json"  # in that folder: the notebook as it was handed out
CHECKS = "checks.py"


def handed_out(folder: Path) -> dict[str, Path]:
    """By lesson, the folders of checks that lie beside the notebooks in `folder`."""
    found = sorted(path.parent for path in folder.glob(f"{LESSON}{HANDED_OUT}/{STARTERS}"))
    return {path.name.removesuffix(HANDED_OUT): path for path in found}


def authored(course: Path) -> dict[str, Path]:
    """By lesson, the folders of checks that the instructor edits."""
    found = sorted(path.parent for path in course.glob(f"{AUTHORED}/{LESSON}/lesson.md"))
    return {path.name: path / "checks" for path in found}


def lesson_names(course: Path, wanted: list[str] | None) -> list[str]:
    """As `resources.lesson_names`. An own lesson may be a draft, so it is chosen only by name."""
    made = [path.name for path in course.glob(f"source/{LESSON}/")]
    return resources.lesson_names(wanted, {*authored(course), *made} if wanted else ())


def exercise_folders(checks: Path, lesson: str) -> list[Path]:
    return sorted(checks.glob(f"{lesson[:2]}-*/"), key=str)


def read(checks: Path, lesson: str) -> list[Exercise]:
    """The exercises in a folder of checks, in the order in which the lesson poses them."""
    found = []
    for folder in exercise_folders(checks, lesson):
        try:
            found.append(exercise_of(bundles.read(folder, lesson)))
        except (UnusableInput, OSError) as error:
            raise UnusableInput(f"{folder}: {error}") from None
    text = read_source(checks / STARTERS) if (checks / STARTERS).exists() else ""
    order = {name: place for place, name in enumerate(re.findall(r"%%answer ([\w-]+)", text))}
    return sorted(found, key=lambda exercise: order.get(exercise.id, 0))


def exercise_of(bundle: Bundle) -> Exercise:
    bundle.unpack()  # each time, as the cache may be deleted at any moment
    return _defined(bundle)


@cache
def _defined(bundle: Bundle) -> Exercise:
    folder = bundle.unpack()
    if not (folder / CHECKS).exists():
        raise UnusableInput(f"{CHECKS} is missing.")
    found = [value for value in vars(_run(folder)).values() if isinstance(value, Exercise)]
    if [exercise.id for exercise in found] != [bundle.exercise]:
        raise UnusableInput(f"{CHECKS} must make one Exercise, with the id {bundle.exercise!r}.")
    exercise = replace(found[0], lesson=bundle.lesson, folder=folder, bundle=bundle)
    if problem := _problem(exercise):
        raise UnusableInput(problem)
    limits.validate(exercise.seconds, exercise.megabytes)
    return exercise


def _run(folder: Path) -> ModuleType:
    module = sys.modules[f"checks_{folder.name}"] = ModuleType(f"checks_{folder.name}")
    module.__file__ = str(folder / CHECKS)
    try:
        exec(compile(read_source(folder / CHECKS), CHECKS, "exec"), vars(module))
    except SyntaxError as error:
        raise UnusableInput(f"{CHECKS}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == CHECKS]
        raise UnusableInput(f"{CHECKS}, line {frames[-1].lineno}: {error!r}") from None
    return module


def _problem(exercise: Exercise) -> str | None:
    if exercise.language not in SUFFIXES:
        return f"The language must be one of {', '.join(SUFFIXES)}."
    if not isinstance(exercise.points, int) or exercise.points < 1:
        return "The points must be a whole number, 1 or more."
    if not isinstance(exercise.needs, tuple) or not set(exercise.needs) <= machine.NEEDS.keys():
        return f"The needs must be a tuple of some of these: {', '.join(machine.NEEDS)}."
    if exercise.project:
        return "An exercise of your own cannot be a case."
    if not exercise.checks:
        return "The exercise has no check, so every answer would pass."
    if not exercise.driver[0].exists():
        return f"Its driver, {exercise.driver[0].name}, is missing."
    return None
