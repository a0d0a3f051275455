"""Totals, in the shape from which each system's file of grades is written."""

from dataclasses import dataclass

from memclinic.grading.roster import Person
from memclinic.grading.standing import Standing


@dataclass(frozen=True)
class Total:
    person: Person
    lesson: str
    points: float
    standing: Standing
    status: str  # as the standing's, unless the work may be among the anonymous
    why: str = ""
    score: float | None = None
    participant: str = ""  # Moodle's number for this student in this lesson


@dataclass(frozen=True)
class Column:
    lesson: str
    points: float
    number: str = ""  # the LMS's own, by which it finds a column that it has


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: dict[Person, list[Total]]
