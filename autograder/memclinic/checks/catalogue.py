"""Every exercise of the course, in order."""

import difflib
from functools import cache
from importlib import import_module
from pathlib import Path

from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput


@cache
def exercises() -> dict[str, Exercise]:
    found = {}
    for path in sorted(Path(__file__).parent.glob("lesson[0-9][0-9].py")):
        for value in vars(import_module(f"memclinic.checks.{path.stem}")).values():
            if isinstance(value, Exercise):
                found[value.id] = value
    return found


def of_lesson(lesson: str) -> list[Exercise]:
    return [exercise for exercise in exercises().values() if exercise.number == lesson[:2]]


def find(name: str) -> Exercise:
    if name not in exercises():
        close = difflib.get_close_matches(name, exercises(), 1)
        advice = f"Did you mean {close[0]}?" if close else "`memclinic list` shows them all."
        raise UnusableInput(f"There is no exercise {name!r}. {advice}")
    return exercises()[name]
