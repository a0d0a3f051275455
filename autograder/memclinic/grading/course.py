"""Makes a standard nbgrader course: one assignment a lesson, named as its notebook."""

from collections.abc import Callable
from pathlib import Path

import nbformat

from memclinic import resources, storage
from memclinic.checks import catalogue, own
from memclinic.checks.cases import drawing
from memclinic.errors import UnusableInput
from memclinic.grading import faults, publishing, release, settings, tailoring
from memclinic.grading.layout import CONFIG, Course
from memclinic.text import read_source


def create(
    folder: Path,
    lessons: list[str],
    gpu: bool = True,
    hints: bool = True,
    tell: Callable[[str], None] = print,
) -> list[str]:
    """Add the lessons that the course lacks, and return them.

    What is there is left as it is, except that the instructor's own lessons and limits are updated.
    """
    with faults.explained(folder):
        _begin(folder)
        course = Course(folder)
        code = drawing.course_code(course.seed)  # made now, so every copy has the same seed
        authored = [name for name in lessons if name in own.authored(folder)]
        added = [n for n in lessons if n not in authored and not (course.release / n).exists()]
        for name in added:
            source = course.source / name / f"{name}.ipynb"
            if not source.exists():
                notebook = nbformat.read(catalogue.notebook_of(name), 4)
                notebook.cells = tailoring.tailored(notebook.cells, gpu, hints, code)
                storage.write(source, nbformat.writes(notebook) + "\n")
            for note in release.generate(course, name):
                tell(note)
        for name in authored:
            if (notes := publishing.publish(course, name, gpu, hints)) is not None:
                added.append(name)
            for note in notes or []:
                tell(note)
        if publishing.hand_out_limits(course):
            tell("Each lesson's release now has the course's limits, for `check()` at home.")
    return added


def _begin(folder: Path) -> None:
    config = folder / CONFIG
    try:
        if not config.exists():
            own = f"c.CourseDirectory.course_id = {settings.default_id(folder)!r}\n"
            storage.write(config, read_source(resources.NBGRADER_CONFIG) + own)
        elif "memclinic" not in read_source(config):
            raise UnusableInput(f"{config} belongs to another course. Choose a new folder.")
    except OSError as error:
        if storage.is_full(error):
            raise
        raise UnusableInput(f"Cannot make a course in {folder}: {error.strerror}.") from None
