"""Proves the bank of cases: each bug alone, its wrong fixes, and a seeded sample of combinations."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from memclinic.authoring.lessons import SOURCES
from memclinic.authoring.proofs import Proof, unjudged
from memclinic.checks.cases import bank, drawing
from memclinic.checks.cases.bank import Bug, Edit, Project
from memclinic.checks.cases.drawing import Case
from memclinic.checks.remote.routing import Route
from memclinic.errors import UnusableInput
from memclinic.running import machine

ATTEMPTS = SOURCES / bank.LESSON / "attempts"
FEWEST_BUGS, FEWEST_FILES, FEWEST_WRONG, HINTS = 8, 4, 2, 3
COMBINATIONS = 2  # each has a variant of its own, so nothing that it compiles is in the cache


@dataclass(frozen=True)
class Attempt:
    name: str
    edits: list[Edit]
    fails: str | None  # None for another right fix


def attempts(project: Project, bug: Bug) -> list[Attempt]:
    path = ATTEMPTS / project.name / f"{bug.id}.toml"
    tables = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return [
        Attempt(f"{kind}: {fix['name']}", [Edit(**edit) for edit in fix["edit"]], fix.get("fails"))
        for kind in ("wrong", "right")
        for fix in tables.get(kind, [])
    ]


def plan(name: str, only: str | None = None) -> list[Callable[[], Proof]]:
    project = bank.project(name)
    if only and only not in project.bugs:
        raise UnusableInput(f"{name} has no bug {only!r}. Its bugs: {', '.join(project.bugs)}.")
    work: list[Callable[[], Proof]] = []
    if not only:
        work.append(partial(_prove_shape, project))
        # With no bug reported, every scenario is played as part of the rest.
        work.append(partial(_prove, "correct", Case(name, (), project.as_written), {}))
    for bug in [project.bugs[only]] if only else project.bugs.values():
        alone = Case(name, (bug.id,), project.as_written)
        work.append(partial(_prove, f"{bug.id} alone", alone, {bug.id: bug.fails}))
        for fix in attempts(project, bug):
            failing = {bug.id: fix.fails} if fix.fails else {}
            work.append(partial(_prove, f"{bug.id} {fix.name}", alone, failing, then=fix.edits))
    for seed in range(0 if only else COMBINATIONS):
        case = drawing.draw(name, seed, bank.BUGS_IN_A_LESSON)
        failing = {bug.id: bug.fails for bug in drawing.bugs_of(case)[seed + 1 :]}
        work.append(partial(_prove, f"seed {seed}, {seed + 1} fixed", case, failing))
    return work


def _prove(
    label: str, case: Case, failing: dict[str, str], then: list[Edit] | None = None
) -> Proof:
    """`failing` has the reason for each symptom that must show. The other bugs get their fix."""
    subject = bank.project(case.project).exercise.id
    fixed = [] if then else [bug for bug in case.bugs if bug not in failing]
    try:
        files = drawing.files_of(case, fixed, then or ())
    except ValueError as error:
        return Proof(subject, label, "failed", str(error))
    # With no GPU, judging can only compile the kernels. Once, for the correct project, is enough.
    route, missing = Route(), machine.lacking(bank.project(case.project).needs)
    if case.bugs and missing and not route.has_runner:
        return Proof(subject, label, "not_run", missing)
    the_rest = not (then and failing)
    verdict = route.judge_case(case, files, the_rest=the_rest).value
    if proof := unjudged(verdict, label):
        return proof
    if verdict.run.fault:
        return Proof(subject, label, "failed", f"{verdict.message}\n{verdict.run.fault.log[:2000]}")
    for name, result in zip([*case.bugs, *["the rest"] * the_rest], verdict.results, strict=False):
        found = result.fault.kind if result.fault else "a pass"
        if found not in (wanted := failing.get(name, "a pass")).split("|"):
            said = f"{result.fault.message}\n{result.fault.log[:2000]}" if result.fault else ""
            return Proof(
                subject, label, "failed", f"{name}: expected {wanted}, got {found}. {said}"
            )
    return Proof(subject, label, "passed", verdict.message)


def _prove_shape(project: Project) -> Proof:
    problems = _of_project(project)
    for bug in project.bugs.values():
        problems += [f"{bug.id}: {problem}" for problem in _of_bug(project, bug)]
    message = "\n".join(problems) or f"{len(project.bugs)} bugs"
    return Proof(project.exercise.id, "coverage", "failed" if problems else "passed", message)


def _of_project(project: Project) -> list[str]:
    bugs, problems = list(project.bugs.values()), []
    if len(bugs) < FEWEST_BUGS or len(project.files) < FEWEST_FILES:
        problems.append(f"It needs {FEWEST_BUGS} bugs and {FEWEST_FILES} files.")
    if 3 * sum(not bug.crashes for bug in bugs) < len(bugs):
        problems.append("A third of its bugs must never crash.")
    if sorted([bank.EVERYDAY, *(bug.scenario for bug in bugs)]) != sorted(project.scenarios):
        problems.append(f"It needs one scenario for each bug, and {bank.EVERYDAY}.")
    try:
        every = bank.edited(project.files, [edit for bug in bugs for edit in bug.edits])
    except ValueError as error:
        return [*problems, f"Its bugs cannot all be in place at once. {error}"]
    for key, constant in project.constants.items():
        text = constant.spelled(constant.written)
        if not all(any(text in t for t in files.values()) for files in (project.files, every)):
            problems.append(f"The constant {key} is not in the files as {text!r}.")
    return problems


def _of_bug(project: Project, bug: Bug) -> list[str]:
    problems = []
    if sum(bool(fix.fails) for fix in attempts(project, bug)) < FEWEST_WRONG:
        problems.append(f"It needs {FEWEST_WRONG} wrong fixes.")
    if len(bug.hints) != HINTS:
        problems.append(f"It needs {HINTS} hints.")
    told = " ".join([bug.title, bug.report, *bug.hints])
    for place in {edit.file.rpartition("/")[2] for edit in bug.edits}:
        if re.search(rf"\b{re.escape(place)}\b", told):
            problems.append(f"Its report or hints name {place}.")
    return problems
