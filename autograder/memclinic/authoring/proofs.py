"""One thing that `verify` proves, and running many of them at once."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from memclinic.checks import canaries
from memclinic.checks.judge import Status, Verdict
from memclinic.checks.remote.routing import DECLINED
from memclinic.running import machine
from memclinic.running.supervision.crews import crew


@dataclass(frozen=True)
class Proof:
    subject: str  # an exercise or a lesson
    case: str
    verdict: Status
    message: str = ""

    def is_bad(self, required: list[str]) -> bool:
        """The machine has what is required, so only the want of something else excuses not run.

        To require a GPU is to require the whole course.
        """
        if self.verdict != "not_run" or not required:
            return self.verdict == "failed"
        return "gpu" in required or not wants(self.message)


def wants(text: str) -> list[str]:
    """The sentences in `text` that name something which this machine lacks, or its runner."""
    lacks = [machine.lacking([need]) for need in machine.NEEDS]
    if machine.find("gpu").present:  # which the installed TensorRT may not support
        lacks.append(canaries.UNPROVED)
    return [lack for lack in lacks if lack and lack in text] or runner_wants(text)


def runner_wants(text: str) -> list[str]:
    """The first sentence in which a runner says that it lacks something, if there is one."""
    causes = f"This needs|{re.escape(canaries.UNPROVED)}"
    return re.findall(rf"{re.escape(DECLINED)} ((?:{causes}).*?\.)(?:\s|$)", text)[:1]


def unjudged(verdict: Verdict, case: str) -> Proof | None:
    """The proof of a case that got no verdict. A check that broke fails it, on any machine."""
    if verdict.status != "not_run":
        return None
    is_wrong = verdict.broken or verdict.held
    return Proof(verdict.exercise.id, case, "failed" if is_wrong else "not_run", verdict.message)


def prove(work: list[Callable[[], Proof]], jobs: int | None = None) -> Iterator[Proof]:
    with crew(jobs or len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(lambda task: task(), work)
