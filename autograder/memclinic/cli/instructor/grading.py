"""The command that grades a course."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from memclinic.cli.instructor.shared import (
    CourseFolder,
    Lessons,
    lesson_list,
    open_course,
    say,
    show,
)
from memclinic.cli.output import Json, tracked
from memclinic.errors import RunnerFault, UnusableInput

if TYPE_CHECKING:
    from memclinic.grading.batch import Graded
    from memclinic.grading.summary import Summary
    from memclinic.grading.worker import Survey

MOST_NAMED = 10  # students in one line


def grade(
    folder: CourseFolder,
    lessons: Lessons = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Answers at once. By default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the answers to this Dask cluster.")
    ] = None,
    sandbox: Annotated[bool, Option(help="Isolate the answers, or refuse to grade.")] = True,
    force: Annotated[bool, Option("--force", help="Run answers that were judged before.")] = False,
    as_json: Json = False,
) -> None:
    """Grade into the gradebook, and write feedback and a summary. Exit 1 if the runner failed."""
    from memclinic.checks import catalogue
    from memclinic.grading import batch, marking, publishing, runners
    from memclinic.grading.summary import Summary
    from memclinic.grading.worker import Isolation

    rows: list[dict[str, Any]] = []
    faulty = False
    with open_course(folder) as course, course.locked():
        wanted = [
            (s, name)
            for name in course.lessons(lesson_list(lessons))
            for s in course.students(name)
        ]
        if not wanted:
            raise UnusableInput(
                f"{course.submitted} holds no submissions. Run `memclinic collect`."
            )
        for note in publishing.unreleased(course):
            say(note)
        isolation = Isolation(sandbox, (course.folder,))
        runner = (
            runners.Cluster(isolation, scheduler) if scheduler else runners.Local(isolation, jobs)
        )
        with closing(runner):
            templates = map(course.template, dict.fromkeys(lesson for _, lesson in wanted))
            _announce(runner.survey([e for t in templates for e in marking.exercises_of(t)]))
            where = "in the sandbox" if sandbox else "WITHOUT a sandbox"
            say(f"Grading {len(wanted)} submissions {where}, {runner.width} answers at a time.")
            for graded in tracked(
                batch.grade(course, wanted, runner, force), "Grading", len(wanted)
            ):
                rows += _rows(graded, as_json)
                faulty |= any(outcome.runner_failed for outcome in graded.outcomes.values())
        with course.gradebook() as gradebook:
            summary = Summary(course, gradebook)
        summary.write()
    show(
        sorted(rows, key=lambda row: (row["student"], catalogue.find(row["exercise"]).lesson)),
        as_json,
    )
    _report(summary, {lesson for _, lesson in wanted})
    verdicts = [row["verdict"] for row in rows]
    counts = map(verdicts.count, ("passed", "failed", "not_run"))
    say("{} passed, {} failed, {} not run.".format(*counts) + f" See {folder / 'summary.html'}.")
    if faulty:
        say("The runner failed on some answers, which are pending. Mend it and grade again.")
    raise Exit(int(faulty))


def _announce(surveys: dict[str, "Survey"]) -> None:
    """Refuse if answers could not be isolated, and say what will be left pending."""
    for place, survey in surveys.items():
        if survey.obstacle:
            raise RunnerFault(
                f"No sandbox can start on {place}: {survey.obstacle} Nothing was graded. "
                "--no-sandbox runs students' code with all your own rights."
            )
        if survey.caveat:
            say(f"On {place}: {survey.caveat}")
    by_cause = defaultdict(list)
    for exercise, cause in next(iter(surveys.values())).lacking.items():
        if all(exercise in survey.lacking for survey in surveys.values()):
            by_cause[cause].append(exercise)
    for cause, exercises in by_cause.items():
        say(f"Not run here, and pending until another runner does: {', '.join(exercises)}. {cause}")


def _report(summary: "Summary", lessons: set[str]) -> None:
    for student, lesson, note in sorted(summary.notes()):
        if lesson in lessons:
            say(f"{student}, {lesson}: {note}")
    for lesson, why in summary.unreadable.items():
        say(f"{lesson} is not in the summary. {why}")
    waits = summary.waits()
    for wait, students in waits.items():
        if wait.lesson in lessons or wait.status != "pending":
            more = f" and {len(students) - MOST_NAMED} more" if students[MOST_NAMED:] else ""
            who = ", ".join(students[:MOST_NAMED]) + more
            say(f"{wait.status.capitalize()}: {wait.question or wait.lesson} of {who}. {wait.why}")
    if waits:
        say("`memclinic review` lists all that is waiting, and can keep, clear or give a mark.")


def _rows(graded: "Graded", with_notes: bool) -> Iterator[dict[str, Any]]:
    for name, outcome in graded.outcomes.items():
        points = graded.points[name]
        notes = graded.work.notes if graded.work.unreadable and with_notes else []
        said = f"To be marked by hand. {outcome.held}" if outcome.held else outcome.message
        yield {
            "student": graded.work.student,
            "exercise": name,
            "verdict": outcome.status,
            "points": int(points) if points is not None and points == int(points) else points,
            "message": " ".join(filter(None, (said, outcome.confidential, *notes))),
        }
