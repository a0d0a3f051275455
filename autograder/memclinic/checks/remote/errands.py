"""Has a runner do what the judge and `programs.run` do here, and gives back the same records."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from memclinic.checks.cases import bank, drawing, packing
from memclinic.checks.cases.drawing import Case
from memclinic.checks.exercise import Exercise
from memclinic.checks.remote import client, luggage, wire
from memclinic.checks.remote.connections import Connection
from memclinic.checks.verdicts import Verdict
from memclinic.checks.version import version
from memclinic.errors import Unavailable, UnusableInput
from memclinic.running import programs
from memclinic.running.programs import Program, Run

RUNS = 3  # a runner judges an answer twice if it doubts its own health, and tries that in between
BRIEF_SECONDS = 0.9  # a request is in the queue for a moment even if the runner is idle
STRICTER = (
    "The runner at {0} allows less {1} than your course does, and your answer ran out of {1} "
    "there. Ask your instructor to start the runner with `--course`."
)


@dataclass(frozen=True)
class Errands:
    """Each method raises Unavailable if the runner gives no result."""

    connection: Connection
    show: Callable[[str, bool], None]
    pictures: bool
    patience: float | None

    def about(self) -> wire.About:
        return client.about(self.connection)

    def check(self, exercise: Exercise, source: str) -> Verdict:
        verdict = self._check(exercise, source, None)
        with suppress(UnusableInput):  # the verdict says what is wrong with the cell
            if exercise.project and (packed := packing.unpack(source)):
                return _with_accounts(verdict, drawing.of_owner(exercise.project, packed.owner))
        return verdict

    def check_case(self, case: Case, files: bank.Files) -> Verdict:
        points = bank.POINTS_A_BUG * len(drawing.bugs_of(case))
        exercise = replace(bank.project(case.project).exercise, points=points)
        with _sending():
            project = wire.Project.of(case, files)
        return _with_accounts(self._check(exercise, "", project), case)

    def run(self, program: Program, whole_folder: bool) -> Run:
        if sum(array.nbytes for array in program.inputs.values()) > wire.MOST_INPUT_BYTES:
            most = wire.MOST_INPUT_BYTES // wire.MB
            raise Unavailable(f"A runner takes {most} MB of --input arrays in all.", lasting=False)
        packed = luggage.pack(program, whole_folder)
        with _sending():
            request = wire.RunRequest.of(replace(program, files=packed.files), version())
        limits = program.limits or programs.default_limits(program.language, program.needs)
        run = self._ask(request, wire.RunResult, limits.seconds).run()
        remarks = [run.caveat, luggage.unpack(packed, run.files)]
        return replace(run, caveat=" ".join(filter(None, remarks)))

    def _check(self, exercise: Exercise, source: str, project: wire.Project | None) -> Verdict:
        with _sending():
            request = wire.CheckRequest(
                version=version(),
                exercise=exercise.id,
                digest=exercise.digest,
                source=source,
                project=project,
                pictures=self.pictures,
            )
        result = self._ask(request, wire.CheckResult, exercise.limits().seconds)
        if shortage := _shortage(exercise, result):
            raise Unavailable(STRICTER.format(self.connection.url, shortage), lasting=False)
        verdict = result.verdict(exercise, "" if exercise.project else source)
        if verdict.status == "failed" and (verdict.points or 0) >= exercise.points:
            raise Unavailable(f"The runner at {self.connection.url} sent an impossible score.")
        return verdict

    def _ask(
        self, request: wire.CheckRequest | wire.RunRequest, form: type[client.Result], limit: float
    ) -> client.Result:
        began, shown, url = time.monotonic(), None, self.connection.url

        def watch(job: wire.Job) -> None:
            nonlocal shown
            is_wait = job.state == "queued" and time.monotonic() - began > BRIEF_SECONDS
            if job.state == "running":
                text = f"Running on the runner at {url} …"
            elif is_wait:
                place = f"number {job.position}" if job.position else "waiting"
                text = f"You are {place} in the queue of the runner at {url} …"
            else:
                text = f"Sent to the runner at {url} …"
            if text != shown:
                self.show(shown := text, is_wait)

        patience = self.patience or client.PATIENCE_SECONDS + RUNS * limit
        return client.ask(self.connection, request, form, watch, patience)


def _shortage(exercise: Exercise, result: wire.CheckResult) -> str:
    """What the answer ran out of, if the learner's course would have allowed it more."""
    ours = exercise.limits()
    theirs = replace(exercise, seconds=result.seconds, megabytes=result.megabytes).limits()
    faults = [result.run.fault, *(row.fault for row in result.rows)]
    kinds = {fault.kind for fault in faults if fault}
    if theirs.seconds < ours.seconds and kinds.intersection(programs.TIMEOUTS):
        return "time"
    return "memory" if theirs.memory_bytes < ours.memory_bytes and "out-of-memory" in kinds else ""


@contextmanager
def _sending() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise client.unsendable(error) from None


def _with_accounts(verdict: Verdict, case: Case) -> Verdict:
    """An account is Markdown, with links and images, so it is never taken from a runner."""
    accounts = [drawing.worded(case, bug.account) for bug in drawing.bugs_of(case)]
    results = [
        replace(result, account=account) if result.points else result
        for result, account in zip(verdict.results, accounts, strict=False)
    ]
    return replace(verdict, results=results + verdict.results[len(results) :])
