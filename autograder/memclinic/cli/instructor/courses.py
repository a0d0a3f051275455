"""The command that makes a course."""

from typing import Annotated

from typer import Option

from memclinic import resources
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
) -> None:
    """Make a standard nbgrader course in DIR, or add lessons or a roster to one."""
    from memclinic.grading import roster
    from memclinic.grading.course import create

    listed = roster.read(people) if people else []
    only_roster = people and not lessons and (folder / "release").is_dir()
    added = create(
        folder, [] if only_roster else resources.lesson_names(lesson_list(lessons)), gpu, hints
    )
    with open_course(folder) as opened:
        if listed:
            with opened.locked():
                roster.save(opened, roster.merge(roster.load(opened), listed))
            print(f"The roster lists {len(listed)} students.")
    print(
        f"Added to {folder}: {', '.join(added) or 'nothing new'}. Hand out what is in {folder / 'release'}."
    )
    if not added and not (gpu and hints):
        say("--no-gpu and --no-hints apply only to lessons as they are added.")
