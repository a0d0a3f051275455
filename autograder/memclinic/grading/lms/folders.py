"""No LMS: `STUDENT/…/file` or `STUDENT.ipynb`."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from memclinic.checks import catalogue
from memclinic.grading.lms.senders import Authors, Register, Sender, composed

NAME = "folder"


def reader(notebooks: list[PurePosixPath]) -> Callable[[PurePosixPath], Sender | None]:
    lessons = tuple(catalogue.lessons())

    def parts_of(path: PurePosixPath) -> list[str]:
        return [*(part for part in path.parts[:-1] if part not in lessons), path.name]

    wrapper = _has_wrapper(list(map(parts_of, notebooks)), lessons)

    def named(path: PurePosixPath) -> Sender | None:
        if len(parts := parts_of(path)[wrapper:]) > 1:
            key = parts[0].removesuffix(".zip")
        else:
            key = path.stem
            for lesson in lessons:
                key = key.replace(lesson, "")
            key = re.sub(r"\(\d+\)", "", key).strip(" _-")
        return Sender(NAME, (composed(key),), composed(path.name)) if key else None

    return named


def _has_wrapper(paths: list[list[str]], lessons: tuple[str, ...]) -> bool:
    """Whether one folder holds them all, and is not simply the only student's."""
    if len({parts[0] for parts in paths}) != 1 or min(map(len, paths)) < 2:
        return False
    loose = [parts[1] for parts in paths if len(parts) == 2]
    if any(name.startswith(lessons) for name in loose):
        return False
    return not loose or len(paths) > 1


def identify(sender: Sender, register: Register) -> Authors:
    found = register.known_as(sender.keys[0])
    return not found and register.group(sender, sender.keys[0]) or register.one(sender, found)
