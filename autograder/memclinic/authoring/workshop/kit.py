"""Writes a workshop's folder: attendees/ to hand out, and presenter/ to keep."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import nbformat

from memclinic import storage
from memclinic.authoring import lessons, links
from memclinic.authoring.workshop import decks, plans, rehearsal, schedule, slides
from memclinic.authoring.workshop.plans import Session
from memclinic.errors import UnusableInput
from memclinic.learner import manual, validation

ROLES = ("attendees", "presenter")


def make(
    folder: Path, plan: str, *, html: bool = True, progress: Callable[[Any], Iterable[Any]] = iter
) -> None:
    """The HTML decks are the slow part. `progress` wraps the list of lessons that they go through."""
    sessions = plans.read(plan)
    for role in ROLES:
        if os.path.lexists(folder / role):
            raise UnusableInput(
                f"{folder / role} exists, and may hold edits. Choose a new folder, or add "
                "--restore to undo a rehearsal."
            )
    handouts, shows = {}, {}
    for index, session in enumerate(sessions):
        if session.parts:
            later = sessions[index + 1 :]
            handouts[session.name] = _marked(_handout(session, later), plan, "attendees")
            shows[session.name] = _marked(slides.notebook(session, later), plan, "presenter")
    files = {"presenter/schedule.md": schedule.as_markdown(plan, sessions)}
    files["attendees/nbgrader_config.py"] = validation.VALIDATE_CONFIG
    files |= {f"attendees/{name}": text for name, text in manual.pages(handouts).items()}
    for name in shows:
        files[f"attendees/{name}.ipynb"] = manual.relinked(nbformat.writes(handouts[name]))
        files[f"presenter/{name}.ipynb"] = nbformat.writes(shows[name])
    if html:
        for name in progress(list(shows)):
            files[f"presenter/html/{name}.html"] = decks.render(name, shows[name])
    try:
        for name, text in files.items():
            storage.write(folder / name, text)
        rehearsal.keep_originals(folder / "presenter", shows)
        for role in ROLES:
            storage.save_entries(folder / role, "workshop", {"plan": plan, "role": role})
    except OSError as error:
        raise UnusableInput(f"Cannot make a workshop in {folder}: {error.strerror}.") from None


def _handout(session: Session, later: list[Session]) -> Any:
    cells = [cell for part in session.parts for cell in part.cells]
    notebook = lessons.notebook(lessons.Lesson(session.name, cells, {}), solved=False)
    following = plans.next_lesson(later)
    notebook.cells.append(
        links.closing_cell((following.name, following.title) if following else None)
    )
    return notebook


def _marked(notebook: Any, plan: str, role: str) -> Any:
    """A notebook says whose it is, because a folder is often copied without its hidden records."""
    notebook.metadata.setdefault("memclinic", {}).update(workshop=plan, role=role)
    return notebook
