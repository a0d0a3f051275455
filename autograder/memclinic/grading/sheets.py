"""Reads a whole lesson's marks from nbgrader's gradebook, in a few queries."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from nbgrader.api import BaseCell, Comment, Grade, SubmittedAssignment, SubmittedNotebook


@dataclass(frozen=True)
class Mark:
    most: float
    automatic: float | None
    by_hand: float | None
    extra: float | None
    flagged: bool  # Formgrader lists it, and offers Resolve. Saving a mark there clears it

    @property
    def score(self) -> float | None:
        """None while it is pending."""
        base = self.automatic if self.by_hand is None else self.by_hand
        return None if base is None else base + (self.extra or 0)

    @property
    def is_touched(self) -> bool:
        return self.by_hand is not None or bool(self.extra)


@dataclass
class Sheet:
    """One student's entry for one lesson."""

    student: str
    lesson: str
    points: dict[str, float]  # what each question is worth now
    timestamp: datetime | None
    seconds_late: float
    penalty: float = 0.0
    marks: dict[str, Mark] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)  # by the grade_id of the answer's cell

    @property
    def raw(self) -> float:
        return sum((mark.score or 0 for mark in self.marks.values()), 0.0)

    @property
    def total(self) -> float:
        return round(max(0.0, self.raw - self.penalty), 4)


def read(gradebook: Any, lesson: str, student: str | None = None) -> dict[str, Sheet]:
    assignment = gradebook.find_assignment(lesson)
    cells = [c for book in assignment.notebooks for c in (*book.grade_cells, *book.task_cells)]
    points = {cell.name: cell.max_score for cell in cells}
    entry, book = SubmittedAssignment, SubmittedNotebook

    def rows(*columns: Any, of: Any = None) -> Any:
        query = gradebook.db.query(entry.student_id, *columns).select_from(entry)
        query = query.join(book, book.assignment_id == entry.id)
        if of:
            query = query.join(of, of.notebook_id == book.id)
            query = query.join(BaseCell, BaseCell.id == of.cell_id)
        query = query.filter(entry.assignment_id == assignment.id)
        return query if student is None else query.filter(entry.student_id == student)

    found: dict[str, Sheet] = {}
    for who, time, extension, penalty in rows(
        entry.timestamp, entry.extension, book.late_submission_penalty
    ):
        due = assignment.duedate and assignment.duedate + (extension or timedelta())
        late = max(0, (time - due).total_seconds()) if time and due else 0
        found.setdefault(who, Sheet(who, lesson, points, time, late)).penalty += penalty or 0
    values = (Grade.auto_score, Grade.manual_score, Grade.extra_credit, Grade.needs_manual_grade)
    for who, name, *mark in rows(BaseCell.name, *values, of=Grade):
        if name in points:
            found[who].marks[name] = Mark(points[name], *mark)
    for who, name, text in rows(BaseCell.name, Comment.manual_comment, of=Comment):
        if text:
            found[who].comments[name] = text
    return found
