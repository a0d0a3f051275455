"""The instructor's decisions on marks, made without Formgrader."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from memclinic.errors import UnusableInput
from memclinic.grading import batch, questions, roster, scores, standing
from memclinic.grading.layout import Course
from memclinic.grading.standing import PENALTY, Standing
from memclinic.templates import points

Decision = Literal["keep", "clear"] | float


@dataclass(frozen=True)
class Choice:
    lessons: list[str]
    student: str | None = None
    question: str | None = None
    all_pending: bool = False  # a mark is for everyone who has no score for the question


def standings(course: Course, gradebook: Any, choice: Choice) -> list[tuple[str, str, Standing]]:
    """Lesson, student and standing of each submission that is chosen."""
    lessons = choice.lessons
    if choice.question:
        asked = {name: [q.name for q in questions.of(course.template(name))] for name in lessons}
        if not (lessons := [name for name in lessons if choice.question in asked[name]]):
            raise UnusableInput(f"There is no question {choice.question!r} in these lessons.")
    given = {person.given_id: person.id for person in roster.load(course)}
    who = choice.student and given.get(choice.student, choice.student)
    found = [
        (lesson, student, now)
        for lesson in lessons
        for student, now in standing.of_lesson(course, gradebook, lesson, who).items()
    ]
    if choice.student and not found:
        raise UnusableInput(f"No student with the ID {choice.student!r} has handed this in.")
    return found


def decide(course: Course, gradebook: Any, choice: Choice, decision: Decision) -> list[str]:
    """Keep or clear the marks that are held, or give a mark. Says what was done.

    One student's mark for one question can be changed whether it is held or not. If any decision
    is refused, none is made.
    """
    is_single = bool(choice.student and choice.question)
    if not isinstance(decision, str) and not (is_single or choice.question and choice.all_pending):
        raise UnusableInput(
            "Say whose mark it is, and for what, with --student (or --all-pending) and --question."
        )
    found, planned = standings(course, gradebook, choice), []
    if (is_single or choice.all_pending) and len({lesson for lesson, *_ in found}) > 1:
        raise UnusableInput(f"Several lessons have {choice.question}. Choose one with --lessons.")
    for lesson, student, now in found:
        names = [name for name in now.held if choice.question in (None, name)]
        if choice.all_pending:
            names = [name for name in now.pending if name == choice.question]
        elif is_single and decision != "keep":
            names = [str(choice.question)]
        if not names:
            continue
        # The penalty is worked out again anyway.
        if not now.sheet or set(now.changes) - {PENALTY} or set(names) - now.sheet.marks.keys():
            raise UnusableInput(f"{student}, {lesson} must be graded first. {now.why}")
        planned.append((now, {name: _mark(now, name, decision) for name in names}))
    done = []
    for now, marks in planned:
        assert now.sheet and now.basis
        sheet = scores.set_marks(gradebook, course, now.sheet, marks, decision == "clear")
        holds = {name: now.basis.holds[name] for name in now.held if name not in marks}
        batch.republish(course, sheet, replace(now.basis, holds=holds))
        for name in marks:
            mark = sheet.marks[name]
            score = (
                "pending" if mark.score is None else f"{points(mark.score)} of {points(mark.most)}"
            )
            how = "" if mark.by_hand is None else ", marked by hand"
            done.append(f"{sheet.student}, {name}: {score}{how}.")
    return done


def _mark(now: Standing, name: str, decision: Decision) -> float | None:
    assert now.sheet
    mark = now.sheet.marks[name]
    if decision == "clear":
        return None
    value = mark.by_hand if isinstance(decision, str) else decision
    if value is not None and not (math.isfinite(value) and 0 <= value <= mark.most):
        raise UnusableInput(
            f"{now.sheet.student}, {name}: a mark must be from 0 to {points(mark.most)}, and cannot "
            f"be {value:g}. Give one with --points."
        )
    return value
