"""Reads and writes nbgrader's gradebook. A score that is pending is stored as none, never as 0."""

from typing import Any

from nbgrader.api import MissingEntry
from nbgrader.preprocessors import AssignLatePenalties

from memclinic.errors import UnusableInput
from memclinic.grading.jobs import Outcome
from memclinic.grading.layout import Course
from memclinic.grading.submissions import Submission


def find(gradebook: Any, lesson: str, student: str) -> Any:
    try:
        return gradebook.find_submission(lesson, student)
    except MissingEntry:
        return None


def grades_of(entry: Any) -> list[Any]:
    return [grade for notebook in entry.notebooks for grade in notebook.grades]


def is_pending(grade: Any) -> bool:
    return grade.auto_score is None and grade.manual_score is None


def total(entry: Any) -> float:
    return max(0.0, entry.score - entry.late_submission_penalty)


def withdraw(gradebook: Any, lesson: str, student: str) -> None:
    """Make the automatic scores pending, because the work that earned them has been replaced."""
    if entry := find(gradebook, lesson, student):
        for grade in grades_of(entry):
            grade.auto_score, grade.needs_manual_grade = None, True
        gradebook.db.commit()


def record(gradebook: Any, course: Course, work: Submission, outcomes: dict[str, Outcome]) -> Any:
    """Write a submission's scores and late penalty in one transaction, leaving manual marks be."""
    if not (entry := find(gradebook, work.lesson, work.student)):
        gradebook.update_or_create_student(work.student)
        with gradebook.db.no_autoflush:  # else SQLAlchemy warns of nbgrader's half-built rows
            entry = gradebook.add_submission(work.lesson, work.student)
    entry.timestamp = work.timestamp
    unanswered = {
        cell.metadata.nbgrader.grade_id
        for cell in course.template(work.lesson).cells
        if not work.unreadable
        and cell.metadata.get("nbgrader", {}).get("solution")
        and work.texts.get(cell.metadata.nbgrader.grade_id) == cell.source
    }
    grades = grades_of(entry)
    if missing := outcomes.keys() - {grade.name for grade in grades}:
        raise UnusableInput(f"{min(missing)} is in the release, but not in the gradebook.")
    for grade in grades:
        if outcome := outcomes.get(grade.name):
            part = round(grade.max_score * outcome.share, 4)
            score = {"passed": grade.max_score, "failed": part, "not_run": None}[outcome.status]
        else:  # a question that the instructor added, to mark by hand
            score = 0.0 if grade.name in unanswered else None
        if grade.manual_score is None:
            grade.needs_manual_grade = score is None
        elif score != grade.auto_score:
            grade.needs_manual_grade = True
        grade.auto_score = score
    for notebook in entry.notebooks:
        for comment in notebook.comments:
            outcome = outcomes.get(comment.name.removesuffix("-answer"))
            pending = outcome and outcome.status == "not_run"
            comment.auto_comment = f"Not run. {outcome.message}" if outcome and pending else None
        notebook.late_submission_penalty = _penalty(course, entry, notebook)
    gradebook.db.commit()
    return entry


def _penalty(course: Course, entry: Any, notebook: Any) -> float | None:
    """What the course's own late plugin says, within the bounds that nbgrader sets."""
    if not entry.total_seconds_late:
        return None
    step = AssignLatePenalties(config=course.config)
    step.init_plugin()
    score = sum(
        (grade.auto_score if grade.manual_score is None else grade.manual_score)
        + (grade.extra_credit or 0)
        for grade in notebook.grades
        if not is_pending(grade)
    )
    penalty = step.plugin_inst.late_submission_penalty(
        entry.student.id, score, entry.total_seconds_late
    )
    return None if penalty is None else min(max(penalty, 0), score)
