"""Turns a lesson's source (solutions/source/NN_topic/lesson.md) into its starter and solution notebooks.

docs/architecture.md describes the cell tags.
"""

import copy
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupytext.myst import MystMetadataParsingError
from nbformat import v4

from memclinic.checks import catalogue
from memclinic.checks.cases import drawing, judging, packing
from memclinic.checks.cases.drawing import Owner
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput
from memclinic.notebook.cells import Cell
from memclinic.resources import SOLUTIONS
from memclinic.text import read_source

SOURCES = SOLUTIONS / "source"
HINTS = ("Hint 1: where to look", "Hint 2: the concept", "Hint 3: the shape of the fix")
PARTS = ("starter", "hints", "solution", "explanation")
QUESTION = '+++ {"question": "50-why", "points": 2}'
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


@dataclass(frozen=True)
class Written:
    """An exercise as its lesson poses it. The answers keep their line numbers."""

    starter: str
    fails: str  # why the starter fails: a kind of fault, or a check's name
    solution: str


@dataclass(frozen=True)
class Lesson:
    name: str
    cells: list[Any]
    written: dict[str, Written]
    sources: Path = SOURCES  # the folder that holds its own


def source_names() -> list[str]:
    if not SOURCES.is_dir():
        raise UnusableInput(
            "This needs a checkout of the course: an installed copy has no solutions."
        )
    return sorted(path.parent.name for path in SOURCES.glob("*/lesson.md"))


def read(name: str, sources: Path | None = None) -> Lesson:
    sources = sources or SOURCES
    path = sources / name / "lesson.md"
    try:
        cells = jupytext.reads(read_source(path).replace("\r\n", "\n"), "md:myst").cells
    except (MystMetadataParsingError, nbformat.ValidationError) as error:
        raise UnusableInput(f"{path}: {error}") from None
    cells = [made for cell in cells for made in (cell, *_worked_case(cell))]
    written: dict[str, Written] = {}
    for index, cell in enumerate(cells):
        if part(cell) is None and cell.cell_type == "code" and Cell(cell.source).exercise:
            # A solution with a mistyped tag would be handed out.
            raise UnusableInput(
                f"{path}: an answer to {Cell(cell.source).exercise} is tagged neither starter nor solution."
            )
        if problem := _faulty_question(cell):
            raise UnusableInput(f"{path}: {problem}")
        if part(cell) != "starter":
            continue
        group = cells[index : index + len(PARTS)]
        starter, solution = Cell(cell.source), Cell(group[2].source if group[2:] else "")
        if (
            tuple(map(part, group)) != PARTS
            or not starter.exercise
            or solution.exercise != starter.exercise
        ):
            first_line = cell.source.partition("\n")[0]
            raise UnusableInput(
                f"{name}: `{first_line}` must be followed by its {', '.join(PARTS[1:])}."
            )
        written[starter.exercise] = Written(
            starter.program, cell.metadata.get("fails", ""), solution.program
        )
    checked = [exercise.id for exercise in catalogue.of_lesson(name)]
    in_order = list if sources == SOURCES else sorted  # the lesson gives an own exercise its place
    if in_order(written) != in_order(checked):
        raise UnusableInput(f"{name} poses {list(written)}, but its checks are for {checked}.")
    return Lesson(name, cells, written, sources)


def _faulty_question(cell: Any) -> str | None:
    given = cell.metadata
    if "nbgrader" in given:
        return (
            "a cell has nbgrader's settings, which do not count here, so students would get its "
            f"text and no points. Begin a written question with {QUESTION}, and give no model answer."
        )
    if given.keys() & {"question", "points"} and not (
        re.fullmatch(r"[\w-]{1,64}", str(given.get("question")), re.A)
        and isinstance(given.get("question"), str)
        and isinstance(given.get("points"), int | float)
        and given["points"] >= 0
    ):
        return f"a written question needs an id of letters, digits, - and _, and points: {QUESTION}"
    return None


