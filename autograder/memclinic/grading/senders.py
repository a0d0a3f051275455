"""Who handed in a file, and when, from the name that the LMS gave it."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from memclinic import resources
from memclinic.errors import UnusableInput
from memclinic.grading import roster
from memclinic.grading.roster import Person

BLACKBOARD = re.compile(r"(?P<head>.+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
MOODLE = re.compile(r"(?P<name>.+)_(?P<number>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
CANVAS = re.compile(
    r"(?:.*?[^\d_].*?)(?P<late>_LATE|_late)?_(?P<user>\d+)_(?P<upload>\d+)_(?P<file>.+)"
)


@dataclass(frozen=True)
class Sender:
    system: str
    keys: tuple[str, ...]  # what may name the student, the likeliest first
    filename: str  # as the student named it
    participant: str = ""
    time: datetime | None = None  # on the LMS's own clock
    upload: int = 0  # grows with each upload
    late: bool = False


def of(path: PurePosixPath, wrapper: bool) -> Sender:
    """`wrapper` says that the first folder holds the whole class."""
    for part in path.parts:
        if match := BLACKBOARD.fullmatch(part):
            try:
                time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            except ValueError:
                raise UnusableInput(f"{match['time']} in its name is not a time") from None
            # Both the assignment's title and the username may hold underscores.
            words = match["head"].split("_")
            keys = tuple("_".join(words[-count:]) for count in range(1, max(len(words), 2)))
            return Sender("Blackboard", keys, _own_name(path, match), time=time)
        if match := MOODLE.fullmatch(part):
            return Sender("Moodle", (match["name"],), _own_name(path, match), match["number"])
    parts = _without_lessons(path)[wrapper:]
    if (match := CANVAS.fullmatch(parts[0])) and not _lesson_starts_at(match, "upload"):
        upload, late = int(match["upload"]), bool(match["late"])
        return Sender("Canvas", (match["user"],), _own_name(path, match), upload=upload, late=late)
    if len(parts) > 1:
        return Sender("folder", (parts[0].removesuffix(".zip"),), path.name)
    stem = path.stem
    for lesson in resources.lesson_names():
        stem = stem.replace(lesson, "")
    stem = re.sub(r"\(\d+\)", "", stem).strip(" _-")
    if not stem:
        raise UnusableInput("its name does not say whose it is")
    return Sender("folder", (stem,), path.name)


def _lesson_starts_at(match: re.Match[str], group: str) -> bool:
    """`student_7_01_storage_and_views.ipynb` only looks like one of Canvas's names."""
    return match.string.startswith(tuple(resources.lesson_names()), match.start(group))


def _own_name(path: PurePosixPath, match: re.Match[str]) -> str:
    return match["file"] or "" if match.string == path.name else path.name


def _without_lessons(path: PurePosixPath) -> list[str]:
    lessons = resources.lesson_names()
    return [*(part for part in path.parts[:-1] if part not in lessons), path.name]


def has_wrapper(notebooks: list[PurePosixPath]) -> bool:
    """Whether one folder holds them all, and is not simply the only student's."""
    paths = list(map(_without_lessons, notebooks))
    if len({parts[0] for parts in paths}) != 1 or min(map(len, paths)) < 2:
        return False
    loose = [parts[1] for parts in paths if len(parts) == 2]
    if any(name.startswith(tuple(resources.lesson_names())) for name in loose):
        return False
    return not loose or len(paths) > 1 or bool(CANVAS.fullmatch(loose[0]))


def identify(sender: Sender, people: list[Person]) -> Person:
    """The known person, or a new one if there is no roster. Raises rather than guess."""
    key = sender.keys[0]
    if sender.system == "Moodle":
        found = [p for p in people if p.is_called(key)]
        found = [p for p in people if p.participant == sender.participant] or found
    else:
        keys = {each.casefold() for each in sender.keys}
        found = [p for p in people if p.canvas == key and sender.system == "Canvas"]
        found = found or [p for p in people if p.aliases & keys]
        found = found or [p for p in people if p.listed and p.is_called(key)]
    if len(found) > 1:
        raise UnusableInput(
            f"{key!r} could be {' or '.join(p.id for p in found)}. "
            + "Give Moodle's grading worksheet as --roster" * (sender.system == "Moodle")
        )
    if found:
        return found[0]
    if any(person.listed for person in people):
        raise UnusableInput(f"{key!r} is not on the roster")
    if not roster.safe_id(key):
        raise UnusableInput(f"{key!r} cannot be a student's ID")
    if sender.system == "Moodle":
        return Person(roster.safe_id(key).lower(), *roster.split_name(key))
    return Person(roster.safe_id(key), canvas=key * (sender.system == "Canvas"))
