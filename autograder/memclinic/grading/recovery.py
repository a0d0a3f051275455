"""Works out the basis of scores that have none on record, as in a course of an earlier release."""

import re

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading import additions, basis, questions, submissions
from memclinic.grading.basis import Basis, Hold
from memclinic.grading.layout import Course
from memclinic.grading.sheets import Sheet
from memclinic.notebook import cells

FENCE = re.compile(r"(`{3,})\n(.*)\n\1", re.S)
REPLACED = "The work has changed since it was marked by hand."


def basis_of(course: Course, sheet: Sheet) -> Basis:
    """The one on record, or else what Formgrader's copy of the submission tells."""
    try:
        return basis.load(course, sheet.student, sheet.lesson) or _recover(course, sheet, False)
    except storage.Damaged:
        return _recover(course, sheet, True)


def _recover(course: Course, sheet: Sheet, was_damaged: bool) -> Basis:
    work = submissions.read(course, sheet.student, sheet.lesson)
    asked = questions.of(course.template(sheet.lesson))
    was_replaced = (course.folder / "replaced" / sheet.student / sheet.lesson).is_dir()
    is_later = work.timestamp != sheet.timestamp
    texts, points = _shown(course, sheet)
    if texts:
        changed = {
            question.name
            for question in asked
            for name in question.blanks
            if name in texts and not _is_same(texts[name], work.texts.get(name, ""))
        }
    else:
        changed = {question.name for question in asked if was_replaced or is_later}
    # Added cells were not looked at, so a question that was answered in one got 0.
    overlooked = any(
        additions.bearing_on(question, asked, work.additions)
        for question in asked
        if not question.is_judged
        and (mark := sheet.marks.get(question.name))
        and (mark.automatic, mark.by_hand) == (0, None)
    )
    # Each run used to flag marks for no reason, so the flag alone proves nothing.
    holds = {
        name: Hold(REPLACED, mark.by_hand, mark.extra)
        for name, mark in sheet.marks.items()
        if mark.is_touched and mark.flagged and (was_replaced or was_damaged)
    }
    now = basis.work_on(asked, work)
    return Basis(
        "" if changed or is_later or overlooked or was_damaged else work.digest,
        {name: "" if name in changed else digest for name, digest in now.items()},
        points or sheet.points,
        holds=holds,
        notes=work.notes,
    )


def _shown(course: Course, sheet: Sheet) -> tuple[dict[str, str], dict[str, float]]:
    """The answers that Formgrader shows, and the points that it offers."""
    try:
        notebook = cells.read(
            course.autograded / sheet.student / sheet.lesson / f"{sheet.lesson}.ipynb"
        )
    except UnusableInput:
        return {}, {}
    texts, points = {}, {}
    for cell in cells.cells_of(notebook):
        marks = cells.field(notebook["cells"][cell.index], "metadata", "nbgrader") or {}
        if cell.is_solution:
            texts[cell.names[0]] = cell.written
        if marks.get("grade") or marks.get("task"):
            points[cell.names[0]] = cell.points or 0
    return texts, points


def _is_same(shown: str, text: str) -> bool:
    """A written answer is shown in a fence, and a missing one as its `%%answer` line alone."""
    fenced = FENCE.fullmatch(shown)
    forms = (shown, fenced[2] if fenced else cells.Cell(shown).program)
    return text.strip() in map(str.strip, forms)
