"""The one reader of answers. `check`, `progress`, `reset`, updates and `grade` all go by it."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.notebook.cells import Cell, cells_of, read

MOST_ANSWER_CHARACTERS = 100_000
SPOILT_FIRST_LINE = re.compile(r"\A\s*%+ ?answer[^\n]*\n")


@dataclass(frozen=True)
class Answer:
    """What a notebook holds for one cell that the course left to be filled in."""

    cell: Cell  # the one that counts
    text: str  # with its `%%answer` line put back, if that was spoilt
    edited: bool
    notes: list[str]


@dataclass(frozen=True)
class Work:
    answers: dict[str, Answer] = field(default_factory=dict)  # by the grade_id of the course's cell
    notes: list[str] = field(default_factory=list)  # each choice that was made, for its author

    @property
    def edited(self) -> bool:
        return any(answer.edited for answer in self.answers.values())

    @property
    def texts(self) -> dict[str, str]:
        return {name: answer.text for name, answer in self.answers.items()}

    @property
    def by_exercise(self) -> dict[str, Answer]:
        named = ((Cell(answer.text).exercise, answer) for answer in self.answers.values())
        return {exercise: answer for exercise, answer in named if exercise}

    @property
    def programs(self) -> dict[str, str]:
        """By exercise, the text to judge."""
        return {name: Cell(answer.text).program for name, answer in self.by_exercise.items()}


def starters(lesson: str) -> list[Cell]:
    """The course's own copy of a lesson."""
    path = catalogue.notebook_of(lesson)
    return _starters(path, path.stat().st_mtime_ns)


@lru_cache
def _starters(path: Path, changed: int) -> list[Cell]:
    return cells_of(read(path))


def starter_of(exercise: Exercise) -> Cell:
    return next(cell for cell in starters(exercise.lesson) if cell.exercise == exercise.id)


def work_in(cells: list[Cell], template: list[Cell]) -> Work:
    """The answer that `cells` give to each solution cell of the template."""
    answers, notes = {}, []
    for blank in (cell for cell in template if cell.is_solution):
        if not (answer := answer_to(blank, cells)):
            continue
        notes += answer.notes
        if len(answer.text) > MOST_ANSWER_CHARACTERS:
            subject = blank.exercise or blank.names[0]
            notes.append(f"{subject}: left out, being over {MOST_ANSWER_CHARACTERS:,} characters.")
        else:
            answers[blank.names[0]] = answer
    return Work(answers, notes)


def rivals_for(blank: Cell, cells: list[Cell]) -> list[Cell]:
    """The cells that claim a blank: by their first line, or failing that by their id."""
    return [
        cell
        for cell in cells
        if (blank.exercise and cell.exercise == blank.exercise)
        or (blank.names[0] in cell.names and cell.exercise not in catalogue.exercises())
    ]


def answer_to(blank: Cell, cells: list[Cell]) -> Answer | None:
    if not (rivals := rivals_for(blank, cells)):
        return None
    exercise = blank.exercise
    cell = max(
        rivals,
        key=lambda rival: (
            differs(rival.text, blank.text),
            rival.exercise == exercise,
            rival.is_code,
            rival.text.strip() == rival.written.strip(),
            rival.index,
        ),
    )
    subject, text, notes = exercise or blank.names[0], cell.text, []
    if len(rivals) > 1:
        notes.append(
            f"{subject}: {len(rivals)} cells answer it, and cell {cell.index + 1} of the notebook "
            "counts. An edited cell goes before an untouched one, code before Markdown, a cell "
            "that begins with `%%answer` before one with comments above that line, and a later "
            "cell before an earlier one."
        )
    if exercise and not cell.is_code:
        notes.append(f"{subject}: the answer was not in a code cell, and was taken as code.")
    if exercise and cell.exercise != exercise:
        notes.append(f"{subject}: its `%%answer` line was missing or wrong, and was put back.")
        text = f"%%answer {exercise}\n{SPOILT_FIRST_LINE.sub('', text)}"
    return Answer(cell, text, differs(text, blank.text), notes)


def differs(text: str, other: str) -> bool:
    """Indentation counts, and blank lines and trailing spaces do not."""
    if len(text) > len(other) + MOST_ANSWER_CHARACTERS:  # too long to split into lines
        return not text.isspace()
    ours, theirs = (
        "\n".join(line.rstrip() for line in each.split("\n") if line.strip()).strip()
        for each in (text, other)
    )
    return bool(ours) and ours != theirs


def exercises_in(cells: list[Cell]) -> list[Exercise]:
    """Every exercise that the cells answer or check, in the course's order."""
    named = {*map(_claim, cells), *(name for cell in cells for name in cell.checks)}
    return [exercise for exercise in catalogue.exercises().values() if exercise.id in named]


def lessons_in(cells: list[Cell]) -> list[str]:
    """The lessons that the cells answer, the one with most answers first."""
    known, claims = catalogue.exercises(), dict.fromkeys(map(_claim, cells))
    counts = Counter(known[name].lesson for name in claims if name in known)
    return [lesson for lesson, _ in counts.most_common()]


def _claim(cell: Cell) -> str:
    if cell.exercise in catalogue.exercises():
        return str(cell.exercise)
    return "".join(cell.names[:1]).removesuffix("-answer")


def preference(filename: str, lesson: str, work: Work) -> tuple[bool, bool, bool, str]:
    """Of notebooks for one lesson, the greatest by this counts."""
    in_order = re.sub(r"\d+", lambda digits: digits[0].zfill(9), filename.rpartition(".")[0])
    return bool(work.answers), work.edited, filename == f"{lesson}.ipynb", in_order


def choose_notebook(found: Mapping[str, Work], lesson: str) -> tuple[str, list[str]]:
    """The name of the notebook that counts, and a note if there was a choice."""
    chosen = max(found, key=lambda name: preference(name, lesson, found[name]))
    note = (
        f"Of {', '.join(found)}, {chosen} counts. An edited notebook goes first, then the one "
        "named as the lesson, then the last by name."
    )
    return chosen, [note] if len(found) > 1 else []
