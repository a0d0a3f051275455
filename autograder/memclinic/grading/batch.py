"""Grades a class: runners judge the answers, and this process alone writes the results."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any

import nbformat

from memclinic.grading import (
    basis,
    jobs,
    marking,
    pages,
    private,
    receipts,
    scores,
    standing,
    submissions,
)
from memclinic.grading.basis import Basis, Conditions
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.layout import Course
from memclinic.grading.runners import Runner
from memclinic.grading.sheets import Sheet
from memclinic.grading.standing import Standing
from memclinic.grading.submissions import Submission

POLL_SECONDS = 5
SUBMISSIONS_PER_THREAD = 3  # in hand at once, so that memory does not grow with the class


@dataclass(frozen=True)
class Graded:
    work: Submission
    outcomes: dict[str, Outcome]
    points: dict[str, float | None]  # manual marks included, and None for one that is held


@dataclass
class _Waiting:
    work: Submission
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    awaited: dict[str, Job] = field(default_factory=dict)


def grade(
    course: Course, wanted: list[tuple[str, str]], runner: Runner, force: bool = False
) -> Iterator[Graded]:
    """Grade each (student, lesson). An answer that was judged before is not run again."""
    conditions = {lesson: Conditions(course, lesson) for lesson in {pair[1] for pair in wanted}}
    checks, kept = private.read(course.private), course.outcomes

    def open_submission(student: str, lesson: str) -> _Waiting:
        item = _Waiting(submissions.read(course, student, lesson))
        for name, job in marking.plan(course, item.work, checks).items():
            if isinstance(job, Outcome):
                item.outcomes[name] = job
            elif not force and (known := jobs.recall(kept, job)):
                item.outcomes[name] = known
            else:
                item.awaited[name] = job
        return item

    with course.gradebook() as gradebook:
        # First, so that a run which is killed leaves no score for work that has since changed.
        for student, lesson in wanted:
            is_known = scores.find(gradebook, lesson, student)
            if is_known and (awaited := open_submission(student, lesson).awaited):
                scores.withdraw(gradebook, lesson, student, awaited)
        for item in _judged((open_submission(*pair) for pair in wanted), runner, course):
            yield _write(gradebook, course, item, conditions[item.work.lesson])


def _judged(items: Iterable[_Waiting], runner: Runner, course: Course) -> Iterator[_Waiting]:
    waiting: list[_Waiting] = []
    running: dict[Job, Future[Outcome]] = {}  # students with the same answer share a job

    def drain(down_to: int) -> Iterator[_Waiting]:
        while len(waiting) > down_to:
            if all(item.awaited for item in waiting):
                for job, outcome in _finished(running, runner):
                    jobs.keep(course.outcomes, job, outcome)
                    # What a better machine found for the same job still holds.
                    outcome = jobs.recall(course.outcomes, job) or outcome
                    for item in waiting:
                        if item.awaited.get(job.exercise) == job:
                            del item.awaited[job.exercise]
                            item.outcomes[job.exercise] = outcome
            yield from (item for item in waiting if not item.awaited)
            waiting[:] = [item for item in waiting if item.awaited]

    for item in items:
        waiting.append(item)
        for job in item.awaited.values():
            if job not in running:
                running[job] = _submit(runner, job)
        yield from drain(SUBMISSIONS_PER_THREAD * runner.width)
    yield from drain(0)


def _submit(runner: Runner, job: Job) -> Future[Outcome]:
    try:
        return runner.submit(job)
    except Exception as error:  # the scheduler has gone
        failed: Future[Outcome] = Future()
        failed.set_exception(error)
        return failed


def _finished(running: dict[Job, Future[Outcome]], runner: Runner) -> Iterator[tuple[Job, Outcome]]:
    quiet = not wait(running.values(), POLL_SECONDS, FIRST_COMPLETED).done
    for job, future in list(running.items()):
        if future.done():
            try:
                outcome = future.result()
            except Exception as error:
                outcome = jobs.runner_failure(f"{type(error).__name__}: {error}")
        elif quiet and runner.stranded(job):
            future.cancel()
            outcome = jobs.runner_failure("No worker that could run it was left.")
        else:
            continue
        del running[job]
        yield job, outcome


def _write(gradebook: Any, course: Course, item: _Waiting, conditions: Conditions) -> Graded:
    work, template = item.work, course.template(item.work.lesson)
    outcomes = {name: item.outcomes[name] for name in marking.exercises_of(template)}
    now = scores.record(gradebook, course, work, outcomes, conditions)
    _publish(course, work, now)
    marks = now.sheet.marks if now.sheet else {}
    points = {name: None if name in now.held else mark.score for name, mark in marks.items()}
    return Graded(work, outcomes, points)


def republish(course: Course, sheet: Sheet, stored: Basis) -> None:
    """Bring a submission's pages up to date with its marks, and judge nothing."""
    basis.amend(course, sheet.student, sheet.lesson, stored)
    work = submissions.read(course, sheet.student, sheet.lesson)
    whole = basis.with_cards(course, sheet.student, sheet.lesson, stored)
    if whole and work.digest == whole.files:
        _publish(course, work, standing.of_sheet(sheet, whole))


def _publish(course: Course, work: Submission, now: Standing) -> None:
    assert now.basis
    notebook = marking.graded_notebook(course.template(work.lesson), work, now)
    for root, suffix, text in (
        (course.autograded, "ipynb", nbformat.v4.writes(notebook) + "\n"),
        (course.feedback, "html", pages.feedback(course, work, now)),
    ):
        path = root / work.student / work.lesson / f"{work.lesson}.{suffix}"
        receipts.write(course, work, path, text)
    basis.save(course, work.student, work.lesson, now.basis)  # last, as it says that all is done
