"""Makes a standard nbgrader course: one assignment a lesson, named as its notebook."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import nbformat

from memclinic import resources, storage
from memclinic.authoring import links
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing
from memclinic.errors import UnusableInput
from memclinic.grading import faults, release, settings
from memclinic.grading.layout import CONFIG, COURSE_CODE, Course
from memclinic.text import read_source

HINTS = "<details><summary>Hint 1"
PRACTICE = "**Practice only.** This exercise needs a GPU, and carries no points in this course."


def create(
    folder: Path,
    lessons: list[str],
    gpu: bool = True,
    hints: bool = True,
    tell: Callable[[str], None] = print,
) -> list[str]:
    """Add the lessons that the course lacks, and return them. What is there is left as it is."""
    with faults.explained(folder):
        _begin(folder)
        course = Course(folder)
        code = drawing.course_code(course.seed)  # made now, so every copy has the same seed
        added = [name for name in lessons if not (course.release / name).exists()]
        for name in added:
            source = course.source / name / f"{name}.ipynb"
            if not source.exists():
                notebook = nbformat.read(resources.NOTEBOOKS / source.name, 4)
                notebook.cells = _tailored(notebook.cells, gpu, hints, code)
                storage.write(source, nbformat.writes(notebook) + "\n")
            for note in release.generate(course, name):
                tell(note)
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


def _tailored(cells: list[Any], gpu: bool, hints: bool, code: str) -> list[Any]:
    kept = []
    for cell in cells:
        marks = cell.metadata.get("nbgrader", {})
        exercise = catalogue.exercises().get(marks.get("grade_id", "").removesuffix("-answer"))
        if exercise and "gpu" in exercise.needs and not gpu:
            cell.metadata = nbformat.NotebookNode()
            if marks["solution"]:
                kept.append(nbformat.v4.new_markdown_cell(PRACTICE, id=f"{exercise.id}-practice"))
        if cell.cell_type == "code":
            cell.source = COURSE_CODE.sub(f'COURSE = "{code}"', cell.source)
        if cell.id == links.CELL_ID:  # an assignment is handed out alone
            continue
        if hints or not cell.source.startswith(HINTS):
            kept.append(cell)
    return kept
