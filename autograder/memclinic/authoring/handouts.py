"""What students get of an instructor's own lesson. No solution and no attempt is among it."""

import nbformat

from memclinic.authoring import lessons
from memclinic.checks import catalogue, own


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
    return files | {f"{folder}/{own.STARTERS}": starters.encode()}
