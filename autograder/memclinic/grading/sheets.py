"""Reads a whole lesson's marks from nbgrader's gradebook, in a few queries."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from nbgrader.api import (
    Assignment,
    BaseCell,
    Comment,
    Grade,
    GradeCell,
    Notebook,
    SubmittedAssignment,
    SubmittedNotebook,
    TaskCell,
)
from sqlalchemy import func, select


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


def cells_of(gradebook: Any, lesson: str) -> tuple[dict[str, str], dict[str, float]]:
    """Each cell's name by its key, and the points by name. nbgrader's rows would ask cell by cell."""
    graded, tasks = GradeCell.__table__, TaskCell.__table__
    rows = gradebook.db.execute(
        select(BaseCell.id, BaseCell.name, func.coalesce(graded.c.max_score, tasks.c.max_score))
        .join(Notebook, Notebook.id == BaseCell.notebook_id)
        .join(Assignment, Assignment.id == Notebook.assignment_id)
        .outerjoin(graded, graded.c.id == BaseCell.id)
        .outerjoin(tasks, tasks.c.id == BaseCell.id)
        .where(Assignment.name == lesson)
    ).all()
    return {key: name for key, name, _ in rows}, {
        n: most for _, n, most in rows if most is not None
    }


def of_entry(entry: Any, names: dict[str, str], points: dict[str, float]) -> Sheet:
    """As the entry stands now, saved or not."""
    sheet = Sheet(entry.student_id, entry.name, points, entry.timestamp, 0)
    sheet.seconds_late = _seconds_late(entry.assignment, entry.timestamp, entry.extension)
    for book in entry.notebooks:
        sheet.penalty += book.late_submission_penalty or 0
        for grade in book.grades:
            values = (
                grade.auto_score,
                grade.manual_score,
                grade.extra_credit,
                grade.needs_manual_grade,
            )
            if (name := names.get(grade.cell_id, "")) in points:
                sheet.marks[name] = Mark(points[name], *values)
        for comment in book.comments:
            if comment.manual_comment and comment.cell_id in names:
                sheet.comments[names[comment.cell_id]] = comment.manual_comment
    return sheet


def read(gradebook: Any, lesson: str, student: str | None = None) -> dict[str, Sheet]:
    assignment = gradebook.find_assignment(lesson)
    names, points = cells_of(gradebook, lesson)
    entry, book = SubmittedAssignment, SubmittedNotebook

    def rows(*columns: Any, of: Any = None) -> Any:
        query = gradebook.db.query(entry.student_id, *columns).select_from(entry)
        query = query.join(book, book.assignment_id == entry.id)
        if of:
            query = query.join(of, of.notebook_id == book.id)
        query = query.filter(entry.assignment_id == assignment.id)
        return query if student is None else query.filter(entry.student_id == student)

    found: dict[str, Sheet] = {}
    for who, time, extension, penalty in rows(
        entry.timestamp, entry.extension, book.late_submission_penalty
    ):
        late = _seconds_late(assignment, time, extension)
        found.setdefault(who, Sheet(who, lesson, points, time, late)).penalty += penalty or 0
    values = (Grade.auto_score, Grade.manual_score, Grade.extra_credit, Grade.needs_manual_grade)
    for who, key, *mark in rows(Grade.cell_id, *values, of=Grade):
        if who in found and (name := names.get(key, "")) in points:
            found[who].marks[name] = Mark(points[name], *mark)
    for who, key, text in rows(Comment.cell_id, Comment.manual_comment, of=Comment):
        if who in found and text and key in names:
            found[who].comments[names[key]] = text
    return found


def _seconds_late(assignment: Any, time: datetime | None, extension: timedelta | None) -> float:
    """nbgrader's own sum fails on an extension to a lesson that has no due date."""
    if not (time and assignment.duedate):
        return 0
    return max(0, (time - assignment.duedate - (extension or timedelta())).total_seconds())
