"""Which text an exercise's verdict is about, in a running kernel.

A kernel cannot see the notebook. In JupyterLab the course's extension sends the cells just before
one is run, and so `check()` judges what is on the screen. In any other editor it judges the answer
cell as it was last run, says so, and declines if the saved notebook shows that text to be old.
"""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput
from memclinic.notebook import answers, worth
from memclinic.notebook.cells import Cell, cells_of, read

AS_LAST_RUN = "This verdict is for the answer cell as it was last run. After an edit, run it again."


@dataclass(frozen=True)
class Ran:
    cell: Cell
    cell_id: str | None
    time: float
    before: str = ""  # the text of a cell that rewrote itself


@dataclass(frozen=True)
class Shown:
    cells: list[Cell]
    is_deck: bool  # a presenter's slides, which hold each starter and its fix


@dataclass(frozen=True)
class Current:
    """The answer that a check is to judge."""

    program: str
    written: str
    notes: list[str]


@dataclass
class Screen:
    ran: dict[str, Ran] = field(default_factory=dict)  # by exercise
    sent: dict[str, Shown] = field(default_factory=dict)  # by the id of the cell about to run
    running: Cell = Cell("")
    shown: Shown | None = None
    saved_at: Path | None = None
    folder: Path = Path()  # where the kernel began, and so where an own lesson's checks lie

    def receive(self, cell_id: str, notebook_json: str) -> None:
        notebook = json.loads(notebook_json)
        self.sent[cell_id] = Shown(cells_of(notebook), "rise" in notebook["metadata"])

    def begin(self, text: str, cell_id: str | None) -> None:
        """Called before each cell runs, and so also for an answer cell that then fails to run."""
        self.shown = self.sent.pop(cell_id or "", None)
        there = [c for c in self.shown.cells if cell_id in c.names] if self.shown else []
        self.running = Cell(text, index=there[0].index if there else 0)
        spoilt = not cell_id and answers.SPOILT_FIRST_LINE.match(text)
        if self.running.exercise not in catalogue.exercises() and spoilt:
            self.ran.clear()  # there is no telling which answer this cell was
        if cell_id:
            self.ran = {name: ran for name, ran in self.ran.items() if ran.cell_id != cell_id}
        if self.running.exercise in catalogue.exercises():
            self.ran[str(self.running.exercise)] = Ran(self.running, cell_id, time.time())

    def rewrite(self, exercise: Exercise, text: str) -> None:
        """The running answer cell has told its editor to replace its text."""
        ran = self.ran[exercise.id]
        self.ran[exercise.id] = Ran(Cell(text), ran.cell_id, time.time(), ran.cell.written)

    def answer(self, exercise: Exercise) -> Current:
        ran = self.ran.get(exercise.id)
        if self.shown and (current := self._on_screen(exercise, self.shown)):
            # Run All sends the cells before any has run, and so before one has rewritten itself.
            if ran and ran.before == current.written:
                return Current(ran.cell.program, ran.cell.written, current.notes)
            return current
        if not ran:
            raise UnusableInput(f"Run the cell that begins with `%%answer {exercise.id}` first.")
        if self._is_outdated(exercise, ran):
            raise UnusableInput(
                f"The saved notebook holds another answer to {exercise.id} than the one that was "
                "last run. Run its `%%answer` cell again."
            )
        gone = "No cell of this notebook holds the answer now, so a grader would find none."
        return Current(ran.cell.program, ran.cell.written, [gone if self.shown else AS_LAST_RUN])

    def worth_of(self, exercise: Exercise) -> float:
        saved: list[Cell] = []
        if self.saved_at and not self.shown:
            with suppress(UnusableInput):
                saved = cells_of(read(self.saved_at))
        return worth.of(exercise, [*(self.shown.cells if self.shown else saved), self.running])

    def programs(self, prefixes: str) -> dict[str, str]:
        """The current answers whose ids begin so, in the course's order. Commas separate the prefixes."""
        found = {}
        for exercise in catalogue.exercises().values():
            if exercise.id.startswith(tuple(filter(None, prefixes.split(",")))):
                with suppress(UnusableInput):
                    found[exercise.id] = self.answer(exercise).program
        return found

    def unsaved(self) -> dict[str, str]:
        """The answers that would count if this notebook were saved now."""
        if self.shown:
            lessons = answers.lessons_in(self.shown.cells)
            works = (answers.work_in(self.shown.cells, answers.starters(name)) for name in lessons)
            return {name: text for work in works for name, text in work.programs.items()}
        return self.programs("")

    def _on_screen(self, exercise: Exercise, shown: Shown) -> Current | None:
        """A verdict stands under an answer, so it is for the nearest one above."""
        starter = answers.starter_of(exercise)
        above = [
            c for c in answers.rivals_for(starter, shown.cells) if c.index < self.running.index
        ]
        if not (graded := answers.answer_to(starter, shown.cells)):
            return None
        code_above = [cell for cell in above if cell.is_code]
        judged = answers.answer_to(starter, code_above[-1:]) or graded
        notes = judged.notes if shown.is_deck else graded.notes
        if judged.cell != graded.cell and not shown.is_deck:
            notes = [
                f"This verdict is for cell {judged.cell.index + 1}, the nearest above.",
                *notes,
            ]
        return Current(Cell(judged.text).program, judged.cell.written, notes)

    def _is_outdated(self, exercise: Exercise, ran: Ran) -> bool:
        with suppress(OSError, UnusableInput):
            if self.saved_at and self.saved_at.stat().st_mtime > ran.time:
                rivals = answers.rivals_for(
                    answers.starter_of(exercise), cells_of(read(self.saved_at))
                )
                return bool(rivals) and all(answers.differs(c.text, ran.cell.text) for c in rivals)
        return False


def notebook_path(shell: Any) -> Path | None:
    """Where the kernel's notebook is saved, as VS Code or a Jupyter server says."""
    name = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    return Path(name).absolute() if name else None


SCREEN = Screen()
