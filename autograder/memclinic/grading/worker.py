"""Judges a job on this machine, and tells the machine's failures from the answer's."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from memclinic.checks.cases import judging
from memclinic.checks.cases.bank import Files
from memclinic.checks.cases.drawing import Case
from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.judge import Execute, Verdict, inputs_of, judge
from memclinic.checks.version import version
from memclinic.errors import RunnerFault
from memclinic.grading import jobs, private, stations
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.stations import Isolation as Isolation
from memclinic.memory.pictures import drawn_in_time
from memclinic.notebook import cards
from memclinic.running import machine
from memclinic.running.programs import Program
from memclinic.running.sandbox import box, gpu_memory

T = TypeVar("T")
TRIES = 3
# Failures that a full disk, a taken GPU or the kernel's out-of-memory killer would also cause.
AMBIGUOUS = re.compile(
    "No space left|quota exceeded|out ?of ?memory|ALLOC_FAILED|Cannot allocate memory|signal 9"
    "|run was killed|temporarily unavailable|busy or unavailable|initiali[sz]ation|unknown error"
    "|No CUDA GPUs|no CUDA-capable|NVIDIA driver|CUDA driver"
    "|status 127",  # a child that could not start, or could not write its report
    re.I,
)
HEALTH = "open('trial', 'wb').write(bytes(1 << 24))\n"
GPU_HEALTH = "import torch\nassert torch.ones(1 << 26, device='cuda')[-1].item() == 1\n"


@dataclass(frozen=True)
class Survey:
    obstacle: str | None  # why no sandbox can start
    lacking: dict[str, str]  # by exercise, why it cannot be run
    caveat: str = ""  # how the shares of GPU memory fall short


def survey(needs: dict[str, list[str]], isolation: Isolation) -> Survey:
    """`needs` are by exercise, as a worker does not know a course's own."""
    lacking = {name: missing for name in needs if (missing := machine.lacking(needs[name]))}
    if not isolation.sandboxed:
        return Survey(None, lacking)
    return Survey(box.obstacle(isolation.hidden), lacking, gpu_memory.caveat())


def work(job: Job, isolation: Isolation, ticket: str = "") -> Outcome:
    try:
        return _outcome(job, verdict_of(job, isolation, ticket))
    except RunnerFault as error:
        return jobs.runner_failure(str(error))


def verdict_of(
    job: Job, isolation: Isolation, ticket: str = "", case: tuple[Case, Files] | None = None
) -> Verdict:
    """Raises RunnerFault if the machine fails. A `case` is judged in place of the job's source."""
    require_version(job.version)
    exercise = job.posed()

    def once(execute: Execute) -> Verdict:
        if case:
            return judging.judge(*case, job.seed, execute, posed=exercise)
        return judge(exercise, job.source, job.seed, execute, job.owner)

    def surely(execute: Execute) -> Verdict:
        if not _ambiguous(verdict := once(execute)):
            return verdict
        _prove_health(exercise, execute)
        return once(execute)

    return attempt(surely, isolation, stations.uses_gpu(exercise.needs), ticket)


def require_version(wanted: str) -> None:
    if wanted != version():
        raise RunnerFault("A worker has another version of memclinic.")


def attempt(action: Callable[[Execute], T], isolation: Isolation, on_gpu: bool, ticket: str) -> T:
    """Try again after a failure of the machine, and raise RunnerFault after the last."""
    for _ in range(TRIES):
        try:
            with stations.occupied(isolation, on_gpu, ticket) as execute:
                return action(execute)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
    raise RunnerFault(cause)


def _ambiguous(verdict: Verdict) -> bool:
    """Any one of a case's symptoms may have failed because of the machine."""
    faults = [verdict.fault, *(r.fault for r in verdict.results if verdict.exercise.project)]
    printed = " ".join(run.printed for run in (verdict.run, *verdict.run.scenarios.values()))
    on_gpu = stations.uses_gpu(verdict.exercise.needs)
    for fault in filter(None, faults):
        waited = on_gpu and fault.kind in ("endless-loop", "deadlock")
        if waited or AMBIGUOUS.search(f"{fault.message} {fault.log} {printed}"):
            return True
    return False


def _prove_health(exercise: Exercise, execute: Execute) -> None:
    if stations.uses_gpu(exercise.needs):
        run = execute(Program("python", HEALTH + GPU_HEALTH, needs=("gpu",)))
    else:
        run = execute(Program("python", HEALTH))
    if run.outcome != "finished":
        cause = run.fault.message if run.fault else run.not_run
        raise RunnerFault(f"A program that is known to be right failed too. {cause}")


def _outcome(job: Job, verdict: Verdict) -> Outcome:
    if verdict.broken:
        return jobs.runner_failure(verdict.message)
    if verdict.held:
        return Outcome("not_run", verdict.message, "held", held=verdict.held)
    if verdict.status == "passed" and job.private_checks:
        seen = Seen(inputs_of(verdict.exercise, job.seed), verdict.run)
        try:
            failure = private.first_failure(job.private_checks, seen)
        except Exception as error:
            return jobs.runner_failure(f"private/{job.exercise}.py raised {error!r}.")
        if failure:
            message = "It passed the lesson's checks, and failed one that the instructor added."
            return Outcome("failed", message, f"private: {failure[0]}", "", ": ".join(failure))
    try:
        run = replace(verdict.run, output=drawn_in_time(verdict.run.output))
        html = cards.of_verdict(replace(verdict, run=run)).html
    except Exception:  # what a broken answer reports may be undrawable, and the verdict stands
        html = ""
    reason = verdict.fault.kind if verdict.fault else ""
    share = (verdict.points or 0) / verdict.exercise.points
    return Outcome(verdict.status, verdict.message[:2000], reason, html, share=share)
