"""Proves the course: each exercise against its attempts, and each notebook by running it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from memclinic import storage
from memclinic.authoring import build, cases, handouts, lessons
from memclinic.authoring.proofs import Proof, unjudged, wants
from memclinic.checks import catalogue
from memclinic.checks.remote.routing import RAN_THERE, Route
from memclinic.explain import known_errors
from memclinic.resources import SOLUTIONS
from memclinic.running import machine
from memclinic.running.reports.faults import Fault
from memclinic.text import read_source

STATED_REASON = re.compile(r"(?:#|//) fails: (\S+)")
LINE_NUMBER = re.compile(r"\bline (\d+)")
MOST_LINES = 40
MOST_LINES_AT_WORK = 80  # from lesson 13 on, where part of the task is to find the bug


def plan(
    names: list[str], *, record: bool, sources: Path = lessons.SOURCES
) -> list[Callable[[], Proof]]:
    notebooks, exercises = [], []
    for name in names:
        lesson = lessons.read(name, sources)
        notebooks += [partial(_prove_notebook, lesson, solved, record) for solved in (True, False)]
        for exercise_id, written in lesson.written.items():
            project = catalogue.find(exercise_id).project
            exercises += cases.plan(project) if project else _cases(exercise_id, written, sources)
    return [*notebooks, *exercises]  # the longest first


def _cases(exercise_id: str, written: lessons.Written, sources: Path) -> list[Callable[[], Proof]]:
    texts: dict[str, tuple[str, str | None]] = {
        "starter": (written.starter, written.fails),
        "solution": (written.solution, None),
    }
    for path in sorted(
        lessons.attempts_folder(catalogue.find(exercise_id), sources).glob("[!.]*-*.*[!~]")
    ):
        source = read_source(path)
        reason = STATED_REASON.match(source)
        texts[path.stem] = (
            source,
            None if path.stem.startswith("right") else reason[1] if reason else "",
        )
    work = [partial(_prove_answer, exercise_id, case, *rest) for case, rest in texts.items()]
    return [partial(_prove_coverage, exercise_id, written, list(texts)), *work]


def _prove_coverage(exercise_id: str, written: lessons.Written, names: list[str]) -> Proof:
    wrong, right = (sum(case.startswith(kind) for case in names) for kind in ("wrong", "right"))
    length = written.starter.count("\n") + 1
    most = MOST_LINES if exercise_id < "13" else MOST_LINES_AT_WORK
    enough = wrong >= 3 and right >= 1 and length < most
    message = f"{wrong} wrong fixes (3 needed), {right} other right answers (1), {length} lines (under {most})"
    return Proof(exercise_id, "coverage", "passed" if enough else "failed", message)


def _prove_answer(exercise_id: str, case: str, source: str, reason: str | None) -> Proof:
    """`reason` is the kind of fault or the check that must stop the answer; None if it must pass."""
    verdict = Route().judge(catalogue.find(exercise_id), source).value
    if proof := unjudged(verdict, case):
        return proof
    if verdict.fault and (stray := stray_lines(verdict.fault, source)):
        message = f"Its report names line {stray[0]}, which holds no code: {verdict.message}"
        return Proof(exercise_id, case, "failed", message)
    found = verdict.fault.kind if verdict.fault else None
    if found in (reason.split("|") if reason else [reason]):
        return Proof(exercise_id, case, "passed", verdict.message)
    wanted = "a pass" if reason is None else reason or "a stated reason"
    return Proof(
        exercise_id,
        case,
        "failed",
        f"Expected {wanted}, got {found or 'a pass'}: {verdict.message}",
    )


def stray_lines(fault: Fault, source: str) -> list[int]:
    """The lines that a report names, but that are blank or beyond the cell."""
    written = {number for number, line in enumerate(source.split("\n"), 1) if line.strip()}
    named = {*fault.lines, *map(int, LINE_NUMBER.findall(fault.message))}
    return sorted(named - written)


def _execute(notebook: Any, lesson: lessons.Lesson) -> None:
    client = NotebookClient(
        notebook, timeout=600, allow_errors=True, record_timing=False, coalesce_streams=True
    )
    with tempfile.TemporaryDirectory() as folder:
        if lesson.sources != lessons.SOURCES:
            storage.write_all(Path(folder), handouts.beside_the_notebook(lesson))
        client.execute(
            cwd=folder, env={**os.environ, "IPYTHONDIR": folder}, stderr=subprocess.DEVNULL
        )


def retime(names: list[str]) -> None:
    """Record the cells that show timings again, now that nothing else is using the GPU."""
    for lesson in map(lessons.read, names):
        timed = {
            lessons.cell_id(index)
            for index, cell in enumerate(lesson.cells)
            if cell.metadata.get("timed")
        }
        if not timed:
            continue
        recorded = nbformat.read(SOLUTIONS / f"{lesson.name}.ipynb", 4)
        cells = [
            cell
            for cell in recorded.cells
            if cell.id in timed or cell.source.startswith("%%answer")
        ]
        brief = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell("%load_ext memclinic"), *cells],
            metadata=recorded.metadata,
        )
        _execute(brief, lesson)
        again = {cell.id: cell for cell in brief.cells}
        recorded.cells = [again.get(cell.id, cell) for cell in recorded.cells]
        build.record(lesson, recorded, machine.hardware())


def _prove_notebook(lesson: lessons.Lesson, solved: bool, record: bool) -> Proof:
    case = "solution notebook" if solved else "starter notebook"
    notebook = lessons.notebook(lesson, solved=solved)
    if not solved:
        notebook.cells = [cell for cell in notebook.cells if not _ignores_answers(cell)]
    try:
        _execute(notebook, lesson)
    except (CellTimeoutError, DeadKernelError) as error:
        return Proof(lesson.name, case, "failed", str(error))
    claims = {lessons.cell_id(index): cell.metadata for index, cell in enumerate(lesson.cells)}
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    ran = [cell for cell in code if _outcome(cell) != "not_run"]
    problems = list(filter(None, (problem(cell, claims.get(cell.id, {}), solved) for cell in ran)))
    unexplained = [cell for cell in code if cell not in ran and not wants(shown_text(cell))]
    problems += [f"{cell.id} was not run: {shown_text(cell)[-600:]}" for cell in unexplained]
    if problems:
        return Proof(lesson.name, case, "failed", "\n".join(problems))
    if len(ran) < len(code):
        causes = " ".join(wants(" ".join(map(shown_text, code))))
        count = f"{len(code) - len(ran)} of {len(code)} cells were not run; the rest passed."
        return Proof(lesson.name, case, "not_run", f"{count} {causes}")
    if record and solved:
        build.record(lesson, notebook, machine.hardware())
    return Proof(lesson.name, case, "passed", f"{len(ran)} cells")


def _ignores_answers(cell: Any) -> bool:
    """Such a cell does the same in both notebooks, so the solution notebook proves it for both."""
    magic = cell.source.partition("\n")[0]
    return magic.startswith("%%isolated") and "--with-answers" not in magic


def _outcome(cell: Any) -> str:
    """What our magics or check() reported, else whether the cell raised."""
    for output in cell.outputs:
        if outcome := output.get("metadata", {}).get("memclinic"):
            return str(outcome)
    return (
        "exception" if any(output.output_type == "error" for output in cell.outputs) else "finished"
    )


def shown_text(cell: Any) -> str:
    parts = (
        o.get("text") or o.get("data", {}).get("text/plain") or o.get("evalue", "")
        for o in cell.outputs
    )
    return "\n".join(filter(None, parts)).partition(f"\n{RAN_THERE} ")[0]


def problem(cell: Any, claim: dict[str, Any], solved: bool) -> str | None:
    if claim.get("needs_answers") and not solved:
        return None
    wanted = claim.get("expect", "finished")
    if cell.metadata.get("nbgrader", {}).get("grade"):
        wanted = "passed" if solved else "failed"
    text, start = shown_text(cell), cell.source[:70].replace("\n", " ")
    if _outcome(cell) not in wanted.split("|"):
        return f"{cell.id} ({start}): expected {wanted}, got {_outcome(cell)}: {text[-600:]}"
    if not re.search(str(claim.get("shows", "")), text, re.S):
        return f"{cell.id} ({start}): does not show {claim['shows']!r}: {text[-600:]}"
    is_program = re.match(r"%%isolated (?!sh\b)", cell.source)  # tools name the lines of files
    if is_program and (stray := stray_lines(Fault("", text), cell.source)):
        return f"{cell.id} ({start}): names line {stray[0]}, which holds no code: {text[-600:]}"
    for name in claim.get("error", "").split():
        if known_errors()[name].position_in(text) is None:
            return f"{cell.id} ({start}): does not produce the error {name}: {text[-600:]}"
    return None
