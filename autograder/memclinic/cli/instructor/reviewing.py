"""The command that lists what waits for the instructor, and takes their decisions."""

from typing import Annotated, Any

from typer import Option

from memclinic.cli.instructor.shared import (
    CourseFolder,
    Lessons,
    lesson_list,
    open_course,
    say,
    show,
)
from memclinic.cli.output import Json
from memclinic.errors import UnusableInput


def review(
    folder: CourseFolder,
    lessons: Lessons = None,
    student: Annotated[str | None, Option(metavar="ID", help="Only this student.")] = None,
    question: Annotated[str | None, Option(metavar="ID", help="Only this question.")] = None,
    keep: Annotated[bool, Option("--keep", help="Let the marks that are held count.")] = False,
    clear: Annotated[
        bool, Option("--clear", help="Remove them, so that the automatic scores count.")
    ] = False,
    points: Annotated[
        float | None, Option(help="Give this mark to one student for one question.")
    ] = None,
    all_pending: Annotated[
        bool, Option("--all-pending", help="Give it to everyone who has no score for the question.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the totals that are held, outdated or pending, and keep, clear or give marks by hand."""
    from memclinic.grading import review as reviews
    from memclinic.grading import summary

    if keep + clear + (points is not None) > 1:
        raise UnusableInput("Give only one of --keep, --clear and --points.")
    if all_pending and points is None:
        raise UnusableInput("--all-pending goes with --points and --question.")
    decision: reviews.Decision | None = "keep" if keep else "clear" if clear else points
    rows: list[dict[str, Any]] = []
    with open_course(folder) as course, course.locked(), course.gradebook() as gradebook:
        choice = reviews.Choice(
            course.lessons(lesson_list(lessons)), student, question, all_pending
        )
        if decision is not None:
            nothing = "No score is pending." if all_pending else "No mark is held."
            for line in reviews.decide(course, gradebook, choice, decision) or [nothing]:
                say(line)
        for lesson, name, now in reviews.standings(course, gradebook, choice):
            for wait in summary.waits_of(lesson, now):
                if question and wait.question not in ("", question):
                    continue
                mark = now.sheet.marks.get(wait.question) if now.sheet else None
                rows.append({
                    "student": name, "lesson": lesson, "question": wait.question or None,
                    "status": wait.status, "by_hand": mark and mark.by_hand,
                    "automatic": mark and mark.automatic, "message": wait.why,
                })  # fmt: skip
        summary.Summary(course, gradebook).write()
    show(sorted(rows, key=lambda row: summary.URGENCY.index(row["status"])), as_json)
    if not rows:
        say("Nothing is waiting.")
