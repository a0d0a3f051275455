"""Runs an answer and applies its exercise's checks. Every verdict comes from here."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from memclinic.checks import canaries
from memclinic.checks.exercise import Check, Exercise, Failure, Seen
from memclinic.running import programs
from memclinic.running.programs import Execute, Program, Run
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


@dataclass(frozen=True)
class Result:
    """One check's outcome: its line of the contract, and how the answer broke it, if it did."""

    contract: str
    fault: Fault | None


@dataclass(frozen=True)
class Verdict:
    exercise: Exercise
    source: str = ""
    run: Run = field(default_factory=Run)
    results: list[Result] = field(default_factory=list)
    not_run: str | None = None
    broken: bool = False  # it was not run because one of our own checks raised an error

    @property
    def fault(self) -> Fault | None:
        return self.run.fault or next((r.fault for r in self.results if r.fault), None)

    @property
    def status(self) -> Status:
        return "failed" if self.fault else "not_run" if self.not_run else "passed"

    @property
    def points(self) -> int | None:
        """None if the exercise was not run, which is not the same as zero."""
        return {"passed": self.exercise.points, "failed": 0, "not_run": None}[self.status]

    @property
    def message(self) -> str:
        return self.fault.message if self.fault else self.not_run or "All checks passed."


def judge(
    exercise: Exercise,
    source: str | None,
    seed: int = 0,
    execute: Execute | None = None,
) -> Verdict:
    """Judge an answer cell's text, in which an empty first line stands for the `%%answer` line."""
    if source is None:
        detail = f"No cell begins with `%%answer {exercise.id}`."
        return Verdict(exercise, run=Run(Fault("no-answer", "No answer.", detail)))
    given = inputs_of(exercise, seed)
    program = Program(
        exercise.language, source, driver=exercise.driver, inputs=given, needs=exercise.needs
    )
    if exercise.module:
        program = programs.as_module(program, exercise.module)
    run = canaries.run(program, execute or programs.run)
    if run.fault and run.fault.kind == "segfault" and exercise.crash_lead:
        detail = f"{run.fault.detail} {exercise.crash_lead}"
        run = replace(run, fault=replace(run.fault, detail=detail))
    if run.fault or run.not_run:
        return Verdict(exercise, source, run, not_run=run.not_run)
    results, errors = [], []
    for check in exercise.checks:
        try:
            results.append(_apply(check, Seen(given, run)))
        except Exception as error:
            errors.append(BROKEN.format(check.__name__, exercise.id, error))
    # An answer that has failed one check may well have given another something unreadable.
    if errors and not any(result.fault for result in results):
        return Verdict(exercise, source, run, not_run=errors[0], broken=True)
    relies_on_guard = exercise.language == "cpp" or "compiler" in exercise.needs
    if relies_on_guard and not run.guard_proved:
        return Verdict(exercise, source, run, not_run=BLIND)
    if relies_on_guard and run.caveat:
        detail = "The answer keeps so many blocks alive that the guard could not watch them all."
        results.append(Result("It leaves the guard able to see.", Fault("unguarded", "", detail)))
    return Verdict(exercise, source, run, results)


def inputs_of(exercise: Exercise, seed: int) -> dict[str, Any]:
    return exercise.inputs(np.random.default_rng([seed, zlib.crc32(exercise.id.encode())]))


def _apply(check: Check, seen: Seen) -> Result:
    contract = " ".join((check.__doc__ or check.__name__).split())
    try:
        check(seen)
    except Failure as failure:
        return Result(contract, Fault(check.__name__, "", str(failure), picture=failure.picture))
    return Result(contract, None)
