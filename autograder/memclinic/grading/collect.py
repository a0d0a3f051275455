"""From an LMS download to submitted/STUDENT/LESSON/."""

import hashlib
import shutil
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path, PurePosixPath
from typing import Any

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading import downloads, roster, scores, senders, submissions
from memclinic.grading.downloads import File
from memclinic.grading.layout import Course
from memclinic.grading.roster import Person
from memclinic.grading.senders import Sender
from memclinic.grading.submissions import RECEIPT, TIMESTAMP
from memclinic.notebook import answers
from memclinic.notebook.cells import cells_of, parse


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
    sender: Sender
    lesson: str
    time: datetime | None  # in UTC
    damage: str
    preference: tuple[Any, ...]

    @property
    def rank(self) -> tuple[Any, ...]:
        return not self.damage, self.time or datetime.min, self.sender.upload, self.preference


def collect(
    course: Course, download: Path, people: list[Person], lesson: str | None, zone: tzinfo | None
) -> list[Row]:
    """Place each student's latest attempt at each lesson. Returns a row for every file."""
    with downloads.opened(download) as files:
        if not files:
            raise UnusableInput(f"{download} holds no files.")
        rows, people = [], list(people)
        attempts: dict[tuple[str, str], list[Attempt]] = defaultdict(list)
        stamps = {file.path.parent: file for file in files if file.path.name == TIMESTAMP}
        notebooks = [file.path for file in files if _is_notebook(file.path)]
        system, wrapper = senders.system_of(notebooks), senders.has_wrapper(notebooks)
        namesakes = _moodle_numbers(files)
        for file in files:
            student = None
            try:
                if file.path.name in (TIMESTAMP, RECEIPT) or _is_blackboard_receipt(file.path):
                    continue
                if not _is_notebook(file.path):
                    raise UnusableInput("it is not an .ipynb file")
                content = file.read()
                sender = senders.of(file.path, system, wrapper)
                person = senders.identify(sender, people)
                if len(namesakes.get(sender.keys[0], ())) > 1 and not person.participant:
                    raise UnusableInput(
                        "two students have this name. Give Moodle's grading worksheet as --roster"
                    )
                student = person.id
                time = _time(sender, stamps.get(file.path.parent), zone)
                attempt = _examine(course, file, content, sender, time, lesson)
            except UnusableInput as cause:
                message = f"Not placed: {str(cause).rstrip('. ')}."
                rows.append(Row(str(file.path), "not_placed", student, None, message))
                continue
            if person not in people:
                people.append(person)
            attempts[person.id, attempt.lesson].append(attempt)
        roster.save(course, people)
        with course.gradebook() as gradebook:
            for (student, _), rivals in attempts.items():
                rows += _place(course, gradebook, student, rivals)
    return sorted(rows, key=lambda row: (row.status == "not_placed", row.file))


def _is_notebook(path: PurePosixPath) -> bool:
    return path.name.lower().endswith((".ipynb", ".ipynb.txt", ".ipynb.json"))


def _is_blackboard_receipt(path: PurePosixPath) -> bool:
    match = senders.BLACKBOARD.fullmatch(path.name)
    return bool(match and not match["file"])


def _moodle_numbers(files: list[File]) -> dict[str, set[str]]:
    numbers = defaultdict(set)
    for match in filter(None, (senders.MOODLE.fullmatch(p) for f in files for p in f.path.parts)):
        numbers[match["name"]].add(match["number"])
    return numbers


def _time(sender: Sender, stamp: File | None, zone: tzinfo | None) -> datetime | None:
    if sender.time:
        return sender.time.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)
    # In an LMS download, a timestamp.txt is one that the student wrote.
    trusted = stamp and sender.system == "folder" and ".zip/" not in str(stamp.path).lower()
    return submissions.parse_timestamp(stamp.read()) if stamp and trusted else None


def _examine(
    course: Course,
    file: File,
    content: bytes,
    sender: Sender,
    time: datetime | None,
    only: str | None,
) -> Attempt:
    released, damage = course.lessons(), ""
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
    work = answers.work_in(cells, course.blanks(lesson))
    preference = answers.preference(sender.filename, lesson, work)
    return Attempt(file, sender, lesson, time, damage, preference)


def _place(course: Course, gradebook: Any, student: str, rivals: list[Attempt]) -> list[Row]:
    best = max(rivals, key=lambda attempt: attempt.rank)
    lesson, time, notes = best.lesson, best.time, []
    folder = course.submitted / student / lesson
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
        notes.append(f"Canvas marks this as late, and does not say by how much. {effect}")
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
        time = time or submissions.read(course, student, lesson).timestamp
    if time:
        storage.write(folder / TIMESTAMP, submissions.format_timestamp(time))
    storage.save(folder / RECEIPT, file=str(best.file.path), upload=best.sender.upload, notes=notes)
    storage.write(target, content)
    return [*rows, Row(str(best.file.path), "placed", student, lesson, " ".join(notes))]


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
    upload = (storage.load(folder / RECEIPT) or {}).get("upload", 0)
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
