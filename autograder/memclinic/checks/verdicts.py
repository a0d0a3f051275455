"""What judging an answer gives, and how one check is applied."""

from dataclasses import dataclass, field
from typing import Literal

from memclinic.checks.exercise import Check, Exercise, Failure, Seen
from memclinic.running.programs import Run
from memclinic.running.reports.faults import Fault

Status = Literal["passed", "failed", "not_run"]
BLIND = (
    "The memory guard did not notice a known dangling read on this machine, so it cannot vouch "
    "for yours. It needs Linux with glibc, and a PyTorch that uses the C library's allocator."
)
BROKEN = (
    "The course's own check `{}` of {} is broken: it raised {!r}. That is a fault of the "
    "course and not of your answer. Please report it, with your answer."
)
HELD = (
    "This answer interferes with the way in which the check observes it. {} "
    "In a graded course, such an answer is held for the instructor to look at."
)


@dataclass(frozen=True)
class Result:
    """One check's outcome: its line of the contract, and how the answer broke it, if it did."""

    contract: str
    fault: Fault | None
    points: int = 0  # what it earned by itself, as each symptom of a case does
    remark: str = ""
    account: str = ""  # of a symptom that is solved: how an expert would have found it, in Markdown


@dataclass(frozen=True)
class Verdict:
    exercise: Exercise
    source: str = ""
    run: Run = field(default_factory=Run)
    results: list[Result] = field(default_factory=list)
    not_run: str | None = None
    broken: bool = False  # it was not run because one of our own checks raised an error
    changes: str = ""  # of a case: a diff from the project that was drawn
    held: str = ""  # why the instructor must look at the answer, which until then is not run

    @property
    def fault(self) -> Fault | None:
        return self.run.fault or next((r.fault for r in self.results if r.fault), None)

    @property
    def status(self) -> Status:
        return "failed" if self.fault else "not_run" if self.not_run else "passed"

    @property
    def points(self) -> int | None:
        """None if the exercise was not run, which is not the same as zero."""
        earned = sum(result.points for result in self.results)
        return {"passed": self.exercise.points, "failed": earned, "not_run": None}[self.status]

    @property
    def message(self) -> str:
        if self.exercise.project and (failed := [r for r in self.results if r.fault]):
            return " ".join(f"✗ {r.contract}. {r.fault and r.fault.message}" for r in failed)
        return self.fault.message if self.fault else self.not_run or "All checks passed."


def hold(exercise: Exercise, source: str, run: Run) -> Verdict:
    """Nothing that a tampered run reports can be trusted, so it neither passes nor fails."""
    printed = Run(output=run.output, tampered=run.tampered)
    return Verdict(exercise, source, printed, not_run=HELD.format(run.tampered), held=run.tampered)


def apply(check: Check, seen: Seen) -> Result:
    contract = " ".join((check.__doc__ or check.__name__).split())
    try:
        check(seen)
    except Failure as failure:
        return Result(
            contract, Fault(check.__name__, "", str(failure), failure.lines, failure.picture)
        )
    return Result(contract, None)
