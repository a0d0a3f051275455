"""Whether a student's total for a lesson can be given out, and if not, why."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memclinic.checks import catalogue
from memclinic.grading import lateness, recovery, sheets, submissions
from memclinic.grading.basis import Basis, Conditions
from memclinic.grading.layout import Course
from memclinic.grading.sheets import Sheet

Status = Literal["graded", "pending", "held", "outdated", "missing"]
PENALTY = "The late penalty no longer fits the due date, the extension, the policy or the marks."


@dataclass(frozen=True)
class Standing:
    """The reasons are for the instructor alone."""

    status: Status
    changes: list[str] = field(default_factory=list)  # since it was graded
    held: dict[str, str] = field(default_factory=dict)  # by question, why its mark needs a look
    pending: dict[str, str] = field(default_factory=dict)  # by question, why it has no score
    sheet: Sheet | None = None
    basis: Basis | None = None

    @property
    def score(self) -> float | None:
        return self.sheet.total if self.sheet and self.status == "graded" else None

    @property
    def raw(self) -> float | None:
        return self.sheet.raw if self.sheet and self.status == "graded" else None

    @property
    def penalty(self) -> float | None:
        return self.sheet.penalty if self.sheet and self.status == "graded" else None

    @property
    def timestamp(self) -> datetime | None:
        return self.sheet.timestamp if self.sheet else None

    @property
    def waiting(self) -> list[str]:
        return sorted(self.held | self.pending)

    @property
    def why(self) -> str:
        if self.status == "outdated":
            return " ".join([*self.changes, "Run `memclinic grade`."])
        if self.status == "pending" and not self.sheet:
            return NOT_GRADED
        by_reason: dict[str, list[str]] = {}
        for name, reason in (*self.held.items(), *self.pending.items()):
            by_reason.setdefault(reason, []).append(name)
        return " ".join(f"{', '.join(names)}: {reason}" for reason, names in by_reason.items())


MISSING = Standing("missing")
NOT_GRADED = "It has not been graded yet."


def of_lesson(
    course: Course, gradebook: Any, lesson: str, student: str | None = None
) -> dict[str, Standing]:
    """For everyone who has handed in the lesson or has scores for it. Changes nothing."""
    handed_in = {name for name in course.students(lesson) if student in (None, name)}
    found = dict.fromkeys(sorted(handed_in), Standing("pending"))
    conditions = Conditions(course, lesson)
    for name, sheet in sheets.read(gradebook, lesson, student).items():
        basis = recovery.basis_of(course, sheet)
        changes = _changes(course, sheet, basis, conditions.of(name), name in handed_in)
        found[name] = of_sheet(sheet, basis, changes)
    return found


def of_sheet(sheet: Sheet, basis: Basis, changes: list[str] | None = None) -> Standing:
    held = {
        name: hold.why for name, hold in basis.holds.items() if hold.stands(sheet.marks.get(name))
    }
    pending = {
        name: _why_pending(name, basis)
        for name in sheet.points
        if name not in sheet.marks or sheet.marks[name].score is None
    }
    status: Status = (
        "outdated" if changes else "held" if held else "pending" if pending else "graded"
    )
    return Standing(status, changes or [], held, pending, sheet, basis)


def _changes(
    course: Course, sheet: Sheet, basis: Basis, conditions: dict[str, str], is_there: bool
) -> list[str]:
    found = []
    # Scores outlive a submission that has been put away.
    if is_there and basis.files != submissions.digest_of(course, sheet.student, sheet.lesson):
        found.append("The submission is not the one that was graded.")
    if names := sorted({name for name, _ in sheet.points.items() ^ basis.points.items()}):
        found.append(f"The points have changed for {', '.join(names)}.")
    if what := [name for name, now in conditions.items() if basis.conditions.get(name, now) != now]:
        found.append(f"There is a change in {', '.join(what)}.")
    due = lateness.penalty(course, sheet.student, sheet.raw, sheet.seconds_late) or 0
    if not found and not math.isclose(due, sheet.penalty, abs_tol=1e-4):
        found.append(PENALTY)
    if found and not is_there:
        found.append("The submission is no longer in the course folder, so put it back.")
    return found


def _why_pending(name: str, basis: Basis) -> str:
    if not (outcome := basis.outcomes.get(name)):
        return "It was not run." if name in catalogue.exercises() else "It is to be marked by hand."
    if outcome.held:
        return f"Read the answer, and mark it by hand. {outcome.held}"
    if outcome.status == "not_run":
        return f"Not run. {outcome.confidential or outcome.message}"
    return NOT_GRADED
