"""Grades as CSV. A total that does not stand is never written as a number."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nbgrader.plugins import ExportPlugin

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading import roster, spreadsheets, standing
from memclinic.grading.layout import Course
from memclinic.grading.lms import blackboard, canvas, moodle, origins
from memclinic.grading.lms.origins import Origin
from memclinic.grading.lms.tables import Column, Table, Total
from memclinic.grading.roster import Person

# The columns of nbgrader's own export, and two more.
PLAIN = (
    "assignment duedate timestamp student_id last_name first_name email raw_score "
    "late_submission_penalty score max_score status pending"
)
HIDDEN = "It may be among the work that was collected without names."
ANONYMOUS = (
    "It was collected without a name. For Moodle, use --format moodle-worksheet. "
    "Or show the names in the LMS, and collect again."
)


def totals(course: Course, gradebook: Any, lessons: list[str]) -> list[Total]:
    people = {person.id: person for person in roster.load(course)}
    for student in gradebook.students:
        people[student.id] = replace(
            people.get(student.id, Person(student.id)),
            first=student.first_name or "", last=student.last_name or "", email=student.email or "",
        )  # fmt: skip
    people |= {s: Person(s) for name in lessons for s in course.students(name) if s not in people}
    return [total for name in lessons for total in _of_lesson(course, gradebook, name, people)]


def _of_lesson(
    course: Course, gradebook: Any, lesson: str, people: dict[str, Person]
) -> Iterator[Total]:
    points = gradebook.find_assignment(lesson).max_score
    standings, came = (
        standing.of_lesson(course, gradebook, lesson),
        origins.of_lesson(course, lesson, people),
    )
    for student, origin in list(came.items()):
        if origin.revealed in people and origin.revealed not in standings:
            standings[origin.revealed], came[origin.revealed] = (
                standings.pop(student),
                came.pop(student),
            )
    has_hidden = any(people[student].anonymous for student in standings)
    numbers = Counter(origin.participant for origin in came.values())
    for name, person in sorted(people.items()):
        if now := standings.get(name):
            number = came.get(name, Origin("", "")).participant
            score = None if now.score is None else round(now.score, 4)
            unique = number if numbers[number] == 1 else ""
            yield Total(person, lesson, points, now, now.status, now.why, score, unique)
        elif not person.anonymous:
            status, why = ("pending", HIDDEN) if has_hidden else ("missing", "")
            yield Total(person, lesson, points, standing.MISSING, status, why)


def plain(found: list[Total], gradebook: Any) -> str:
    """No LMS imports this, so it has every total, and its status says what an empty one means."""
    rows: list[list[Any]] = [PLAIN.split()]
    due = {assignment.name: assignment.duedate for assignment in gradebook.assignments}
    for total in found:
        person, now = total.person, total.standing
        marks = [0.0] * 3 if total.status == "missing" else [now.raw, now.penalty, total.score]
        # An ID that came from a file's name goes on as it was first exported.
        name = person.given_id if person.listed or "~" in person.id else person.id
        rows.append([
            total.lesson, due[total.lesson], now.timestamp, name, person.last, person.first,
            person.email, *marks, total.points, total.status, " ".join(now.waiting),
        ])  # fmt: skip
    return spreadsheets.write(rows)


def _named(total: Total) -> str:
    return ANONYMOUS if total.person.anonymous else ""


def _known_to_moodle(total: Total) -> str:
    if (person := total.person).email or person.number or person.login:
        return ""
    return _named(total) or (
        "Moodle needs an email address, ID number or username. Run `memclinic course DIR --roster FILE`."
    )


def _numbered(total: Total) -> str:
    if total.participant:
        return ""
    return "No download from Moodle has given their participant's number for this lesson."


@dataclass(frozen=True)
class Format:
    rows: Callable[[Table], Iterable[list[Any]]]
    obstacle: Callable[[Total], str] = _named  # why the LMS could not tell whose total it is
    has_one_lesson: bool = False


FOR_AN_LMS = {
    "canvas": Format(canvas.grades),
    "moodle": Format(moodle.grades, _known_to_moodle),
    "moodle-worksheet": Format(moodle.worksheet, _numbered, has_one_lesson=True),
    "blackboard": Format(blackboard.grades),
}
FORMATS = ("plain", *FOR_AN_LMS)


@dataclass(frozen=True)
class Choices:
    blanks: bool = False  # write empty cells, although they erase grades
    zero_missing: bool = False
    numbers: Mapping[str, str] = field(default_factory=dict)  # of the LMS's columns, by lesson


def for_lms(found: list[Total], style: str, choices: Choices) -> tuple[str, list[str]]:
    """The file, and a sentence on all that it leaves out.

    An empty cell erases the grade that the LMS has. So a student who would get one has no row.
    """
    form, said = FOR_AN_LMS[style], []
    lessons = list(dict.fromkeys(total.lesson for total in found))
    handed_in = {total.lesson for total in found if total.standing is not standing.MISSING}
    if form.has_one_lesson and len(handed_in) > 1:
        raise UnusableInput("A worksheet is for one assignment. Choose its lesson with --lessons.")
    if idle := [name for name in lessons if name not in handed_in]:
        said.append(f"Left out, as nobody has handed it in: {', '.join(idle)}.")
    usable = _usable([t for t in found if t.lesson in handed_in], form, choices, said)
    # A lesson in which no total stands would cost every student their row.
    kept = {t.lesson: t.points for t in usable if t.status == "graded" or choices.blanks}
    by_person: dict[Person, list[Total]] = defaultdict(list)
    for total in usable:
        if total.score is None:
            fate = "Left empty" if choices.blanks else "Left out"
            said.append(f"{fate}: {describe(total)}")
        if total.lesson in kept:
            by_person[total.person].append(total)
    if ungraded := [name for name in lessons if name in handed_in and name not in kept]:
        said.append(f"Left out, as none of its totals can be given: {', '.join(ungraded)}.")
    rows = {
        person: own
        for person, own in by_person.items()
        if len(own) == len(kept) and (choices.blanks or all(t.score is not None for t in own))
    }
    said += _advice(style, by_person, rows, choices)
    columns = [Column(name, points, choices.numbers.get(name, "")) for name, points in kept.items()]
    columns.sort(key=lambda column: lessons.index(column.lesson))
    return spreadsheets.write(form.rows(Table(columns, rows))), said


def describe(total: Total) -> str:
    return f"{total.person.given_id}, {total.lesson} is {total.status}. {total.why}".strip()


def _usable(found: list[Total], form: Format, choices: Choices, said: list[str]) -> list[Total]:
    usable = []
    for total in found:
        if obstacle := form.obstacle(total):
            said.append(f"Left out: {describe(total)} {obstacle}")
        elif total.status == "missing" and choices.zero_missing:
            usable.append(replace(total, score=0.0))
        else:
            usable.append(total)
    if found and not usable:
        example = next(total for total in found if total.standing is not standing.MISSING)
        raise UnusableInput(
            f"No total can be written, such as that of {example.person.given_id} for "
            f"{example.lesson}. {form.obstacle(example)}"
        )
    return usable


def _advice(
    style: str, wanted: dict[Person, list[Total]], rows: dict[Person, list[Total]], choices: Choices
) -> Iterator[str]:
    lost = {person: own for person, own in wanted.items() if person not in rows}
    if lost:
        yield (
            f"{len(lost)} of {len(wanted)} students have no row, because an empty cell would erase "
            "a grade on import. --blanks writes empty cells, and --zero-missing writes 0 for missing work."
        )
    if partly := [p.given_id for p, own in lost.items() if any(t.status == "graded" for t in own)]:
        yield (
            f"So the graded totals of {', '.join(partly)} are NOT in this file either. "
            "-o 'grades-{lesson}.csv' writes a file for each lesson, with every graded total."
        )
    lessons = {total.lesson for own in rows.values() for total in own}
    if style == "blackboard" and lessons - choices.numbers.keys():
        yield "Blackboard makes a new text column, unless you give its own with --column LESSON=ID."
    if style == "moodle" and (lacking := [p.given_id for p in rows if not p.email]):
        yield (
            f"{len(lacking)} students have no email address, such as {lacking[0]}. "
            "In Moodle, identify students by a column that is filled in every row."
        )
    if style == "moodle-worksheet" and any(not (p.listed or p.anonymous) for p in rows):
        yield (
            "No roster has shown that these are students and not groups. A group's number would "
            "give the grade to a stranger, so check the names on Moodle's page before you confirm."
        )


class PlainExport(ExportPlugin):
    """Makes `nbgrader export` write the plain format."""

    def export(self, gradebook: Any) -> None:
        course = Course(Path(self.parent.coursedir.root), self.config)
        lessons = [a.name for a in gradebook.assignments if a.name in (self.assignment or [a.name])]
        students = set(map(str, self.student))
        found = totals(course, gradebook, lessons)
        chosen = [t for t in found if not students or students & {t.person.id, t.person.given_id}]
        storage.write(Path(self.to or "grades.csv"), plain(chosen, gradebook))
