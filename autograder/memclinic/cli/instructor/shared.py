"""What the instructor's commands have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from memclinic.cli.output import print_rows
from memclinic.errors import UnusableInput

if TYPE_CHECKING:
    from memclinic.grading.layout import Course

CourseFolder = Annotated[Path, Argument(metavar="DIR")]
Lessons = Annotated[str | None, Option(help="Such as 03,05. By default, all.")]
Roster = Annotated[
    Path | None, Option("--roster", help="The class list, as CSV. It is remembered.")
]


def printable(value: Any) -> Any:
    """Students choose file names and error messages, which must not drive the terminal."""
    if not isinstance(value, str):
        return value
    return "".join(character if character.isprintable() else " " for character in value)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show(rows: list[dict[str, Any]], as_json: bool) -> None:
    print_rows([{name: printable(value) for name, value in row.items()} for row in rows], as_json)


def lesson_list(lessons: str | None) -> list[str] | None:
    return lessons.split(",") if lessons else None


@contextmanager
def open_course(folder: Path) -> Iterator["Course"]:
    from memclinic.grading import faults, upkeep
    from memclinic.grading.layout import Course

    with faults.explained(folder):
        course = Course(folder)
        for warning in upkeep.warnings(course):
            say(warning)
        yield course


def refuse_to_hand_out(course: "Course", output: Path | None) -> None:
    """For a file with the class's marks or the course's secrets."""
    if output and any(map(output.resolve().is_relative_to, (course.release, course.source))):
        raise UnusableInput(f"Students would get {output}, with its secrets. Put it elsewhere.")
