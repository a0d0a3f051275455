"""What students get of an instructor's own lesson. No solution and no attempt is among it."""

import re

import nbformat

from memclinic.authoring import lessons
from memclinic.checks import catalogue, own
from memclinic.errors import UnusableInput

NBGRADERS_MARKER = re.compile("BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")


def beside_the_notebook(lesson: lessons.Lesson) -> dict[str, bytes]:
    """The files with which `check()` works at home, by their paths."""
    folder = f"{lesson.name}{own.HANDED_OUT}"
    files = {
        f"{folder}/{exercise.id}/{name}": content
        for exercise in catalogue.of_lesson(lesson.name)
        if exercise.bundle
        for name, content in exercise.bundle.files
    }
    starters = nbformat.writes(lessons.notebook(lesson, solved=False))
    if marker := NBGRADERS_MARKER.search(starters):
        raise UnusableInput(
            f"{lesson.name}: students would get what follows {marker[0]}. Put an exercise's answer "
            "in its solution cell. Add a question with a model answer to the notebook in source/."
        )
    return files | {f"{folder}/{own.STARTERS}": starters.encode()}
