"""From an LMS download to submitted/STUDENT/LESSON/."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from memclinic import storage
from memclinic.checks import catalogue
from memclinic.errors import UnusableInput
from memclinic.grading import downloads, roster, scores, submissions
from memclinic.grading.downloads import File
from memclinic.grading.layout import Course
from memclinic.grading.lms import blackboard, folders, origins, systems
from memclinic.grading.lms.senders import Authors, Register, Sender
from memclinic.grading.roster import Person
from memclinic.grading.submissions import RECEIPT, TIMESTAMP
from memclinic.notebook import answers
from memclinic.notebook.cells import cells_of, parse

LATE = "Canvas marks this as late, and does not say by how much."


@dataclass(frozen=True)
class Row:
    file: str
    status: str  # placed, superseded or not_placed
    student: str | None = None
    lesson: str | None = None
    message: str = ""


@dataclass(frozen=True)
class Attempt:
    file: File
    authors: Authors
    lesson: str
    time: datetime | None  # in UTC
    damage: str
    preference: tuple[Any, ...]
    is_blank: bool  # no answer in it was edited

    @property
    def sender(self) -> Sender:
        return self.authors.sender

    @property
    def rank(self) -> tuple[Any, ...]:
        return not self.damage, self.time or datetime.min, self.sender.upload, self.preference


def collect(
    course: Course,
    download: Path,
    people: list[Person],
    lesson: str | None,
    zone: tzinfo | None,
    track: Callable[[list[File]], Iterable[File]] = iter,
) -> list[Row]:
    """Place each student's latest attempt at each lesson. Returns a row for every file and author."""
    with downloads.opened(download) as files:
        if not files:
            raise UnusableInput(f"{download} holds no files.")
        rows = []
        attempts: dict[str, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
        stamps = {file.path.parent: file for file in files if file.path.name == TIMESTAMP}
        system = systems.of([file.path for file in files if _may_hold_work(file)])
        register = Register(people, filter(None, (system.named(file.path) for file in files)))
        for file in track(files):
            if file.path.name in (TIMESTAMP, RECEIPT) or blackboard.is_receipt(file.path):
                continue
            student = None
            try:
                if not _may_hold_work(file):
                    raise UnusableInput("it is not an .ipynb file")
                content = file.read()
                if not (sender := system.named(file.path)):
                    raise UnusableInput(system.misfit)
                authors = system.identify(sender, register)
                student = ", ".join(person.id for person in authors.people)
                time = _time(sender, stamps.get(file.path.parent), zone)
                attempt = _examine(course, file, content, authors, time, lesson)
            except UnusableInput as cause:
                message = f"Not placed: {str(cause).rstrip('. ')}."
                rows.append(Row(str(file.path), "not_placed", student, None, message))
                continue
            for person in authors.people:
                register.add(person)
                attempts[attempt.lesson][person.id].append(attempt)
        roster.save(course, list(register.people.values()))
        workers = {name: _workers(by_student) for name, by_student in attempts.items()}
        with course.gradebook() as gradebook:
            for name, by_student in attempts.items():
                holders = origins.Holders(course, name, register.people)
                main = max(workers, key=workers.__getitem__)
                instead = main if 0 < workers[main] >= 2 * workers[name] else None
                for student, rivals in by_student.items():
                    person = register.people[student]
                    rows += _place(course, gradebook, person, rivals, holders, instead)
    return sorted(rows, key=lambda row: (row.status == "not_placed", row.file))


def _workers(by_student: dict[str, list[Attempt]]) -> int:
    return sum(not all(attempt.is_blank for attempt in own) for own in by_student.values())


def _may_hold_work(file: File) -> bool:
    """A zip is listed itself only if it could not be used, and reading it says why."""
    return downloads.is_notebook(file.path) or downloads.is_zip(file.path)


def _time(sender: Sender, stamp: File | None, zone: tzinfo | None) -> datetime | None:
    if sender.time:
        try:
            return sender.time.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)
        except (OverflowError, ValueError):
            raise UnusableInput("the time in its name is not a time") from None
    # In an LMS download, a timestamp.txt is one that the student wrote.
    trusted = stamp and sender.system == folders.NAME and ".zip/" not in str(stamp.path).lower()
    return submissions.parse_timestamp(stamp.read()) if stamp and trusted else None


def _examine(
    course: Course,
    file: File,
    content: bytes,
    authors: Authors,
    time: datetime | None,
    only: str | None,
) -> Attempt:
    released, damage = course.released(), ""
    try:
        cells = cells_of(parse(content))
    except UnusableInput as cause:
        # Placed all the same, so that its student is pending and not missing.
        cells, damage = [], str(cause)
        named = [name for name in released if name in str(file.path)]
        fitting = [only] if only else named or released
        if len(fitting) != 1:
            raise
    else:
        fitting = answers.lessons_in(cells)
        if not fitting:
            raise UnusableInput("it holds no answer to any lesson")
    lesson = only if only in fitting else fitting[0]
    if lesson not in ([only] if only else released):
        raise UnusableInput(f"it is lesson {lesson}, which is not being collected")
    blanks = course.blanks(lesson)
    known = catalogue.exercises()
    if any(known[blank.exercise].project for blank in blanks if blank.exercise in known):
        _expect_one_named_author(authors, lesson)
    work = answers.work_in(cells, blanks)
    preference = answers.preference(authors.sender.filename, lesson, work)
    return Attempt(file, authors, lesson, time, damage, preference, not (damage or work.edited))