def _worked_case(cell: Any) -> list[Any]:
    """What follows a case's starter comes from the bank. It is for the case that no ID draws."""
    exercise = catalogue.exercises().get(Cell(cell.source).exercise or "")
    if part(cell) != "starter" or not exercise or not exercise.project:
        return []
    case = drawing.of_owner(exercise.project, Owner())
    fixed = packing.sources(drawing.files_of(case, fixed=case.bugs))
    asking = (
        f'Stuck? Run `hint("{exercise.id}", 1)` in a new cell for a hint on symptom 1, or type '
        "`memclinic hint . 1` in a terminal, in the project's folder. Each call gives one more of "
        "the three hints."
    )
    texts = [
        asking,
        f"%%answer {exercise.id}\n{packing.pack(packing.Packed(Owner(), fixed))}",
        "**The fixes**, for the case that is drawn when `STUDENT` is empty.\n\n"
        f"```diff\n{judging.changes(case, fixed)}\n```",
    ]
    return [
        (v4.new_code_cell if tag == "solution" else v4.new_markdown_cell)(
            text, metadata={"tags": [tag], "case": True}
        )
        for tag, text in zip(PARTS[1:], texts, strict=True)
    ]


def title(name: str) -> str:
    """A lesson's first line is its heading."""
    with (SOURCES / name / "lesson.md").open(encoding="utf-8") as file:
        return file.readline().lstrip("#").strip()


def attempts_folder(exercise: Exercise, sources: Path = SOURCES) -> Path:
    """Holds the exercise's other right answers and its wrong fixes, a whole answer to a file."""
    return sources / exercise.lesson / "attempts" / exercise.id


def part(cell: Any) -> str | None:
    return next((tag for tag in cell.metadata.get("tags", []) if tag in PARTS), None)


def notebook(lesson: Lesson, *, solved: bool) -> Any:
    cells = []
    for index, cell in enumerate(lesson.cells):
        made = []
        if part(cell) == ("solution" if solved else "starter"):
            made = _answer_and_check(cell.source)
        elif part(cell) == "hints" and not solved:
            text = cell.source if cell.metadata.get("case") else folded(cell.source, lesson.name)
            made = [v4.new_markdown_cell(text)]
        elif question := cell.metadata.get("question"):
            made = [_question(cell.source, question, cell.metadata["points"])]
        elif part(cell) is None or part(cell) == "explanation" and solved:
            new = v4.new_code_cell if cell.cell_type == "code" else v4.new_markdown_cell
            made = [new(cell.source)]
        for new_cell in made:
            new_cell.id = new_cell.metadata.get("nbgrader", {}).get("grade_id", cell_id(index))
        cells += made
    return v4.new_notebook(cells=cells, metadata=copy.deepcopy(METADATA))


def cell_id(index: int) -> str:
    return f"cell-{index}"


def _answer_and_check(source: str) -> list[Any]:
    exercise = catalogue.find(str(Cell(source).exercise))
    common = {"schema_version": 3, "task": False}
    answer = {
        "grade_id": f"{exercise.id}-answer",
        "grade": False,
        "solution": True,
        "locked": False,
    }
    test = {
        "grade_id": exercise.id,
        "grade": True,
        "solution": False,
        "locked": True,
        "points": exercise.points,
    }
    return [
        v4.new_code_cell(source, metadata={"deletable": False, "nbgrader": common | answer}),
        v4.new_code_cell(
            f'check("{exercise.id}")',
            metadata={"deletable": False, "editable": False, "nbgrader": common | test},
        ),
    ]


def _question(source: str, name: str, points: int) -> Any:
    """A written answer. In a class, the instructor marks it by hand."""
    marks = {"grade_id": name, "grade": True, "solution": True, "locked": False, "points": points}
    marks |= {"schema_version": 3, "task": False}
    return v4.new_markdown_cell(source, metadata={"deletable": False, "nbgrader": marks})


def folded(source: str, name: str) -> str:
    hints = [" ".join(hint.split()) for hint in re.split(r"(?m)^\d\. ", source)[1:]]
    if len(hints) != len(HINTS):
        raise UnusableInput(f"{name}: an exercise has {len(hints)} hints, not {len(HINTS)}.")
    pairs = zip(HINTS, hints, strict=True)
    return "\n".join(
        f"<details><summary>{title}</summary>\n\n{hint}\n\n</details>" for title, hint in pairs
    )
