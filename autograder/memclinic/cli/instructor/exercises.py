"""The command that starts an instructor's own exercise."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memclinic import platforms
from memclinic.errors import UnusableInput


def new(
    words: Annotated[list[str], Argument(metavar="[DIR] NAME")],
    language: Annotated[str, Option(help="python, cpp or cuda.")] = "python",
    lesson: Annotated[
        str | None,
        Option(help="A lesson of your own, such as 50 or 50_midterm. By default, a new one."),
    ] = None,
) -> None:
    """Start an exercise of your own in the course DIR, from a small one that works."""
    from memclinic import resources
    from memclinic.authoring import starting

    if len(words) > 2:
        raise UnusableInput("Give the course's folder and one name, such as night-mode.")
    folder = Path(*words[:-1])
    if not (folder / resources.NBGRADER_CONFIG.name).is_file():
        raise UnusableInput(
            f"{folder.resolve()} is not a course. Make one with `memclinic course`."
        )
    try:
        exercise, places = starting.start(folder, words[-1], language, lesson)
    except OSError as error:
        raise UnusableInput(f"Cannot write in {folder}: {error.strerror}.") from None
    course, number = platforms.quoted(folder), exercise[:2]
    print(f"Started {exercise}. It is a sample whose solution is public, so rewrite these:")
    print(*(f"  {place}" for place in places), sep="\n")
    print(f"Prove it:    memclinic verify {course} {number}")
    print(f"Release it:  memclinic course {course} --lessons {number}")
