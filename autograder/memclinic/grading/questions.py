"""What the instructor's copy of a lesson gives points for, and which cells go with each question."""

import re
from dataclasses import dataclass
from typing import Any

from memclinic.checks import catalogue

HEADING = re.compile(r"^#{1,6} +(\S.*)", re.M)
FENCED = re.compile(r"^```.*?^```", re.M | re.S)


@dataclass(frozen=True)
class Question:
    name: str  # its grade_id
    points: float
    is_judged: bool  # an exercise. Any other question is marked by hand
    title: str
    prompt: str  # Markdown
    blanks: dict[str, str]  # by grade_id, the cells to fill in, as they were handed out
    in_code: bool  # whether any of those is a code cell
    start: int  # the index of its first cell
    end: int  # the index of the cell that has the points
    section: range  # the cells under its heading


def of(template: Any) -> list[Question]:
    """In the notebook's order. Cells to fill in go with the next cell that has points."""
    cells, found = template.cells, []
    titles = {index: title for index, cell in enumerate(cells) if (title := _heading(cell))}
    blanks: list[int] = []
    for index, cell in enumerate(cells):
        marks = marks_of(cell)
        if marks.get("solution"):
            blanks.append(index)
        if not (marks.get("grade") or marks.get("task")):
            continue
        name, start = marks["grade_id"], index
        above = max((place for place in titles if place <= index), default=0)
        below = min((place for place in titles if place > index), default=len(cells))
        if marks.get("task"):
            own, prompt = [], cell.source
        else:
            own, blanks = blanks, []
            start, prompt = min(own, default=index), ""
            if start and cells[start - 1].cell_type == "markdown":
                before = cells[start - 1]
                if not any(marks_of(before).get(kind) for kind in ("solution", "task")):
                    start, prompt = start - 1, before.source
        is_judged = not marks.get("solution") and name in catalogue.exercises()
        # An added question may stand under a heading that has nothing to do with it.
        has_heading = is_judged or above >= start or not prompt
        question = Question(
            name,
            float(marks.get("points", 0)),
            is_judged,
            titles.get(above, "")
            if has_heading
            else prompt.strip().split("\n")[0].replace("*", ""),
            prompt,
            {marks_of(cells[place])["grade_id"]: cells[place].source for place in own},
            any(cells[place].cell_type == "code" for place in own),
            start,
            index,
            range(above, below),
        )
        found.append(question)
    return found


def nearest(questions: list[Question], index: int) -> Question | None:
    """The question that the place just after a cell belongs to: one under the same heading."""
    near = [question for question in questions if index in question.section]
    begun = [question for question in near if question.start <= index]
    return begun[-1] if begun else next(iter(near), None)


def marks_of(cell: Any) -> dict[str, Any]:
    return cell.metadata.get("nbgrader", {})


def _heading(cell: Any) -> str:
    if cell.cell_type != "markdown" or marks_of(cell).get("solution"):
        return ""
    return "".join(HEADING.findall(FENCED.sub("", cell.source))[-1:]).strip()
