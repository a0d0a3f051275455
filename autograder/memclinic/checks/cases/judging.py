"""Judges a project as a case: a result for each reported symptom, and one for all the rest."""

import difflib
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from memclinic.checks import canaries
from memclinic.checks.cases import bank, drawing, packing
from memclinic.checks.cases.bank import EVERYDAY, POINTS_A_BUG, Files, Scenario
from memclinic.checks.cases.drawing import Case, Owner
from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.verdicts import BLIND, BROKEN, Result, Verdict, apply, hold
from memclinic.errors import UnusableInput
from memclinic.running import programs
from memclinic.running.programs import Execute, Program, Run, Sources
from memclinic.running.reports.faults import Fault

THE_REST = "Everything that was not reported still works"
WITHHELD = "The symptom has gone. It earns its points once everything else works again."
NOT_PACKED = (
    "The notebook holds no copy of the project. Run the cell that begins with `%%answer {}`, "
    "which copies the project's files into itself, and then save the notebook."
)
SKIPPED = Run(Fault("exit", "Early exit.", "The process ended before the check reached this part."))
UNGUARDED = "The project keeps so many blocks alive that the guard could not watch them all."


class Unjudged(Exception):
    def __init__(self, cause: str, broken: bool = False) -> None:
        super().__init__(cause)
        self.broken = broken


def judge(
    case: Case,
    files: Files,
    seed: int = 0,
    execute: Execute | None = None,
    *,
    the_rest: bool = True,
    posed: Exercise | None = None,
) -> Verdict:
    """The results follow the case's bugs. A last one is for `the_rest`, which only proofs leave out.

    `posed` is the project's exercise as a course has it, with that course's limits.
    """
    project, bugs = bank.project(case.project), drawing.bugs_of(case)
    exercise = replace(posed or project.exercise, points=POINTS_A_BUG * len(bugs))
    reported = [bug.scenario for bug in bugs]
    rest = [name for name in project.scenarios if name not in reported and the_rest]
    rest.sort(key=lambda name: name != EVERYDAY)
    given = {name: _inputs(case, project.scenarios[name], seed) for name in [*reported, *rest]}
    processes = tuple(filter(None, [tuple(rest), *((name,) for name in reported)]))
    driver = drawing.varied(case, project.driver)
    program = Program(
        project.language,
        "",
        inputs={f"{name}/{key}": value for name in given for key, value in given[name].items()},
        needs=project.needs,
        guarded="compiler" in project.needs,  # the guard would only slow a GPU project down
        limits=exercise.limits(project.limits),
        project=Sources(packing.sources(files), driver, processes, project.builder),
    )
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.map(import_module, project.imports)
        run = canaries.run(program, execute or programs.run)
    if run.tampered:
        return hold(exercise, "", run)
    if run.fault or run.not_run:
        return Verdict(exercise, run=run, not_run=run.not_run)

    def fault_of(name: str) -> Fault | None:
        seen = Seen(given[name], run.scenarios.get(name, SKIPPED), drawing.variant_of(case))
        return _fault(project, project.scenarios[name], seen)

    try:
        # A crash ends its process, so the scenarios after it have nothing to show.
        broke = next(filter(None, map(fault_of, rest)), None)
        faults = list(map(fault_of, reported))
    except Unjudged as cause:
        return Verdict(exercise, run=run, not_run=str(cause), broken=cause.broken)
    results = [
        Result(title, fault, remark="" if fault else WITHHELD)
        if fault or broke
        else Result(title, None, POINTS_A_BUG, account=drawing.worded(case, bug.account))
        for bug, title, fault in zip(bugs, titles(case), faults, strict=False)
    ]
    return Verdict(exercise, run=run, results=results + [Result(THE_REST, broke)] * the_rest)


def titles(case: Case) -> list[str]:
    numbered = enumerate(drawing.bugs_of(case), 1)
    return [*(f"Symptom {n}: {drawing.worded(case, bug.title)}" for n, bug in numbered), THE_REST]


def judge_packed(
    exercise: Exercise, text: str, seed: int, execute: Execute | None, owner: Owner | None
) -> Verdict:
    """Judge an answer cell as the case of `owner`. With none, the cell is trusted to say whose it is."""
    try:
        if not (packed := packing.unpack(text)):
            return _refused(exercise, "no-answer", "No answer.", NOT_PACKED.format(exercise.id))
        if owner and packed.owner.key != owner.key:
            return _refused(exercise, "another-case", "Not your case.", _whose(packed.owner, owner))
        case = drawing.of_owner(exercise.project, owner or packed.owner)
    except UnusableInput as cause:
        return _refused(exercise, "unreadable", "", str(cause))
    verdict = judge(case, packed.files, seed, execute, posed=exercise)
    return replace(verdict, changes=changes(case, packed.files))


def _refused(exercise: Exercise, kind: str, headline: str, detail: str) -> Verdict:
    return Verdict(exercise, run=Run(Fault(kind, headline, detail)))


def _whose(claimed: Owner, owner: Owner) -> str:
    if claimed.course != owner.course:
        return (
            "This project was drawn in the notebook of another course, or in the one for "
            "self-study. Only the notebook that your instructor handed out draws your case."
        )
    return (
        f"This project was drawn for the ID {claimed.student[:80]!r}, and the roster has you as "
        f"{owner.student!r}. If you mistyped your ID, correct STUDENT in the notebook and work "
        "the case that it then draws, or ask your instructor to mark this one by hand."
    )


def changes(case: Case, files: Files) -> str:
    drawn = packing.sources(drawing.files_of(case))
    lines: list[str] = []
    for name in sorted(drawn.keys() | files.keys()):
        before, after = (each.get(name, "").splitlines() for each in (drawn, files))
        lines += difflib.unified_diff(before, after, name, name, n=2, lineterm="")
    return "\n".join(lines)


def _inputs(case: Case, scenario: Scenario, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng([seed, zlib.crc32(f"{case.project}/{scenario.name}".encode())])
    return scenario.inputs(rng, drawing.variant_of(case))


def _fault(project: bank.Project, scenario: Scenario, seen: Seen) -> Fault | None:
    run: Run = seen.run
    if run.fault:
        return run.fault
    errors = []
    for check in scenario.checks:
        try:
            if fault := apply(check, seen).fault:
                return fault
        except Exception as error:
            errors.append(BROKEN.format(check.__name__, project.exercise.id, error))
    if errors:
        raise Unjudged(errors[0], broken=True)
    if "compiler" in project.needs and not run.guard_proved:
        raise Unjudged(BLIND)
    if "compiler" in project.needs and run.caveat:
        return Fault("unguarded", "", UNGUARDED)
    return None
