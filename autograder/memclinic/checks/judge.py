"""Runs an answer and applies its exercise's checks. Every verdict comes from here."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from memclinic.checks import canaries
from memclinic.checks.cases import judging
from memclinic.checks.cases.drawing import Owner
from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.shipping import driver_of
from memclinic.checks.verdicts import BLIND, BROKEN, Result, Verdict, apply, hold
from memclinic.checks.verdicts import Status as Status
from memclinic.running import programs
from memclinic.running.programs import Execute, Program, Run
from memclinic.running.reports.faults import Fault


def judge(
    exercise: Exercise,
    source: str | None,
    seed: int = 0,
    execute: Execute | None = None,
    owner: Owner | None = None,
) -> Verdict:
    """Judge an answer cell's text, in which an empty first line stands for the `%%answer` line.

    A grader gives the `owner` of a case, so that what the answer claims decides nothing.
    """
    if source is None:
        detail = f"No cell begins with `%%answer {exercise.id}`."
        return Verdict(exercise, run=Run(Fault("no-answer", "No answer.", detail)))
    if exercise.project:
        return judging.judge_packed(exercise, source, seed, execute, owner)
    given = inputs_of(exercise, seed)
    program = Program(
        exercise.language,
        source,
        driver=driver_of(exercise),
        inputs=given,
        needs=exercise.needs,
        limits=exercise.limits(),
    )
    if exercise.module:
        program = programs.as_module(program, exercise.module)
    run = canaries.run(program, execute or programs.run, exercise.engines)
    if run.tampered:
        return hold(exercise, source, run)
    if run.fault and run.fault.kind == "segfault" and exercise.crash_lead:
        detail = f"{run.fault.detail} {exercise.crash_lead}"
        run = replace(run, fault=replace(run.fault, detail=detail))
    if run.fault or run.not_run:
        return Verdict(exercise, source, run, not_run=run.not_run)
    results, errors = [], []
    for check in exercise.checks:
        try:
            results.append(apply(check, Seen(given, run)))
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
