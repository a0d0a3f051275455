"""Proves that the solution of an instructor's own exercise passes as `grade` will judge it."""

from collections.abc import Callable
from functools import partial

from memclinic.authoring import lessons
from memclinic.authoring.proofs import Proof
from memclinic.checks import catalogue, own
from memclinic.grading import private, worker
from memclinic.grading.jobs import Job
from memclinic.grading.layout import Course
from memclinic.running.sandbox import box

CASE = "solution, as grade judges it"


def plan(course: Course, names: list[str]) -> list[Callable[[], Proof]]:
    """With the course's seed and private checks, and in the sandbox."""
    checks, obstacle = private.read(course.private), box.obstacle((course.folder,))
    return [
        partial(
            _prove,
            course,
            obstacle,
            Job.of(catalogue.find(name), written.solution, course.seed, checks.get(name, "")),
        )
        for lesson in names
        for name, written in lessons.read(lesson, course.folder / own.AUTHORED).written.items()
    ]


def _prove(course: Course, obstacle: str | None, job: Job) -> Proof:
    if obstacle:
        return Proof(job.exercise, CASE, "not_run", obstacle)
    outcome = worker.work(job, worker.Isolation(hidden=(course.folder,)))
    status = "failed" if outcome.runner_failed or outcome.held else outcome.status
    return Proof(
        job.exercise, CASE, status, outcome.confidential or outcome.held or outcome.message
    )
