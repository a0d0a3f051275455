"""Makes a standard nbgrader course: one assignment a lesson, named as its notebook."""

import shutil
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory

from memclinic import resources
from memclinic.authoring import links
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing
from memclinic.errors import RunnerFault, UnusableInput
from memclinic.grading.layout import CONFIG, COURSE_CODE, Course
from memclinic.text import read_source

HINTS = "<details><summary>Hint 1"
PRACTICE = "**Practice only.** This exercise needs a GPU, and carries no points in this course."


def create(folder: Path, lessons: list[str], gpu: bool = True, hints: bool = True) -> list[str]:
    """Add the lessons that the course lacks, and return them. What is there is left as it is."""
    config = folder / CONFIG
    try:
        if config.exists() and "memclinic" not in read_source(config):
            raise UnusableInput(f"{config} belongs to another course. Choose a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        if not config.exists():
            shutil.copyfile(resources.NBGRADER_CONFIG, config)
        course = Course(folder)
        code = drawing.course_code(
            course.seed
        )  # the seed is made now, so every copy has the same one
        added = [name for name in lessons if not (course.release / name).exists()]
        for name in added:
            source = course.source / name / f"{name}.ipynb"
            source.parent.mkdir(parents=True, exist_ok=True)
            if not source.exists():
                notebook = nbformat.read(resources.NOTEBOOKS / source.name, 4)
                notebook.cells = _tailored(notebook.cells, gpu, hints, code)
                nbformat.write(notebook, source)
    except OSError as error:
        raise UnusableInput(f"Cannot make a course in {folder}: {error.strerror}.") from None
    for name in added:
        places = CourseDirectory(config=course.config, root=str(course.folder), assignment_id=name)
        try:
            GenerateAssignment(places, config=course.config).start()
        except NbGraderException as error:
            raise RunnerFault(f"nbgrader could not release {name}. {error}") from None
    return added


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
