"""Reads and writes nbgrader's gradebook. A score that is pending is stored as none, never as 0."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from nbgrader.api import MissingEntry

from memclinic.errors import UnusableInput
from memclinic.grading import additions, basis, lateness, questions, recovery, sheets, standing
from memclinic.grading.basis import Basis, Conditions, Hold
from memclinic.grading.jobs import Outcome
from memclinic.grading.layout import Course
from memclinic.grading.questions import Question
from memclinic.grading.sheets import Sheet
from memclinic.grading.standing import Standing
from memclinic.grading.submissions import Submission
from memclinic.notebook import answers


def find(gradebook: Any, lesson: str, student: str) -> Any:
    try:
        return gradebook.find_submission(lesson, student)
    except MissingEntry:
        return None


def grades_of(entry: Any) -> list[Any]:
    return [grade for notebook in entry.notebooks for grade in notebook.grades]


def is_pending(grade: Any) -> bool:
    return grade.auto_score is None and grade.manual_score is None


def withdraw(gradebook: Any, lesson: str, student: str, only: Container[str] | None = None) -> None:
    """Make automatic scores pending, because the work that earned them may have been replaced."""
    if entry := find(gradebook, lesson, student):
        for grade in grades_of(entry):
            if only is None or grade.name in only:
                grade.auto_score = None
                grade.needs_manual_grade |= grade.manual_score is None
        gradebook.db.commit()


def record(
    gradebook: Any,
    course: Course,
    work: Submission,
    outcomes: dict[str, Outcome],
    conditions: Conditions,
) -> Standing:
    """Write a submission's scores and late penalty in one transaction, leaving manual marks be.

    Take the conditions before judging, so that an edit in the meantime is noticed. Save the
    result's basis once Formgrader's copy shows this work. Until then the total is outdated.
    """
    asked = questions.of(course.template(work.lesson))
    digests, holds, old_comments = basis.work_on(asked, work), {}, {}
    names, points = sheets.cells_of(gradebook, work.lesson)
    if entry := find(gradebook, work.lesson, work.student):
        sheet = sheets.of_entry(entry, names, points)
        before = recovery.basis_of(course, sheet)
        # In the same files, what differs is the instructor's doing.
        replaced = [
            question
            for question in asked
            if before.files != work.digest
            and before.work.get(question.name) != digests[question.name]
        ]
        holds = _holds(sheet, before, {question.name for question in replaced})
        old_comments = {
            name: text
            for name, text in sheet.comments.items()
            if before.old_comments.get(name) == text
            or any(name == question.name or name in question.blanks for question in replaced)
        }
    else:
        gradebook.update_or_create_student(work.student)
        with gradebook.db.no_autoflush:  # else SQLAlchemy warns of nbgrader's half-built rows
            entry = gradebook.add_submission(work.lesson, work.student)
    entry.timestamp = work.timestamp
    unanswered = {question.name for question in asked if _is_unanswered(question, work)}
    grades = {names[grade.cell_id]: grade for grade in grades_of(entry)}
    if missing := outcomes.keys() - grades.keys():
        raise UnusableInput(f"{min(missing)} is in the release, but not in the gradebook.")
    for name, grade in grades.items():
        if outcome := outcomes.get(name):
            grade.auto_score = outcome.score(points[name])
        else:  # a question to mark by hand
            grade.auto_score = 0.0 if name in unanswered else None
        grade.needs_manual_grade = is_pending(grade) or name in holds
    for notebook in entry.notebooks:
        for comment in notebook.comments:
            outcome = outcomes.get(names[comment.cell_id].removesuffix("-answer"))
            comment.auto_comment = (
                outcome.notice if outcome and outcome.status == "not_run" else None
            )
    sheet = _commit(gradebook, course, entry, sheets.of_entry(entry, names, points))
    notes = work.notes + _misplaced(asked, work)
    now = Basis(
        work.digest,
        digests,
        points,
        conditions.of(work.student),
        holds,
        old_comments,
        outcomes,
        notes,
    )
    return standing.of_sheet(sheet, now)


def set_marks(
    gradebook: Any, course: Course, sheet: Sheet, marks: dict[str, float | None], no_extra: bool
) -> Sheet:
    """Save marks by hand as Formgrader does, which ends their holds. None removes one."""
    entry = gradebook.find_submission(sheet.lesson, sheet.student)
    for grade in grades_of(entry):
        if grade.name in marks:
            grade.manual_score = marks[grade.name]
            grade.extra_credit = None if no_extra else grade.extra_credit
            grade.needs_manual_grade = is_pending(grade)
    changed = sheets.of_entry(entry, *sheets.cells_of(gradebook, sheet.lesson))
    return _commit(gradebook, course, entry, changed)


def _commit(gradebook: Any, course: Course, entry: Any, sheet: Sheet) -> Sheet:
    """With the late penalty that the scores now call for."""
    penalty = lateness.penalty(course, sheet.student, sheet.raw, sheet.seconds_late)
    for notebook in entry.notebooks:
        notebook.late_submission_penalty = penalty if notebook is entry.notebooks[0] else None
    gradebook.db.commit()
    return replace(sheet, penalty=penalty or 0)


def _holds(sheet: Sheet, before: Basis, replaced: set[str]) -> dict[str, Hold]:
    holds = {
        name: hold for name, hold in before.holds.items() if hold.stands(sheet.marks.get(name))
    }
    for name, mark in sheet.marks.items():
        was = before.points.get(name, mark.most)
        if mark.is_touched and name in replaced:
            holds[name] = Hold(recovery.REPLACED, mark.by_hand, mark.extra)
        elif mark.is_touched and name not in before.points:
            why = "It was marked by hand before the question was removed and put back."
            holds[name] = Hold(why, mark.by_hand, mark.extra)
        elif mark.by_hand is not None and was != mark.most and name not in holds:
            why = f"It was marked by hand out of {was:g}, and is now worth {mark.most:g}."
            holds[name] = Hold(why, mark.by_hand, mark.extra)
    return holds


def _is_unanswered(question: Question, work: Submission) -> bool:
    """Only if there is nothing at all that the marker would have to read."""
    return (
        bool(question.blanks)
        and not work.unreadable
        and _is_untouched(question, work)
        and not any(
            each.question == question.name or additions.may_answer(each, question)
            for each in work.additions
        )
    )


def _is_untouched(question: Question, work: Submission) -> bool:
    return all(
        name in work.texts and not answers.differs(work.texts[name], given)
        for name, given in question.blanks.items()
    )


def _misplaced(asked: list[Question], work: Submission) -> list[str]:
    beside = {each.question for each in work.additions}
    return [
        f"{question.name}: the answer cell is untouched, and the student added a cell beside it."
        for question in asked
        if question.is_judged and question.name in beside and _is_untouched(question, work)
    ]
