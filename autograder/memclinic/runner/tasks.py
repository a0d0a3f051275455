"""What a runner has its workers do. Each task is given the isolation and its ticket last."""

from collections.abc import Callable
from dataclasses import dataclass

from memclinic.checks import canaries
from memclinic.checks.remote import wire
from memclinic.errors import Cancelled, RunnerFault
from memclinic.grading import stations, worker
from memclinic.grading.jobs import Job
from memclinic.grading.stations import Isolation
from memclinic.running import programs
from memclinic.running.programs import Program

Task = Callable[[Isolation, str], wire.AnyResult]


@dataclass(frozen=True)
class Reply:
    json: bytes
    status: str = ""  # of a learner's check
    reason: str = ""

    @classmethod
    def of(cls, result: wire.AnyResult) -> "Reply":
        json = result.model_dump_json().encode()
        if isinstance(result, wire.CheckResult):
            return cls(json, result.status, result.reason)
        return cls(json)


def perform(task: Task, isolation: Isolation, ticket: str) -> Reply | None:
    """None if it was cancelled."""
    try:
        return Reply.of(task(isolation, ticket))
    except Cancelled:
        stations.start(isolation)  # in the turn of the learner who cancelled, not in the next one's
        return None


def check(
    job: Job, project: wire.Project | None, pictures: bool, isolation: Isolation, ticket: str
) -> wire.CheckResult:
    case = (project.case(), project.files) if project else None
    return wire.CheckResult.of(worker.verdict_of(job, isolation, ticket, case), pictures)


def grade(job: Job, isolation: Isolation, ticket: str) -> wire.GradedResult:
    outcome = worker.work(job, isolation, ticket)
    if outcome.runner_failed:
        raise RunnerFault(outcome.confidential)
    return wire.GradedResult(
        status=outcome.status,
        message=outcome.message,
        reason=outcome.reason.partition(":")[0],  # without the name of a private check
        html=outcome.html,
        share=outcome.share,
        held=outcome.held,
    )


def run(program: Program, version: str, isolation: Isolation, ticket: str) -> wire.RunResult:
    worker.require_version(version)

    def action(execute: programs.Execute) -> programs.Run:
        return execute(program) if program.language == "sh" else canaries.run(program, execute)

    on_gpu = stations.uses_gpu(needs_of(program))
    return wire.RunResult.of(worker.attempt(action, isolation, on_gpu, ticket))


def needs_of(program: Program) -> list[str]:
    return programs.needs_of(program)[1]
