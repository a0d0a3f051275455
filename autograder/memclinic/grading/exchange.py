"""The instructor's side of nbgrader's exchange. Students use nbgrader's own side as it is."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbgrader.exchange import default
from nbgrader.utils import ignore_patterns, notebook_hash

from memclinic import storage
from memclinic.errors import RunnerFault, UnusableInput
from memclinic.grading import (
    collect,
    faults,
    pages,
    receipts,
    roster,
    scores,
    standing,
    submissions,
    upkeep,
)
from memclinic.grading.layout import Course

STRANGER = (
    "The roster has no single student with the login %r, so this work goes to a student of that "
    "name. If it is someone's on the roster, give a roster with a Username column to `memclinic "
    "course`, take this login's folder out of submitted/, and collect again."
)


@contextmanager
def _course_of(step: Any) -> Iterator[Course]:
    folder = Path(step.coursedir.root)
    try:
        with faults.explained(folder):
            course = Course(folder, step.config)
            with course.locked():
                yield course
    except (UnusableInput, RunnerFault) as error:
        step.fail(str(error))


class ReleaseAssignment(default.ExchangeReleaseAssignment):
    def copy_files(self) -> None:
        with _course_of(self) as course:
            if leak := upkeep.leak(course, self.coursedir.assignment_id):
                raise UnusableInput(leak)
            super().copy_files()

    def do_copy(self, src: str, dest: str, log: Any = None) -> None:
        """Students never find half a notebook."""
        with TemporaryDirectory(prefix=".draft-", dir=Path(dest).parent) as scratch:
            super().do_copy(src, f"{scratch}/new")
            os.rename(f"{scratch}/new", dest)


class Collect(default.ExchangeCollect):
    """As `memclinic collect` does, it goes by the roster and keeps what it replaces."""

    src_records: list[dict[str, Any]]  # nbgrader's choice of each student's submissions

    def copy_files(self) -> None:
        lesson = self.coursedir.assignment_id
        with _course_of(self) as course, course.gradebook() as gradebook:
            people = roster.load(course)
            ids = {r["username"]: _student(r["username"], people) for r in self.src_records}
            self.src_records = [
                record
                for record in self.src_records
                if self._is_wanted(record, course.submitted / ids[record["username"]] / lesson)
            ]
            listed = {person.id for person in people if person.listed}
            for login in (record["username"] for record in self.src_records):
                if listed and ids[login] not in listed:
                    self.log.warning(STRANGER, login)
            self.refused: list[str] = []
            with TemporaryDirectory(prefix=".draft-", dir=course.folder) as scratch:
                self._copy_to(scratch)
                for draft in sorted(Path(scratch).glob(f"*/{lesson}")):
                    folder = course.submitted / ids[draft.parent.name] / lesson
                    if folder.exists():
                        scores.withdraw(gradebook, lesson, folder.parent.name)
                        collect.set_aside(course, folder)
                    folder.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(draft, folder)
        if self.refused:
            self.fail(f"The others were collected, and these were not: {' '.join(self.refused)}")

    def _is_wanted(self, record: dict[str, Any], folder: Path) -> bool:
        name = record["username"]
        if not name or name.startswith("."):
            self.log.warning("%r is no student's name, and was left out.", record["filename"])
            return False
        if not folder.exists():
            return True
        try:
            there = submissions.timestamp_in(folder)
        except UnusableInput:
            there = None
        is_newer = there is None or record["timestamp"] > there
        if is_newer and not self.update and not self.before_duedate:
            self.log.warning("%s has submitted again. --update collects that.", name)
        return bool(
            self.update and is_newer or self.before_duedate and there != record["timestamp"]
        )

    def _copy_to(self, scratch: str) -> None:
        usual, self.coursedir.submitted_directory = self.coursedir.submitted_directory, scratch
        try:
            super().copy_files()
        finally:
            self.coursedir.submitted_directory = usual

    def do_copy(self, src: str, dest: str, log: Any = None) -> None:
        """A link would be followed with the instructor's rights, to the model answers perhaps."""
        places = self.coursedir
        usual = ignore_patterns(
            [*places.ignore, submissions.RECEIPT], places.include, places.max_file_size, self.log
        )

        def ignored(folder: str, names: list[str]) -> list[str]:
            odd = [name for name in names if not _is_plain(Path(folder, name))]
            for name in odd:
                self.log.warning("%r is a link or a device, and was left out.", f"{folder}/{name}")
            return odd + usual(folder, names)

        try:
            if Path(src).is_symlink():
                raise OSError("it is a link")
            if self.get_size(src) > 1000 * places.max_dir_size:
                raise OSError(f"it is over {places.max_dir_size:,} kB")
            shutil.copytree(src, dest, symlinks=True, ignore=ignored, copy_function=shutil.copyfile)
            for folder in (Path(dest), *Path(dest).rglob("*/")):
                if not folder.is_symlink():
                    folder.chmod(0o2775 if places.groupshared else 0o755)
        except OSError as error:
            if storage.is_full(error):
                raise
            shutil.rmtree(dest, ignore_errors=True)
            self.refused.append(f"{Path(src).name!r}: {error}.")


def _is_plain(path: Path) -> bool:
    return not path.is_symlink() and (path.is_file() or path.is_dir())


def _student(login: str, people: list[roster.Person]) -> str:
    """The exchange knows a student by their login, and the roster perhaps by a number."""
    if any(person.id == login for person in people):
        return login
    known = [person.id for person in people if login.casefold() in person.aliases]
    return known[0] if len(known) == 1 else login


class ReleaseFeedback(default.ExchangeReleaseFeedback):
    """Gives each page to the submission that it was written for, and to no other."""

    def copy_files(self) -> None:
        lesson, waiting = self.coursedir.assignment_id, []
        with _course_of(self) as course, course.gradebook() as gradebook:
            for student in course.students(course.lessons([lesson])[0]):
                folder = course.submitted / student / lesson
                if not Path(student).match(self.coursedir.student_id or "*"):
                    continue
                if not (secret := receipts.secret_in(folder)):
                    self.log.warning("%s did not submit through the exchange.", student)
                elif not (page := _page(course, gradebook, student, lesson)):
                    waiting.append(student)
                else:
                    # A student's nbgrader asks for it by the name of their own notebook.
                    for name in {lesson, *(path.stem for path in folder.glob("*.ipynb"))}:
                        key = notebook_hash(secret=secret, notebook_id=name)
                        storage.write(path := Path(self.dest_path, f"{key}.html"), page)
                        path.chmod(0o644)
                    self.log.info("Released the feedback of %s on %s.", student, lesson)
        if waiting:
            self.fail(
                f"The scores of {', '.join(waiting)} are not up to date, so they got no feedback. "
                "Run `memclinic grade`, and release the feedback again."
            )


def _page(course: Course, gradebook: Any, student: str, lesson: str) -> str | bytes | None:
    """With today's marks and comments, unless an earlier memclinic graded the work."""
    if page := pages.current_feedback(course, gradebook, lesson, student):
        return page
    now = standing.of_lesson(course, gradebook, lesson, student)[student]
    path = course.feedback / student / lesson / f"{lesson}.html"
    is_current = now.status in ("graded", "pending") and now.sheet and path.is_file()
    if is_current and submissions.timestamp_in(path.parent) == now.timestamp:
        return path.read_bytes()
    return None
