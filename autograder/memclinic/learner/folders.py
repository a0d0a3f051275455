"""Finds a learner's folder, and the lessons in it under whatever names they have."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memclinic import resources, storage
from memclinic.checks import catalogue
from memclinic.errors import UnusableInput
from memclinic.notebook import answers, cells

DEFAULT = Path("work")
FIRST_CONFIG = "c = get_config()  # noqa: F821\nc.Execute.timeout = 600\n"  # of the first release


@dataclass(frozen=True)
class Notebook:
    path: Path
    cells: list[cells.Cell]
    work: answers.Work


@dataclass(frozen=True)
class Contents:
    lessons: dict[str, Notebook] = field(default_factory=dict)  # in the course's order
    notes: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # by lesson, why its file cannot be read


def contents(folder: Path) -> Contents:
    """A notebook's answers decide its lesson, and of several the one that a grader would take counts."""
    catalogue.load(folder)
    names, found = catalogue.lessons(), Contents()
    rivals: dict[str, dict[str, Notebook]] = defaultdict(dict)
    for path in sorted(folder.glob("[!.]*.ipynb")):
        try:
            written = cells.cells_of(cells.read(path))
        except UnusableInput as error:
            if path.stem in names:
                found.damaged[path.stem] = str(error)
            continue
        for lesson in {*answers.lessons_in(written), path.stem} & set(names):
            work = answers.work_in(written, answers.starters(lesson))
            rivals[lesson][path.name] = Notebook(path, written, work)
    for lesson in (name for name in names if name in rivals):
        works = {name: notebook.work for name, notebook in rivals[lesson].items()}
        chosen, notes = answers.choose_notebook(works, lesson)
        found.lessons[lesson] = rivals[lesson][chosen]
        found.notes.extend(notes + works[chosen].notes)
    return found


def holds_lessons(folder: Path) -> bool:
    found = contents(folder)
    return bool(found.lessons or found.damaged)


def refuse_the_courses_own(folder: Path) -> None:
    if resources.is_the_courses_own(folder):
        raise UnusableInput(f"{folder.resolve()} is the course's own copy, not yours.")


def default() -> Path:
    """The learner's folder that the terminal is in, or else work/."""
    if any(notebook.work.edited for notebook in contents(DEFAULT).lessons.values()):
        return DEFAULT
    if holds_lessons(Path()) and not resources.is_the_courses_own(Path()):
        return Path()
    delivered = Path(storage.FOLDER, "delivered.json")
    return next((place for place in Path.cwd().parents if (place / delivered).exists()), DEFAULT)


def find(folder: Path | None) -> Path:
    """The folder that was named, or else the default one. It must hold lessons."""
    place = folder or default()
    refuse_the_courses_own(place)
    if not holds_lessons(place):
        where = folder or f"{DEFAULT}/ or the current folder"
        raise UnusableInput(f"There are no lessons in {where}. `memclinic lab` copies them there.")
    return place


def workshop_role(folder: Path) -> str | None:
    """Whether a workshop's folder is for `attendees` or the `presenter`. None for any other folder."""
    if record := storage.load_entries(folder, "workshop"):
        return str(
            record.get("role", "presenter" if (folder / "schedule.md").exists() else "attendees")
        )
    if storage.load_entries(folder, "delivered") or (folder / "data").is_dir():
        return None
    # The hidden folder is easily lost in copying, so the notebooks say it too.
    for mark in map(_mark, sorted(folder.glob("*.ipynb"))):
        if cells.field(mark, "workshop"):
            return str(mark.get("role", "attendees"))
    # The first release's notebooks have no such mark.
    if (folder / "schedule.md").exists() and holds_lessons(folder):
        return "presenter"
    with suppress(OSError):
        if (folder / "nbgrader_config.py").read_bytes() == FIRST_CONFIG.encode():
            return "attendees"
    return None


def _mark(path: Path) -> Any:
    with suppress(UnusableInput):
        return cells.field(cells.read(path), "metadata", "memclinic")
    return None