def _expect_one_named_author(authors: Authors, lesson: str) -> None:
    cause = f"each case in {lesson} is drawn for one student's ID"
    if len(authors.people) > 1:
        raise UnusableInput(
            f"it is the work of the group {authors.group!r}, but {cause}. Each member must hand in their own"
        )
    if authors.people[0].anonymous:
        raise UnusableInput(
            f"it has no name, but {cause}. Show the names in {authors.sender.system}, and download again"
        )


def _place(
    course: Course,
    gradebook: Any,
    person: Person,
    rivals: list[Attempt],
    holders: origins.Holders,
    instead: str | None,
) -> list[Row]:
    """`instead` is the lesson that the download is for, if that is plainly another."""
    best = max(rivals, key=lambda attempt: attempt.rank)
    lesson, time, notes = best.lesson, best.time, []
    student = holders.of(person, [attempt.authors for attempt in rivals])
    folder = course.submitted / student / lesson
    if instead and (cause := _came_along(folder, best)):
        message = (
            f"Not placed: the download is for {instead}, and this notebook {cause}. "
            f"To take it, collect with --lesson {lesson[:2]}."
        )
        return [Row(str(a.file.path), "not_placed", student, lesson, message) for a in rivals]
    if group := best.authors.group:
        notes.append(f"This is the work of the group {group}, and counts for every member.")
    if len(rivals) > 1:
        when = f", of {time} UTC," if time else ""
        notes.append(
            f"Of {len(rivals)} files for this lesson, {best.sender.filename}{when} was taken. "
            "The latest that can be read goes first, then an edited one, then the one named as "
            "the lesson."
        )
    notes += [f"{a.sender.filename} could not be read: {a.damage}." for a in rivals if a.damage]
    if best.sender.late:
        due = (scores.find(gradebook, lesson, student) or gradebook.find_assignment(lesson)).duedate
        time = due + timedelta(seconds=1) if due else None
        effect = "It counts as one second late." if due else "The lesson has no due date."
        notes.append(f"{LATE} {effect}")
    rows = [
        Row(str(a.file.path), "superseded", student, lesson, f"{best.file.path} was taken.")
        for a in rivals
        if a is not best
    ]
    if refusal := _reason_to_keep(course, student, best):
        return [*rows, Row(str(best.file.path), "superseded", student, lesson, refusal)]
    content, target = best.file.read(), folder / f"{lesson}.ipynb"
    if folder.exists() and (not target.is_file() or target.read_bytes() != content):
        scores.withdraw(gradebook, lesson, student)
        set_aside(course, folder)
        notes.append("It replaces a submission that was collected earlier.")
    elif folder.exists():  # the same file again
        time = _time_again(course, gradebook, student, best, time)
    if time:
        storage.write(folder / TIMESTAMP, submissions.format_timestamp(time))
    storage.save(folder / RECEIPT, file=str(best.file.path), upload=best.sender.upload, notes=notes)
    holders.record(student, person, best.authors)
    storage.write(target, content)
    if student != person.id:
        notes.append(f"It is {person.id}'s, and stays with the marks that it has as {student}.")
    return [*rows, Row(str(best.file.path), "placed", student, lesson, " ".join(notes))]


def _receipt(folder: Path) -> dict[str, Any]:
    try:
        return storage.load(folder / RECEIPT) or {}
    except storage.Damaged:
        return {}


def _came_along(folder: Path, attempt: Attempt) -> str | None:
    """Students zip their whole folder, but a download from an LMS is for one assignment."""
    if attempt.sender.system == folders.NAME:
        return None
    if _receipt(folder).get("file") == str(attempt.file.path):
        return None
    if folder.exists():
        return f"would replace their submission of {attempt.lesson}"
    if attempt.is_blank and ".zip/" in str(attempt.file.path).lower():
        return f"is {attempt.lesson}, with no answer edited"
    return None


def _time_again(
    course: Course, gradebook: Any, student: str, attempt: Attempt, time: datetime | None
) -> datetime | None:
    """The time of a file that is there already. Canvas may have changed its mind on lateness."""
    folder, sender = course.submitted / student / attempt.lesson, attempt.sender
    old = submissions.read(course, student, attempt.lesson)
    if sender.late:
        # A new time would undo an extension that was granted for this very file.
        due = gradebook.find_assignment(attempt.lesson).duedate
        if due and old.timestamp and old.timestamp > due:
            return old.timestamp
    elif 0 < sender.upload == _receipt(folder).get("upload"):  # noqa: SIM102
        if any(note.startswith(LATE) for note in old.notes):
            (folder / TIMESTAMP).unlink(missing_ok=True)
            return None
    return time or old.timestamp


def _reason_to_keep(course: Course, student: str, new: Attempt) -> str | None:
    """Why the submission that is there already should stay, if it should."""
    folder = course.submitted / student / new.lesson
    if not folder.exists():
        return None
    old = submissions.read(course, student, new.lesson)
    if old.unreadable:
        return None
    if new.damage:
        return f"The earlier submission was kept, as this one could not be read: {new.damage}."
    upload = _receipt(folder).get("upload", 0)
    older = new.time and old.timestamp and new.time < old.timestamp
    return "A later attempt is there already." if older or 0 < new.sender.upload < upload else None


def set_aside(course: Course, folder: Path) -> None:
    """Move a submission, and what was made from it, out of the way. Nothing handed in is deleted."""
    place = folder.relative_to(course.submitted)
    digest = hashlib.sha256(
        b"".join(p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file())
    )
    kept = course.folder / "replaced" / place / digest.hexdigest()[:8]
    shutil.copytree(folder, kept, symlinks=True, dirs_exist_ok=True)
    for root in (course.submitted, course.autograded, course.feedback):
        if (root / place).exists():
            shutil.rmtree(root / place)
