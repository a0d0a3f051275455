"""The commands that bring work in from an LMS, and send results back to it."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Exit, Option

from memclinic.cli.instructor.shared import (
    CourseFolder,
    Lessons,
    Roster,
    lesson_list,
    open_course,
    say,
    show,
)
from memclinic.cli.output import Json
from memclinic.errors import UnusableInput


def collect(
    folder: CourseFolder,
    archive: Annotated[Path, Argument(metavar="ARCHIVE")],
    people: Roster = None,
    lesson: Annotated[str | None, Option(help="Place only this lesson's notebooks.")] = None,
    timezone: Annotated[
        str | None, Option(help="Of Blackboard's times, such as Europe/Paris. By default, local.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Place a Canvas, Moodle or Blackboard zip, or a folder. Exit 1 if a file was not placed."""
    from memclinic.grading import roster
    from memclinic.grading.collect import collect as place_files

    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (KeyError, ValueError, OSError):
        raise UnusableInput(f"{timezone!r} is not a time zone, such as Europe/Paris.") from None
    with open_course(folder) as course, course.locked():
        only = course.lessons([lesson])[0] if lesson else None
        known = roster.merge(roster.load(course), roster.read(people) if people else [])
        rows = place_files(course, archive, known, only, zone)
    show([asdict(row) for row in rows], as_json)
    statuses = [row.status for row in rows]
    counts = map(statuses.count, ("placed", "superseded", "not_placed"))
    say("{} placed, {} superseded, {} not placed.".format(*counts))
    raise Exit(int("not_placed" in statuses))


def export(
    folder: CourseFolder,
    style: Annotated[str, Option("--format", help="plain, canvas or moodle.")] = "plain",
    lessons: Lessons = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default, standard output.")
    ] = None,
) -> None:
    """Write the grades as CSV. A total that is pending is left empty."""
    from memclinic.grading import export as formats

    if style not in formats.FORMATS:
        raise UnusableInput(f"There is no format {style!r}. Choose {', '.join(formats.FORMATS)}.")
    with open_course(folder) as course, course.gradebook() as gradebook:
        totals = formats.totals(course, gradebook, course.lessons(lesson_list(lessons)))
        text = formats.FORMATS[style](totals)
        for total in totals:
            if total.status == "pending":
                what = ", ".join(total.pending) or "not graded yet"
                say(f"Pending, so left empty: {total.person.id}, {total.assignment.name} ({what}).")
    try:
        if output:
            output.write_bytes(text.encode(errors="replace"))
        else:
            sys.stdout.buffer.write(text.encode(errors="replace"))
    except OSError as error:
        raise UnusableInput(f"{output or 'Standard output'}: {error.strerror}.") from None
