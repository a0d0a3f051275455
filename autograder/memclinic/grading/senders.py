"""Who handed in a file, and when, from the name that the LMS gave it."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from memclinic.checks import catalogue
from memclinic.errors import UnusableInput
from memclinic.grading import roster
from memclinic.grading.roster import Person

# A student chooses the end of each name, so every pattern takes the first place that it fits.
BLACKBOARD = re.compile(r"(?P<head>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
MOODLE = re.compile(r"(?P<name>.+?)_(?P<number>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
CANVAS = re.compile(r".+?(?P<late>_LATE|_late)?_(?P<user>\d+)_(?P<upload>\d+)_(?P<file>.+)")
PATTERNS = {"Blackboard": BLACKBOARD, "Moodle": MOODLE, "Canvas": CANVAS}


@dataclass(frozen=True)
class Sender:
    system: str
    keys: tuple[str, ...]  # what may name the student, the likeliest first
    filename: str  # as the student named it
    participant: str = ""
    time: datetime | None = None  # on the LMS's own clock
    upload: int = 0  # grows with each upload
    late: bool = False


def system_of(paths: list[PurePosixPath]) -> str:
    """The LMS that most of the names fit. One student's choice of name cannot change it."""
    fits = (name for name in PATTERNS if 2 * sum(bool(_match(p, name)) for p in paths) > len(paths))
    return next(fits, "folder")


def _match(path: PurePosixPath, system: str) -> re.Match[str] | None:
    match = next(filter(None, map(PATTERNS[system].fullmatch, path.parts)), None)
    # `student_7_01_storage_and_views.ipynb` only looks like one of Canvas's names.
    if match and system == "Canvas":
        return None if match.string.startswith(_lessons(), match.start("upload")) else match
    return match


def of(path: PurePosixPath, system: str, wrapper: bool) -> Sender:
    """`wrapper` says that the first folder holds the whole class."""
    if system == "folder":
        return _of_plain(path, _without_lessons(path)[wrapper:])
    if not (match := _match(path, system)):
        raise UnusableInput(f"its name is not one that {system} gives")
    filename = match["file"] or "" if match.string == path.name else path.name
    if system == "Moodle":
        return Sender(system, (match["name"],), filename, match["number"])
    if system == "Canvas":
        upload, late = int(match["upload"]), bool(match["late"])
        return Sender(system, (match["user"],), filename, upload=upload, late=late)
    try:
        time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        raise UnusableInput(f"{match['time']} in its name is not a time") from None
    # Both the assignment's title and the username may hold underscores.
    words = match["head"].split("_")
    keys = tuple("_".join(words[-count:]) for count in range(1, max(len(words), 2)))
    return Sender(system, keys, filename, time=time)


def _of_plain(path: PurePosixPath, parts: list[str]) -> Sender:
    if len(parts) > 1:
        return Sender("folder", (parts[0].removesuffix(".zip"),), path.name)
    stem = path.stem
    for lesson in _lessons():
        stem = stem.replace(lesson, "")
    stem = re.sub(r"\(\d+\)", "", stem).strip(" _-")
    if not stem:
        raise UnusableInput("its name does not say whose it is")
    return Sender("folder", (stem,), path.name)


def _lessons() -> tuple[str, ...]:
    return tuple(catalogue.lessons())


def _without_lessons(path: PurePosixPath) -> list[str]:
    return [*(part for part in path.parts[:-1] if part not in _lessons()), path.name]


def has_wrapper(notebooks: list[PurePosixPath]) -> bool:
    """Whether one folder holds them all, and is not simply the only student's."""
    paths = list(map(_without_lessons, notebooks))
    if len({parts[0] for parts in paths}) != 1 or min(map(len, paths)) < 2:
        return False
    loose = [parts[1] for parts in paths if len(parts) == 2]
    if any(name.startswith(_lessons()) for name in loose):
        return False
    return not loose or len(paths) > 1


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
        advice = "Give Moodle's grading worksheet as --roster" if sender.system == "Moodle" else ""
        raise UnusableInput(f"{key!r} could be {' or '.join(p.id for p in found)}. {advice}")
    if found:
        return found[0]
    if any(person.listed for person in people):
        raise UnusableInput(f"{key!r} is not on the roster")
    if not roster.safe_id(key):
        raise UnusableInput(f"{key!r} cannot be a student's ID")
    if sender.system == "Moodle":
        return Person(roster.safe_id(key).lower(), *roster.split_name(key))
    return Person(roster.safe_id(key), canvas=key if sender.system == "Canvas" else "")
