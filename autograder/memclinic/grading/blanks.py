"""Takes the model answers out of a notebook for release, and leaves the starters in it."""

from typing import Any
from urllib.parse import unquote

from nbgrader.preprocessors import ClearSolutions, NbGraderPreprocessor
from nbgrader.utils import is_solution

from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.grading import questions
from memclinic.notebook import answers, worth
from memclinic.notebook.cells import Cell

TAG = "starter"
CLEARED = "model_answers_cleared"  # in the metadata of a release; the first ones lack it
TO_KEEP = f'To release it as it is, give the cell the tag "{TAG}".'


def starters(lesson: str) -> dict[str, str]:
    """By grade_id, what the course itself puts in the cells that students fill in."""
    cells = answers.starters(lesson) if lesson in catalogue.lessons() else []
    return {cell.names[0]: cell.written for cell in cells if cell.is_solution}


def is_same(text: str, other: str) -> bool:
    return not answers.differs(text, other) and not answers.differs(other, text)


class ClearModelAnswers(ClearSolutions):
    """As in stock nbgrader, a solution cell holds a model answer, unless it is known not to."""

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        if not is_solution(cell) or self.begin_solution_delimeter in cell.source:
            return super().preprocess_cell(cell, resources, cell_index)
        name, written = cell.metadata.nbgrader.get("grade_id"), Cell(cell.source)
        starter = starters(resources["nbgrader"]["assignment"]).get(name)
        if TAG in cell.metadata.get("tags", []) or is_same(cell.source, starter or ""):
            return cell, resources
        exercise = catalogue.exercises().get(written.exercise or "")
        if exercise and not exercise.project and _fails(exercise, written.program):
            note = f"{name} was edited. It fails its checks, so it is released as the starter."
            resources["notes"].append(note)
            return cell, resources
        if starter is None:
            cell, resources = super().preprocess_cell(cell, resources, cell_index)
            if exercise:
                cell.source = f"%%answer {exercise.id}\n{cell.source}"
        else:
            cell.source = starter
            resources["notes"].append(
                f"{name} was edited and may hold an answer, so the release has the course's own "
                f"text in its place. {TO_KEEP}"
            )
        return cell, resources


def _fails(exercise: Any, program: str) -> bool:
    return judge(exercise, program).status == "failed"


class ClearRemains(NbGraderPreprocessor):
    """Drops what outlives a cleared answer: its pasted pictures, and the state of its widgets."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        nb.metadata.pop("widgets", None)
        nb.metadata[CLEARED] = True
        return super().preprocess(nb, resources)

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        for name in list(cell.get("attachments", {})):
            if f"attachment:{unquote(name)}" not in unquote(cell.source):
                del cell.attachments[name]
        return cell, resources


class StateWorth(NbGraderPreprocessor):
    """Tells `check()` the points where they are not ours, so that its card agrees with the course."""

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        names = Cell(cell.source, cell.cell_type == "code").checks
        if len(names) == 1 and (exercise := catalogue.exercises().get(names[0])):
            points = self._points.get(exercise.id, 0)
            if points != exercise.points:
                cell.source = cell.source.rstrip() + worth.COMMENT.format(points)
        return cell, resources

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        self._points = {question.name: question.points for question in questions.of(nb)}
        return super().preprocess(nb, resources)


class NoteUnrunTests(NbGraderPreprocessor):
    """Grading runs no cell of a notebook, which an instructor who knows nbgrader will not expect."""

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        marks = cell.metadata.get("nbgrader", {})
        if cell.cell_type == "code" and marks.get("grade") and not marks.get("solution"):
            name = marks["grade_id"]
            if name not in catalogue.exercises():
                resources["notes"].append(
                    f"Grading does not run the tests in {name}, so you must mark it by hand. "
                    "`memclinic new` starts an exercise that is graded for you."
                )
            elif Cell(cell.source).written.strip() != f'check("{name}")':
                resources["notes"].append(
                    f"Grading does not run what you added to the cell {name}. "
                    f"Put checks of your own in private/{name}.py."
                )
        return cell, resources
