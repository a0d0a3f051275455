"""Puts an exercise's starter back in the learner's notebook, after saving what was there."""

import uuid
from pathlib import Path
from typing import Any

from memclinic import storage
from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput
from memclinic.learner import folders, workspace
from memclinic.notebook import answers, attempts, cases, cells


def reset(folder: Path, exercise: Exercise) -> list[Path]:
    """Returns the files in which the attempts were kept."""
    if folders.workshop_role(folder) == "presenter":
        raise UnusableInput(
            "These slides hold the fixes too. `memclinic workshop --restore` restores them."
        )
    found = folders.contents(folder).lessons.get(exercise.lesson)
    path = found.path if found else folder / f"{exercise.lesson}.ipynb"
    notebook, starter = cells.read(path), answers.starter_of(exercise)
    written = cells.cells_of(notebook)
    rivals = answers.rivals_for(starter, written)
    checks = [cell for cell in written if exercise.id in cell.checks]
    if not rivals and not checks:
        raise UnusableInput(
            f"{path} has no cell of {exercise.id}. Move it to another folder, and `memclinic lab` makes a fresh one."
        )
    for cell in rivals:
        notebook["cells"][cell.index].update(cell_type="code", source=starter.written)
        notebook["cells"][cell.index].pop("attachments", None)
    for cell in rivals + checks:
        notebook["cells"][cell.index].update(outputs=[], execution_count=None)
    if not rivals:
        _put_back(notebook, exercise, checks[0].index)
    tried = dict.fromkeys([*(cell.written for cell in rivals), attempts.last_run(folder, exercise)])
    try:
        copy = folder / "attempts" / f"{exercise.id}.txt"
        kept = [
            storage.write_new(copy, text.encode())
            for text in tried
            if text not in ("", starter.written)
        ]
        if exercise.project and cases.folder_of(exercise, folder).is_dir():
            kept.append(cases.put_away(exercise, folder))  # `open_case` draws it afresh
        storage.write(path.resolve(), workspace.as_bytes(notebook))
    except OSError as error:
        raise UnusableInput(
            f"Cannot write in {folder}: {error.strerror}. Nothing was reset."
        ) from None
    return kept


def _put_back(notebook: Any, exercise: Exercise, index: int) -> None:
    """Insert a new answer cell in the place of one that was deleted."""
    original = cells.read(catalogue.notebook_of(exercise.lesson))
    cell = original["cells"][answers.starter_of(exercise).index]
    del cell["id"]
    if "id" in notebook["cells"][index]:  # older notebooks have no ids, and allow none
        cell["id"] = uuid.uuid4().hex
    notebook["cells"].insert(index, cell)
