"""From the body of a request to the task that answers it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from memclinic.checks import catalogue
from memclinic.checks.remote import wire
from memclinic.checks.version import version
from memclinic.errors import UnusableInput
from memclinic.grading.jobs import Job
from memclinic.runner import bodies, tasks
from memclinic.runner.limits import Limits, Refusal

if TYPE_CHECKING:
    from memclinic.runner.courses import Served

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    task: tasks.Task
    needs: tuple[str, ...]
    not_run: Callable[[str], wire.AnyResult]  # makes the result that gives a reason
    exercise: str = ""  # of a learner's check


class _Versioned(wire.Form):
    version: str


def parse(body: bytes, role: str, course: "Served | None", limits: Limits) -> Order:
    bodies.check_shape(body, limits)
    try:
        # First, because another version's request may have another form.
        if wire.read(_Versioned, body).version != version():
            message = (
                f"The runner has version {version()}. Install the same one as your instructor."
            )
            raise Refusal(409, "another-version", message)
        request = wire.read(wire.Request, body).root
    except wire.Malformed as error:
        raise Refusal(422, "malformed", f"The request cannot be used. {error}") from None
    if isinstance(request, wire.RunRequest):
        return _run(request, limits)
    try:
        return _check(request, role, course)
    except (UnusableInput, OSError) as error:  # it may quote a private check
        log.error("The course cannot be used. %s", error)
        message = "The runner cannot read its course. Its terminal says why."
        raise Refusal(503, "unavailable", message, 60) from None


def _check(request: wire.CheckRequest, role: str, course: "Served | None") -> Order:
    if request.graded and role != "grader":
        raise Refusal(403, "wrong-role", "Only a grader's token can have an answer graded.")
    if course:
        course.refresh()
    if not (exercise := catalogue.exercises().get(request.exercise)):
        message = f"There is no exercise {request.exercise} here."
        advice = "" if course else " An instructor's own needs `memclinic runner --course DIR`."
        raise Refusal(422, "unknown-exercise", message + advice)
    if request.digest != exercise.digest:
        message = f"Your checks of {exercise.id} differ from the runner's. Fetch the lesson again."
        raise Refusal(409, "another-version", message)
    if not request.graded:
        job = Job.of(exercise, request.source, seed=0)
        task = partial(tasks.check, job, request.project, request.pictures)
        return Order(task, exercise.needs, wire.CheckResult.not_run, exercise.id)
    if not course:
        raise Refusal(422, "no-course", "To grade, the runner must be started with --course.")
    return Order(
        partial(tasks.grade, course.graded_job(exercise, request.source, request.student)),
        exercise.needs,
        lambda why: wire.GradedResult(status="not_run", message=why),
    )


def _run(request: wire.RunRequest, limits: Limits) -> Order:
    if (request.seconds or 0) > limits.program_seconds:
        message = f"A program may run for {limits.program_seconds:g} seconds on this runner."
        raise Refusal(422, "too-long", message)
    program = request.program()
    task = partial(tasks.run, program, version())
    return Order(task, tuple(tasks.needs_of(program)), lambda why: wire.RunResult(not_run=why))
