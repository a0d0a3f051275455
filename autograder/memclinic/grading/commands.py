"""What `course`, `collect`, `grade` and `export` do and print. Each returns its exit status."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from nbgrader.api import MissingEntry
from sqlalchemy.exc import DatabaseError

from memclinic import resources
from memclinic.commands import print_rows, progress
from memclinic.errors import RunnerFault, UnusableInput
from memclinic.grading import batch, marking, pages, records, roster, runners
from memclinic.grading import export as formats
from memclinic.grading.collect import collect as place_files
from memclinic.grading.course import create
from memclinic.grading.layout import Course
from memclinic.grading.worker import Isolation, Survey


def _printable(value: Any) -> Any:
    """Students choose file names and error messages, which must not drive the terminal."""
    if not isinstance(value, str):
        return value
    return "".join(character if character.isprintable() else " " for character in value)


def _say(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def _show(rows: list[dict[str, Any]], as_json: bool) -> None:
    print_rows([{name: _printable(value) for name, value in row.items()} for row in rows], as_json)


def _split(lessons: str | None) -> list[str] | None:
    return lessons.split(",") if lessons else None


@contextmanager
def _opened(folder: Path) -> Iterator[Course]:
    try:
        yield Course(folder)
    except (OSError, DatabaseError) as error:
        cause = getattr(error, "orig", error)
        raise RunnerFault(f"{cause}. What was finished is kept: mend this and run again.") from None
    except MissingEntry as error:
        raise UnusableInput(
            f"{error}. Run `nbgrader generate_assignment --force` for it."
        ) from None


def course(folder: Path, lessons: str | None, gpu: bool, hints: bool, people: Path | None) -> int:
    listed = roster.read(people) if people else []
    only_roster = people and not lessons and (folder / "release").is_dir()
    added = create(
        folder, [] if only_roster else resources.lesson_names(_split(lessons)), gpu, hints
    )
    with _opened(folder) as opened:
        if listed:
            with opened.locked():
                roster.save(opened, roster.merge(roster.load(opened), listed))
            print(f"The roster lists {len(listed)} students.")
    print(
        f"Added to {folder}: {', '.join(added) or 'nothing new'}. Hand out what is in {folder / 'release'}."
    )
    if not added and not (gpu and hints):
        _say("--no-gpu and --no-hints apply only to lessons as they are added.")
    return 0


def collect(
    folder: Path,
    download: Path,
    people: Path | None,
    lesson: str | None,
    zone: str | None,
    as_json: bool,
) -> int:
    try:
        timezone = ZoneInfo(zone) if zone else None
    except (KeyError, ValueError, OSError):
        raise UnusableInput(f"{zone!r} is not a time zone, such as Europe/Paris.") from None
    with _opened(folder) as course, course.locked():
        only = course.lessons([lesson])[0] if lesson else None
        known = roster.merge(roster.load(course), roster.read(people) if people else [])
        rows = place_files(course, download, known, only, timezone)
    _show([asdict(row) for row in rows], as_json)
    statuses = [row.status for row in rows]
    counts = map(statuses.count, ("placed", "superseded", "not_placed"))
    _say("{} placed, {} superseded, {} not placed.".format(*counts))
    return int("not_placed" in statuses)


def grade(
    folder: Path,
    lessons: str | None,
    jobs: int | None,
    scheduler: str | None,
    sandboxed: bool,
    force: bool,
    as_json: bool,
) -> int:
    rows: list[dict[str, Any]] = []
    summary, faulty = pages.Summary(), False
    with _opened(folder) as course, course.locked():
        wanted = [
            (s, name) for name in course.lessons(_split(lessons)) for s in course.students(name)
        ]
        if not wanted:
            raise UnusableInput(
                f"{course.submitted} holds no submissions. Run `memclinic collect`."
            )
        isolation = Isolation(sandboxed, (course.folder,))
        runner = (
            runners.Cluster(isolation, scheduler) if scheduler else runners.Local(isolation, jobs)
        )
        with closing(runner):
            templates = map(course.template, dict.fromkeys(lesson for _, lesson in wanted))
            _announce(runner.survey([e for t in templates for e in marking.exercises_of(t)]))
            where = "in the sandbox" if sandboxed else "WITHOUT a sandbox"
            _say(f"Grading {len(wanted)} submissions {where}, {runner.width} answers at a time.")
            for graded in progress(
                batch.grade(course, wanted, runner, force), "Grading", len(wanted)
            ):
                summary.add(graded.work, graded.outcomes)
                rows += _rows(graded)
                faulty |= any(outcome.runner_failed for outcome in graded.outcomes.values())
        records.write(course.folder / "summary.html", summary.page())
    _show(sorted(rows, key=lambda row: (row["student"], row["exercise"][:2])), as_json)
    for student, subject, note in sorted(summary.notes):
        _say(f"{student}, {subject}: {note}")
    verdicts = [row["verdict"] for row in rows]
    counts = map(verdicts.count, ("passed", "failed", "not_run"))
    _say("{} passed, {} failed, {} not run.".format(*counts) + f" See {folder / 'summary.html'}.")
    if faulty:
        _say("The runner failed on some answers, which are pending. Mend it and grade again.")
    return int(faulty)


def _announce(surveys: dict[str, Survey]) -> None:
    """Refuse if answers could not be isolated, and say what will be left pending."""
    for place, survey in surveys.items():
        if survey.obstacle:
            raise RunnerFault(
                f"No sandbox can start on {place}: {survey.obstacle} Nothing was graded. "
                "--no-sandbox runs students' code with all your own rights."
            )
    by_cause = defaultdict(list)
    for exercise, cause in next(iter(surveys.values())).lacking.items():
        if all(exercise in survey.lacking for survey in surveys.values()):
            by_cause[cause].append(exercise)
    for cause, exercises in by_cause.items():
        _say(
            f"Not run here, and pending until another runner does: {', '.join(exercises)}. {cause}"
        )


def _rows(graded: batch.Graded) -> Iterator[dict[str, Any]]:
    for name, outcome in graded.outcomes.items():
        points = graded.points[name]
        notes = graded.work.notes if graded.work.unreadable else []
        yield {
            "student": graded.work.student,
            "exercise": name,
            "verdict": outcome.status,
            "points": int(points) if points is not None and points == int(points) else points,
            "message": " ".join(filter(None, (outcome.message, outcome.confidential, *notes))),
        }


def export(folder: Path, lessons: str | None, style: str, output: Path | None) -> int:
    if style not in formats.FORMATS:
        raise UnusableInput(f"There is no format {style!r}. Choose {', '.join(formats.FORMATS)}.")
    with _opened(folder) as course, course.gradebook() as gradebook:
        totals = formats.totals(course, gradebook, course.lessons(_split(lessons)))
        text = formats.FORMATS[style](totals)
        for total in totals:
            if total.status == "pending":
                what = ", ".join(total.pending) or "not graded yet"
                _say(
                    f"Pending, so left empty: {total.person.id}, {total.assignment.name} ({what})."
                )
    try:
        if output:
            output.write_bytes(text.encode(errors="replace"))
        else:
            sys.stdout.buffer.write(text.encode(errors="replace"))
    except OSError as error:
        raise UnusableInput(f"{output or 'Standard output'}: {error.strerror}.") from None
    return 0
