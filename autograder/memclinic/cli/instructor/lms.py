"""The commands that bring work in from an LMS, and send results back to it."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Exit, Option

from memclinic import storage
from memclinic.cli.instructor.shared import (
    CourseFolder,
    Lessons,
    Roster,
    lesson_list,
    open_course,
    refuse_to_hand_out,
    say,
    show,
)
from memclinic.cli.output import Json, tracked
from memclinic.errors import UnusableInput

if TYPE_CHECKING:
    from memclinic.grading.layout import Course

EACH = "{lesson}"  # in the name of a file of grades, for one file a lesson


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
        rows = place_files(
            course, archive, known, only, zone, lambda files: tracked(files, "Reading")
        )
    show([asdict(row) for row in rows], as_json)
    statuses = [row.status for row in rows]
    counts = map(statuses.count, ("placed", "superseded", "not_placed"))
    say("{} placed, {} superseded, {} not placed.".format(*counts))
    raise Exit(int("not_placed" in statuses))


def export(
    folder: CourseFolder,
    style: Annotated[
        str, Option("--format", help="plain, canvas, moodle, moodle-worksheet or blackboard.")
    ] = "plain",
    lessons: Lessons = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o",
            help=f"By default, standard output. With {EACH} in the name, a file for each lesson.",
        ),
    ] = None,
    blanks: Annotated[
        bool, Option("--blanks", help="Write empty cells, which erase grades in the LMS.")
    ] = False,
    zero_missing: Annotated[
        bool, Option("--zero-missing", help="Write 0 for work that was not handed in.")
    ] = False,
    columns: Annotated[
        list[str] | None,
        Option(
            "--column", metavar="LESSON=ID",
            help="The number of a lesson's column in Canvas or Blackboard, such as 03=664617.",
        ),
    ] = None,
) -> None:  # fmt: skip
    """Write the grades as CSV. For an LMS, a student with no final total is left out, and named."""
    from memclinic.grading import export as formats

    if style not in formats.FORMATS:
        raise UnusableInput(f"There is no format {style!r}. Choose {', '.join(formats.FORMATS)}.")
    if columns and style not in ("canvas", "blackboard"):
        raise UnusableInput("--column is for the formats canvas and blackboard.")
    with open_course(folder) as course, course.gradebook() as gradebook:
        refuse_to_hand_out(course, output)
        choices = formats.Choices(
            blanks, zero_missing, dict(_column(course, c) for c in columns or [])
        )
        chosen = course.lessons(lesson_list(lessons))
        files = {output: chosen}
        if EACH in str(output):
            files = {Path(str(output).replace(EACH, n)): [n] for n in chosen if course.students(n)}
            if idle := [name for name in chosen if not course.students(name)]:
                say(f"No file, as nobody has handed it in: {', '.join(idle)}.")
        texts = {}
        for path, names in files.items():
            totals = formats.totals(course, gradebook, names)
            if style == "plain":
                texts[path] = formats.plain(totals, gradebook)
                waiting = (t for t in totals if t.status not in ("graded", "missing"))
                said = [f"Left empty: {formats.describe(total)}" for total in waiting]
            else:
                texts[path], said = formats.for_lms(totals, style, choices)
            for sentence in said:
                say(sentence)
    for path, text in texts.items():
        _write(path, text.encode(errors="replace"))


def feedback(
    folder: CourseFolder,
    style: Annotated[str, Option("--format", help="canvas or moodle.")],
    output: Annotated[Path, Option("--output", "-o", help="The zip to upload.")],
    lessons: Lessons = None,
    as_json: Json = False,
) -> None:
    """Pack the class's feedback for one upload. Exit 1 if someone's was left out."""
    from memclinic.grading import handback

    if style not in handback.FORMATS:
        raise UnusableInput(
            f"There is no format {style!r}. Choose {' or '.join(handback.FORMATS)}."
        )
    with open_course(folder) as course, course.locked(), course.gradebook() as gradebook:
        refuse_to_hand_out(course, output)
        chosen, form = course.lessons(lesson_list(lessons)), handback.FORMATS[style]
        content, rows = handback.archive(
            course, gradebook, chosen, form, lambda names: tracked(names, "Packing")
        )
    if not rows:
        raise UnusableInput(f"{course.submitted} holds no submissions. Run `memclinic collect`.")
    included = sum(row.status == "included" for row in rows)
    if included:
        _write(output, content)
    show([asdict(row) for row in rows], as_json)
    written = f"Upload {output}." if included else f"{output} was NOT written."
    say(f"{included} included, {len(rows) - included} left out. {written}")
    raise Exit(int(included < len(rows)))


def _column(course: "Course", given: str) -> tuple[str, str]:
    lesson, _, number = given.partition("=")
    if not (lesson and number.isascii() and number.isdigit()):
        raise UnusableInput(
            f"--column takes a lesson and a number, such as 03=664617, and not {given!r}."
        )
    return course.lessons([lesson])[0], number


def _write(path: Path | None, content: bytes) -> None:
    try:
        if not path:
            sys.stdout.buffer.write(content)
        elif path.exists() and not path.is_file():  # a pipe or a device is not to be replaced
            path.write_bytes(content)
        else:
            storage.write(path.resolve(), content)
    except OSError as error:
        raise UnusableInput(f"{path or 'Standard output'}: {error.strerror}.") from None
