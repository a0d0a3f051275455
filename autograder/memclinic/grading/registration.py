"""Brings the gradebook's questions into line with a release, also when work has been graded.

nbgrader refuses that, and commits row by row. Here the caller commits once.
"""

import json
from collections.abc import Iterator
from typing import Any

from nbgrader import api, utils

from memclinic import storage
from memclinic.checks import catalogue
from memclinic.grading.layout import Course

KINDS = {api.GradeCell: utils.is_grade, api.SolutionCell: utils.is_solution, api.TaskCell: utils.is_task}  # fmt: skip
BY_HAND = {api.Grade: ("manual_score", "extra_credit"), api.Comment: ("manual_comment",)}
ROWS = {
    api.GradeCell: [api.Grade],
    api.SolutionCell: [api.Comment],
    api.TaskCell: [api.Grade, api.Comment],
}


def named(notebook: Any) -> dict[str, Any]:
    """By grade_id, the cells that nbgrader keeps track of."""
    tests = (*KINDS.values(), utils.is_locked)
    cells = (cell for cell in notebook.cells if any(test(cell) for test in tests))
    return {cell.metadata.nbgrader.grade_id: cell for cell in cells}


def update(course: Course, gradebook: Any, lesson: str, notebooks: dict[str, Any]) -> list[str]:
    """Returns what the instructor should know. Marks of a removed question come back with it."""
    db = gradebook.db
    assignment = db.query(api.Assignment).filter_by(name=lesson).one_or_none()
    if assignment is None:
        db.add(assignment := api.Assignment(lesson, course_id=gradebook.course_id))
    path = course.state / "removed-marks" / f"{lesson}.json"
    put_by = (storage.load(path, "marks") or {"marks": {}})["marks"]
    before = json.dumps(put_by)
    notes: list[str] = []
    stored = {row.name: row for row in assignment.notebooks}
    with db.no_autoflush:
        for name in sorted(notebooks.keys() | stored.keys()):
            row = stored.get(name) or _add_notebook(db, assignment, name)
            cells = named(notebooks[name]) if name in notebooks else {}
            notes += _remove_cells(db, row, cells, put_by)
            notes += _add_cells(db, row, cells, put_by)
            _record_sources(db, row, cells)
            if name in notebooks:
                row.kernelspec = json.dumps(notebooks[name].metadata.get("kernelspec", {}))
            else:
                for each in (*row.submissions, row):
                    db.delete(each)
    if json.dumps(put_by) != before:  # before the commit, so that the marks are always somewhere
        storage.save(path, marks=put_by)
    return notes if assignment.submissions else []


def _add_notebook(db: Any, assignment: Any, name: str) -> Any:
    db.add(row := api.Notebook(name=name, assignment=assignment))
    db.add_all(api.SubmittedNotebook(notebook=row, assignment=s) for s in assignment.submissions)
    return row


def _results(cell: Any) -> list[Any]:
    return [*(cell.grades or []), *(cell.comments or [])]


def _cells(row: Any) -> list[Any]:
    return [*row.grade_cells, *row.solution_cells, *row.task_cells]


def _remove_cells(db: Any, row: Any, cells: dict[str, Any], put_by: Any) -> Iterator[str]:
    for old in _cells(row):
        if old.name in cells and KINDS[type(old)](cells[old.name]):
            continue
        for result in _results(old):
            marks = {field: getattr(result, field) for field in BY_HAND[type(result)]}
            if old.name in put_by or any(value is not None for value in marks.values()):
                put_by.setdefault(old.name, {}).setdefault(result.student.id, {}).update(marks)
            db.delete(result)
        if not isinstance(old, api.SolutionCell):
            kept = " Its marks by hand will return if you add it again." * (old.name in put_by)
            yield f"{old.name} no longer counts.{kept}"
        db.delete(old)


def _add_cells(db: Any, row: Any, cells: dict[str, Any], put_by: Any) -> Iterator[str]:
    stored = {(type(old), old.name): old for old in _cells(row)}
    for name, cell in cells.items():
        for kind in (kind for kind, test in KINDS.items() if test(cell)):
            old = stored.get((kind, name))
            new = old or _add_cell(db, kind(name=name, notebook=row), put_by.get(name, {}))
            if kind is api.SolutionCell:
                continue
            points = float(cell.metadata.nbgrader.points)
            if not old:
                zero = " Work with no answer to it will score 0." * (name in catalogue.exercises())
                yield f"{name} is new to work that was graded before.{zero}"
            elif points != old.max_score:
                yield f"{name} is now worth {points:g}, and was worth {old.max_score:g}."
            new.max_score, new.cell_type = points, cell.cell_type


def _add_cell(db: Any, cell: Any, marks: dict[str, dict[str, Any]]) -> Any:
    db.add(cell)
    for submission in cell.notebook.submissions:
        own = marks.get(submission.student.id, {})
        for kind in ROWS[type(cell)]:
            restored = {field: own.get(field) for field in BY_HAND[kind]}
            db.add(kind(cell=cell, notebook=submission, **restored))
    return cell


def _record_sources(db: Any, row: Any, cells: dict[str, Any]) -> None:
    stored = {source.name: source for source in row.source_cells}
    for name in stored.keys() - cells.keys():
        db.delete(stored[name])
    for name, cell in cells.items():
        db.add(source := stored.get(name) or api.SourceCell(name=name, notebook=row))
        source.cell_type, source.locked = cell.cell_type, utils.is_locked(cell)
        source.source, source.checksum = cell.source, cell.metadata.nbgrader.get("checksum")
