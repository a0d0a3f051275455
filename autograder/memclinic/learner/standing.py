"""What a learner has passed, what is next, and what waits for a better machine or a runner.

It is worked out from the answers themselves. Verdicts are remembered only to save time.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from memclinic import storage, templates
from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.checks.remote.routing import Route
from memclinic.checks.version import version
from memclinic.learner import folders
from memclinic.notebook import answers, cases, worth
from memclinic.notebook.screen import SCREEN
from memclinic.running.build.cache import digest

COLUMNS = ("Lesson", "Passed", "To do", "Waiting")


@dataclass(frozen=True)
class Row:
    lesson: str
    exercise: str
    state: str  # passed, failed, not_started or waiting
    points: float  # what the exercise is worth
    waits_for: str | None = None
    earned: float = 0  # a case earns its points bug by bug

    @property
    def is_to_do(self) -> bool:
        return self.state in ("failed", "not_started")

    @property
    def label(self) -> str:
        how = f"{self.earned} of {self.points} points" if self.earned else "failed"
        return f"{self.exercise} ({how})" if self.state == "failed" else self.exercise


@dataclass(frozen=True, repr=False)
class Standing:
    rows: list[Row]
    problems: list[str]
    notes: list[str]
    files: dict[str, str]  # by lesson, the name of its notebook
    has_runner: bool = False

    @property
    def following(self) -> Row | None:
        return next((row for row in self.rows if row.is_to_do), None)

    def table(self) -> Iterator[tuple[str, ...]]:
        for lesson, group in groupby(self.rows, lambda row: row.lesson):
            rows = list(group)
            passed = sum(row.state == "passed" for row in rows)
            to_do = [row.label for row in rows if row.is_to_do]
            waiting = [row.exercise for row in rows if row.waits_for]
            yield lesson, f"{passed} of {len(rows)}", ", ".join(to_do), ", ".join(waiting)

    def what_is_next(self) -> str:
        if not (row := self.following):
            who = "this machine and its runner" if self.has_runner else "this machine"
            return f"You have passed everything that {who} can check."
        return f"Next: {row.exercise}, in {self.files.get(row.lesson, f'{row.lesson}.ipynb')}."

    def summary(self) -> list[str]:
        earned = sum(row.earned for row in self.rows)
        lines = [
            f"{earned:g} of {sum(row.points for row in self.rows):g} points. {self.what_is_next()}"
        ]
        for need in dict.fromkeys(row.waits_for for row in self.rows if row.waits_for):
            lines.append(f"Waiting for {need}: {sum(row.waits_for == need for row in self.rows)}.")
        return lines + self.notes + self.problems

    def __repr__(self) -> str:
        lines = []
        for lesson, passed, to_do, waiting in self.table():
            rest = f"{to_do}  [waiting: {waiting}]" if waiting else to_do
            lines.append(f"{lesson:30} {passed:7} {rest}")
        return "\n".join([*lines, *self.summary()])

    def _repr_html_(self) -> str:
        return templates.render(
            "progress.html", columns=COLUMNS, rows=self.table(), summary=self.summary()
        )


def progress(folder: str | Path = ".") -> Standing:
    """Your standing, from the notebooks saved in `folder` and the answers in this one."""
    from memclinic.notebook import magics

    is_here = Path(folder).resolve() == Path.cwd()
    with magics.attended() as route:
        return of_folder(Path(folder), SCREEN.unsaved() if is_here else {}, route)


def of_folder(folder: Path, unsaved: Mapping[str, str], route: Route | None = None) -> Standing:
    found = folders.contents(folder)
    return _standing(folder, found, catalogue.lessons(), unsaved, route or Route())


def from_lesson(folder: Path, found: folders.Contents, start: str) -> Standing:
    """The first lesson with something to do, from `start` onwards and then round. It judges no others."""
    names = catalogue.lessons()
    at, route = names.index(start), Route()
    for lesson in names[at:] + names[:at]:
        if (standing := _standing(folder, found, [lesson], {}, route)).following:
            break
    return standing


def _standing(
    folder: Path,
    found: folders.Contents,
    lessons: list[str],
    unsaved: Mapping[str, str],
    route: Route,
) -> Standing:
    remembered = storage.load_entries(folder, "verdicts")
    before = dict(remembered)
    is_cut, rows, notes = bool(folders.workshop_role(folder)), [], list(found.notes)
    problems = [f"Not counted: {cause}" for cause in found.damaged.values()]
    for lesson in lessons:
        notebook = found.lessons.get(lesson)
        written = (notebook.work.programs if notebook else {}) | dict(unsaved)
        present = answers.exercises_in(notebook.cells if notebook else [])
        for exercise in catalogue.of_lesson(lesson):
            if is_cut and exercise not in present:
                continue
            source, state, earned = written.get(exercise.id, ""), "not_started", 0
            if notebook:
                notes += cases.behind_notes(exercise, source, notebook.path)
            is_edited = answers.differs(source, answers.starter_of(exercise).program)
            if is_edited and not cases.is_untouched(exercise, source):
                state, earned = _verdict(exercise, source, remembered, problems, route)
            need = route.waits_for(exercise) if state in ("not_started", "not_run") else None
            if need or state == "not_run":
                state, need = "waiting", need or "a machine that can check it"
            most = worth.of(exercise, notebook.cells if notebook else [])
            rows.append(
                Row(lesson, exercise.id, state, most, need, worth.scaled(earned, exercise, most))
            )
    absent = [name for name in lessons if name not in found.lessons | found.damaged]
    if absent and found.lessons and not is_cut:
        notes.append(f"No notebook in this folder holds {', '.join(absent)}.")
    notes += route.remarks()
    if remembered != before:
        with suppress(OSError):  # a read-only folder costs only time
            storage.save_entries(folder, "verdicts", remembered)
    files = {name: each.path.name for name, each in found.lessons.items()}
    return Standing(rows, problems, notes, files, route.has_runner and not route.troubles)


def _verdict(
    exercise: Exercise,
    source: str,
    remembered: dict[str, list[str]],
    problems: list[str],
    route: Route,
) -> tuple[str, int]:
    """A verdict holds until the answer or the course changes, so a GPU's pass shows on a laptop."""
    key = digest(source.rstrip(), version(), exercise.digest, exercise.seconds, exercise.megabytes)
    for earned in range(exercise.points + 1):
        if remembered.get(exercise.id) == _entry(key, exercise, earned):
            return "passed" if earned == exercise.points else "failed", earned
    verdict = route.judge(exercise, source).value
    if verdict.broken:
        problems.append(verdict.message)
    if verdict.held:  # no other machine would check it, so it is not shown as waiting for one
        problems.append(f"Not counted: {exercise.id}. {verdict.message}")
        return "failed", 0
    if verdict.points is not None:
        remembered[exercise.id] = _entry(key, exercise, verdict.points)
    return verdict.status, verdict.points or 0


def _entry(key: str, exercise: Exercise, earned: int) -> list[str]:
    if earned == exercise.points:
        return [key, "passed"]
    return [key, "failed", str(earned)] if earned else [key, "failed"]
