"""The command that makes a course."""

from pathlib import Path
from typing import Annotated

from typer import Option

from memclinic.cli.instructor.shared import (
    CourseFolder,
    Lessons,
    Roster,
    lesson_list,
    open_course,
    say,
)


def course(
    folder: CourseFolder,
    lessons: Lessons = None,
    gpu: Annotated[bool, Option(help="Give points for exercises that need a GPU.")] = True,
    hints: Annotated[bool, Option(help="Keep the hints in the release.")] = True,
    people: Roster = None,
    exchange: Annotated[
        Path | None, Option(metavar="FOLDER", help="Set up nbgrader's exchange in this folder.")
    ] = None,
    course_id: Annotated[
        str | None, Option(help="The course's name in the exchange. By default, that of DIR.")
    ] = None,
) -> None:
    """Make a standard nbgrader course in DIR, or add lessons, a roster or an exchange to one."""
    from memclinic.checks import own
    from memclinic.grading import roster, settings
    from memclinic.grading.course import create

    listed = roster.read(people) if people else []
    settings.check(folder, exchange, course_id)
    no_lessons = (people or exchange or course_id) and not lessons and (folder / "release").is_dir()
    names = [] if no_lessons else own.lesson_names(folder, lesson_list(lessons))
    added = create(folder, names, gpu, hints, say)
    with open_course(folder) as opened:
        if listed:
            with opened.locked():
                roster.save(opened, roster.merge(roster.load(opened), listed))
            print(f"The roster lists {len(listed)} students.")
        if (exchange or course_id) and (file := settings.set_exchange(opened, exchange, course_id)):
            print(f"For the exchange, each student copies {file} to the folder that they work in.")
    print(
        f"Added to {folder}: {', '.join(added) or 'nothing new'}. Hand out what is in {folder / 'release'}."
    )
    if not added and not (gpu and hints):
        say("--no-gpu and --no-hints apply only to lessons as they are added.")
