"""What can be asked of a runner. `routing.py` decides when to ask."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from pydantic import ValidationError

from memclinic.checks.remote import transport, wire
from memclinic.checks.remote.connections import Connection as Connection
from memclinic.checks.remote.transport import Exchange, Link
from memclinic.checks.version import version
from memclinic.errors import Unavailable as Unavailable
from memclinic.errors import UnusableInput

PATIENCE_SECONDS = 600.0  # in the queue and for the runner's first builds
POLL_SECONDS, SHORTEST_POLL_SECONDS = 5, 0.05
RETRIES, RETRY_SECONDS = 2, 0.5
CANCEL_SECONDS = 2.0

Result = TypeVar("Result", wire.CheckResult, wire.RunResult, wire.GradedResult)
Watch = Callable[[wire.Job], None]


def about(connection: Connection) -> wire.About:
    """Raises Unavailable unless the runner takes the token and has this version of the course."""
    with closing(Link(connection)) as link:
        found = link.finish(link.start("GET", "runner"), wire.About, transport.SILENT_SECONDS)
    if found.version != version():
        raise link.failure(
            f"has another version of the course ({found.version}) than this machine ({version()}). "
            "Install the same one on both."
        )
    return found


def ask(
    connection: Connection,
    request: wire.CheckRequest | wire.RunRequest,
    expected: type[Result],
    watch: Watch | None = None,
    patience: float = PATIENCE_SECONDS,
    learner: str = "",
) -> Result:
    """Send a request and wait for its result, or raise Unavailable. An interrupt cancels it there.

    `watch` is given the job after each reply that is not the result.
    """
    body, deadline = request.model_dump_json().encode(), time.monotonic() + patience
    with closing(Link(connection, learner)) as link:
        posted = Exchange()  # made first, so that no interrupt can lose the job's id
        try:
            link.start("POST", "jobs", body, into=posted)
            allowed = transport.LONGEST_SECONDS + len(body) / transport.SLOWEST_UPLOAD
            job = link.finish(posted, wire.Job, min(allowed, patience))
            while job.state != "done":
                if (left := deadline - time.monotonic()) <= 0:
                    place = "still in its queue" if job.state == "queued" else "not finished"
                    raise link.failure(
                        f"gave no result in {patience:.0f} seconds. Your request was {place}, "
                        "and is cancelled."
                    )
                if watch:
                    watch(job)
                # The first polls are short, so that a wait is soon told from a moment in the queue.
                held = 1 if patience - left < 1 else POLL_SECONDS
                job = _poll(link, job, min(held, math.ceil(left)), left)
        except BaseException:
            _cancel(link, posted)
            raise
    if not isinstance(job.result, expected):
        raise link.failure("ended the request with no result. Try again.", lasting=False)
    return job.result


def _poll(link: Link, job: wire.Job, held: int, left: float) -> wire.Job:
    retries, began = RETRIES, time.monotonic()
    while True:
        try:
            exchange = link.start("GET", f"jobs/{job.id}?wait={held}", held=held)
            latest = link.finish(exchange, wire.Job, min(transport.LONGEST_SECONDS, left + 2))
            break
        except Unavailable as error:
            if not error.passing or not retries:
                raise
            retries -= 1
            time.sleep(RETRY_SECONDS)
    if latest.id != job.id:
        raise link.failure("replied about another request than yours.")
    if latest.state == job.state:  # a runner that never waits must not be asked without pause
        time.sleep(max(began + SHORTEST_POLL_SECONDS - time.monotonic(), 0))
    return latest


def _cancel(link: Link, posted: Exchange) -> None:
    """If this does not arrive, the runner cancels the job when nobody asks about it any more."""
    with suppress(Unavailable):
        job = link.finish(posted, wire.Job, CANCEL_SECONDS)
        link.finish(link.start("DELETE", f"jobs/{job.id}"), wire.Job, CANCEL_SECONDS)


def unsendable(error: ValidationError) -> Unavailable:
    return Unavailable(
        f"This cannot be sent to a runner ({wire.first_fault(error)}).", lasting=False
    )


def graded(
    connection: Connection,
    exercise_id: str,
    source: str,
    student: str,
    digest: str = "",
    patience: float = PATIENCE_SECONDS,
) -> wire.GradedResult:
    """Grading's outcome, for a token of the role grader. Any trouble gives not run, with the reason."""
    try:
        request = wire.CheckRequest(
            version=version(),
            exercise=exercise_id,
            digest=digest,
            source=source,
            graded=True,
            student=student,
        )
        return ask(connection, request, wire.GradedResult, patience=patience)
    except ValidationError as error:
        return wire.GradedResult(status="not_run", message=str(unsendable(error)))
    except (Unavailable, UnusableInput) as error:
        return wire.GradedResult(status="not_run", message=str(error))
