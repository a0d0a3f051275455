"""Reads one student's folder for one lesson."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nbgrader.utils import parse_utc

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading import additions, history
from memclinic.grading.additions import Addition
from memclinic.grading.layout import Course
from memclinic.notebook import answers, cells
from memclinic.running.supervision.processes import MB
from memclinic.text import decode

RECEIPT = "collected.json"
TIMESTAMP = "timestamp.txt"


@dataclass(frozen=True)
class Submission:
    student: str
    lesson: str
    texts: dict[str, str]  # by the grade_id of the instructor's cell
    answers: dict[str, str]  # by exercise, the text to judge
    notes: list[str]  # for both student and instructor
    timestamp: datetime | None
    unreadable: bool
    additions: tuple[Addition, ...] = ()
    digest: str = ""  # see `digest_of`

    def shown(self, name: str) -> str:
        """An answer's text, for a person to read."""
        text = self.texts.get(name, "")
        return text if cells.ANSWER.match(text) else additions.without_images(text)


def read(course: Course, student: str, lesson: str) -> Submission:
    folder = course.submitted / student / lesson
    notes, found, readable = _receipt_notes(folder), {}, True
    digest, added, collected = digest_of(course, student, lesson), {}, list(notes)
    for name, path in _notebooks_in(folder).items():
        try:
            notebook = cells.parse(_content(path))
            written = cells.cells_of(notebook)
        except UnusableInput as cause:
            ending = f" could not be read: {cause}."
            # `collect` has said so already, under the name that the student gave the file.
            if name != f"{lesson}.ipynb" or not any(note.endswith(ending) for note in collected):
                notes.append(name + ending)
            readable = False
            continue
        found[name] = answers.work_in(written, course.blanks(lesson))
        added[name] = additions.find(notebook, found[name], course.template(lesson), lesson)
        if not found[name].texts:
            others = answers.lessons_in(written)
            holds = f"is lesson {others[0]}, and holds" if others else "holds"
            notes.append(f"{name} {holds} no answer to lesson {lesson}.")
    work, chosen = answers.Work(), ""
    if found:
        chosen, choice = answers.choose_notebook(found, lesson)
        work, notes = found[chosen], notes + choice
    elif readable:
        notes.append("The folder holds no .ipynb file.")
    try:
        timestamp = timestamp_in(folder)
    except UnusableInput as error:
        timestamp = None
        notes.append(f"{error} No late penalty was applied.")
    notes += history.notes_on(course, lesson, work.texts)
    # The file that could not be read may be the one that held the work.
    unreadable = not found or not (readable or work.edited)
    return Submission(
        student, lesson, work.texts, work.programs, notes + work.notes, timestamp, unreadable,
        added.get(chosen, ()), digest,
    )  # fmt: skip


def digest_of(course: Course, student: str, lesson: str) -> str:
    """Differs once a notebook or the time of handing in does. It is far quicker than `read`."""
    folder, digest = course.submitted / student / lesson, hashlib.sha256()
    for name, path in (_notebooks_in(folder) | {TIMESTAMP: folder / TIMESTAMP}).items():
        try:
            content = _content(path)
        except UnusableInput:
            content = b""
        digest.update(ascii((name, len(content))).encode() + content)
    return digest.hexdigest()[:20]


def _notebooks_in(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.rglob("*.[iI][pP][yY][nN][bB]*"))
    return {
        name: path
        for name, path in ((str(path.relative_to(folder)), path) for path in paths)
        if not path.is_dir() and not any(part.startswith(".") for part in name.split("/"))
    }


def _content(path: Path) -> bytes:
    try:
        if path.is_symlink() or not path.is_file():
            raise UnusableInput("it is a link or a device, not a file")
        if path.stat().st_size > cells.MOST_MEGABYTES * MB:
            raise UnusableInput(f"it is over {cells.MOST_MEGABYTES} MB")
        return path.read_bytes()
    except OSError as error:
        raise UnusableInput(error.strerror) from None


def _receipt_notes(folder: Path) -> list[str]:
    try:
        return list(map(str, (storage.load(folder / RECEIPT) or {}).get("notes", [])))
    except (UnusableInput, OSError, TypeError):
        return [f"{RECEIPT} could not be read."]


def timestamp_in(folder: Path) -> datetime | None:
    path = folder / TIMESTAMP
    return parse_timestamp(_content(path)) if path.exists() else None


def parse_timestamp(content: bytes) -> datetime | None:
    """nbgrader's timestamp.txt, as a time in UTC."""
    text = decode(content[:100]).strip()
    try:
        return parse_utc(text) if text else None
    except (ValueError, OverflowError):
        raise UnusableInput(f"{TIMESTAMP} holds {text!r}, which is not a time.") from None


def format_timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S.%f} UTC"
