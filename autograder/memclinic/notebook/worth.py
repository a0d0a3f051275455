"""What an exercise is worth in the learner's own notebook. An instructor may have changed that."""

import re
from collections.abc import Iterable

from memclinic.checks.exercise import Exercise
from memclinic.notebook.cells import Cell

# A kernel outside JupyterLab sees only the text of the running cell, so a release says it there.
COMMENT = "  # worth {:g} in this course"
STATED = re.compile(r"# worth (\d{1,9}(?:\.\d{1,9})?) in this course")


def of(exercise: Exercise, cells: Iterable[Cell]) -> float:
    for cell in cells:
        if exercise.id in cell.checks:
            if cell.points is not None:
                return plain(cell.points)
            if stated := STATED.search(cell.written):
                return plain(float(stated[1]))
    return exercise.points


def scaled(earned: float, exercise: Exercise, most: float) -> float:
    """The same share of the course's points, as grading gives."""
    return plain(most * earned / exercise.points)


def plain(points: float) -> float:
    """A whole number is printed without a decimal point."""
    return int(points) if points == int(points) else round(points, 4)


def in_words(earned: float, most: float) -> str:
    if not most:
        return "no points in this course"
    return f"{round(earned, 2):g} of {round(most, 2):g} {'point' if most == 1 else 'points'}"
