"""Brings what an instructor has written in exercises/ and limits.toml to source/ and release/."""

import shutil
from pathlib import Path
from typing import Any

import nbformat

from memclinic import storage
from memclinic.authoring import handouts, lessons
from memclinic.checks import bundles, limits, own
from memclinic.errors import UnusableInput
from memclinic.grading import release, tailoring
from memclinic.grading.layout import Course
from memclinic.notebook import cells
from memclinic.running.build.cache import digest

CHANGED = "{} has changed. Students who have it already need its notebook and its folder again."


def publish(course: Course, name: str, gpu: bool, hints: bool) -> list[str] | None:
    """Release an own lesson, or a change of it. Returns notes, or None if nothing has changed."""
    course.load_exercises({name: own.authored(course.folder)[name]})
    lesson = lessons.read(name, course.folder / own.AUTHORED)
    files, source = handouts.beside_the_notebook(lesson), course.source / name
    was_released = (course.release / name).exists()
    with course.locked():
        is_new = _write_notebook(course, lesson, gpu, hints)
        if not is_new and files == _handed_out(course.release / name, name):
            return None
        shutil.rmtree(source / f"{name}{own.HANDED_OUT}", ignore_errors=True)
        storage.write_all(source, files)
    course.load_exercises(own.handed_out(source))
    return release.generate(course, name) + [CHANGED.format(name)] * was_released


def _write_notebook(course: Course, lesson: lessons.Lesson, gpu: bool, hints: bool) -> bool:
    """Whether it had to be written. Edits that were made to it in source/ are never overwritten."""
    path = course.source / lesson.name / f"{lesson.name}.ipynb"
    record = course.state / "published" / f"{lesson.name}.json"
    before = storage.load(record, "gpu", "hints", "cells") or {
        "gpu": gpu,
        "hints": hints,
        "cells": "",
    }
    notebook = lessons.notebook(lesson, solved=False)
    notebook.cells = tailoring.tailored(notebook.cells, before["gpu"], before["hints"], "")
    if path.exists():
        if before["cells"] == _digest(notebook):
            return False
        if _digest(cells.read(path)) not in (before["cells"], _digest(notebook)):
            raise UnusableInput(
                f"Both {path} and the lesson in {own.AUTHORED}/ have been edited. Make your edits "
                "of the notebook in lesson.md too, then delete the notebook and run this again."
            )
    storage.write(path, nbformat.writes(notebook) + "\n")
    storage.save(record, **before | {"cells": _digest(notebook)})
    return True


def _digest(notebook: Any) -> str:
    """Running the notebook in source/, or only saving it, is no edit."""
    points = [cells.field(cell, "metadata", "nbgrader", "points") for cell in notebook["cells"]]
    pairs = zip(cells.cells_of(notebook), points, strict=False)
    return digest([(cell.written, float(worth or 0)) for cell, worth in pairs if cell.written])


def _handed_out(folder: Path, name: str) -> dict[str, bytes]:
    paths = filter(Path.is_file, (folder / f"{name}{own.HANDED_OUT}").rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def hand_out_limits(course: Course) -> bool:
    """Put the course's limits beside each notebook, so that `check()` holds to them at home."""
    wanted, stale = _content(course.folder / limits.FILE), _outdated_limits(course)
    for path in stale:
        if wanted is None:
            path.unlink()
        else:
            storage.write(path, wanted)
    return bool(stale)


def _outdated_limits(course: Course) -> list[Path]:
    wanted, steps = _content(course.folder / limits.FILE), (course.source, course.release)
    copies = (step / name / limits.FILE for name in course.released() for step in steps)
    return [path for path in copies if path.parent.is_dir() and _content(path) != wanted]


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def unreleased(course: Course) -> list[str]:
    """A sentence on each edit that the students do not have."""
    notes = [
        f"The checks in {checks} have changed since {name} was released. The released ones count, "
        f"until you run `memclinic course DIR --lessons {name[:2]}`."
        for name, checks in own.authored(course.folder).items()
        for released in own.handed_out(course.release / name).values()
        if _bundles(checks, name) != _bundles(released, name)
    ]
    if stale := _outdated_limits(course):
        notes.append(
            f"{limits.FILE} counts, but the release has other limits for `check()` at home. "
            f"`memclinic course DIR --lessons {stale[0].parent.name[:2]}` updates every lesson's."
        )
    return notes


def _bundles(checks: Path, lesson: str) -> set[bundles.Bundle]:
    return {bundles.read(folder, lesson) for folder in own.exercise_folders(checks, lesson)}
