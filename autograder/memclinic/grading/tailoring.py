"""Makes a lesson's cells into an assignment's."""

from typing import Any

import nbformat

from memclinic.authoring import links
from memclinic.checks import catalogue
from memclinic.grading.layout import COURSE_CODE

HINTS = "<details><summary>Hint 1"
PRACTICE = "**Practice only.** This exercise needs a GPU, and carries no points in this course."


def tailored(cells: list[Any], gpu: bool, hints: bool, code: str) -> list[Any]:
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
