"""Copies the course to a learner's folder, and updates it there without overwriting work."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memclinic import resources, storage
from memclinic.errors import UnusableInput
from memclinic.learner import folders, manual
from memclinic.learner.validation import VALIDATE_CONFIG
from memclinic.notebook import answers, cells


@dataclass(frozen=True)
class Changes:
    copied: list[Path] = field(default_factory=list)
    refreshed: list[Path] = field(default_factory=list)  # the learner had not touched them
    offered: list[Path] = field(default_factory=list)  # new editions of files that were edited


def prepare(folder: Path) -> Changes:
    """Bring the folder up to date with the course. A file that was changed there is never touched."""
    folders.refuse_the_courses_own(folder)
    changes = Changes()
    if folders.workshop_role(folder):  # its lessons are cut to a plan
        return changes
    delivered = storage.load_entries(folder, "delivered")
    # A lesson that its learner has renamed is still theirs, and needs no blank twin.
    renamed = {
        f"{lesson}.ipynb": notebook.path
        for lesson, notebook in folders.contents(folder).lessons.items()
        if notebook.work.edited and f"{lesson}.ipynb" in delivered
    }
    try:
        for name, content in _originals().items():
            _deliver(folder, name, renamed.get(name), content, delivered.get(name), changes)
            delivered[name] = _digest(content)
        storage.save_entries(folder, "delivered", delivered)
        if not (folder / "nbgrader_config.py").exists():
            storage.write(folder / "nbgrader_config.py", VALIDATE_CONFIG)
    except OSError as error:
        raise UnusableInput(f"Cannot copy the course to {folder}: {error.strerror}.") from None
    return changes


def left_off(folder: Path, found: folders.Contents) -> str | None:
    """The lesson that the learner saved last."""
    delivered = storage.load_entries(folder, "delivered")
    saved = {
        lesson: notebook.path.stat().st_mtime
        for lesson, notebook in found.lessons.items()
        if notebook.work.edited
        or (delivered and delivered.get(notebook.path.name) != _digest(notebook.path.read_bytes()))
    }
    return max(saved, key=saved.__getitem__, default=None)


def _originals() -> dict[str, bytes]:
    lessons = sorted(resources.NOTEBOOKS.glob("*.ipynb"))
    texts = {path.name: manual.relinked(path.read_text(encoding="utf-8")) for path in lessons}
    texts |= manual.pages([path.stem for path in lessons])
    data = {f"data/{path.name}": path.read_bytes() for path in sorted(resources.DATA.glob("*.*"))}
    return data | {name: text.encode() for name, text in texts.items()}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _deliver(
    folder: Path, name: str, mine: Path | None, content: bytes, last: str | None, changes: Changes
) -> None:
    """`last` is the digest of the edition that was last delivered under this name."""
    path = mine or folder / name
    if not os.path.lexists(path):
        storage.write(path, content)
        changes.copied.append(path)
        return
    if last == _digest(content) or not path.is_file() or path.read_bytes() == content:
        return
    if last == _digest(path.read_bytes()):
        storage.write(path.resolve(), content)
        changes.refreshed.append(path)
    else:
        edition = _with_answers_of(path, content) if path.suffix == ".ipynb" else content
        changes.offered.append(storage.write_new(folder / "updates" / name, edition))


def _with_answers_of(mine: Path, edition: bytes) -> bytes:
    try:
        written = cells.cells_of(cells.read(mine))
    except UnusableInput:
        return edition
    notebook = json.loads(edition)
    for blank in (cell for cell in cells.cells_of(notebook) if cell.is_solution):
        if answer := answers.answer_to(blank, written):
            notebook["cells"][blank.index]["source"] = answer.text.splitlines(keepends=True)
    return as_bytes(notebook)


def as_bytes(notebook: Any) -> bytes:
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode(errors="replace")
