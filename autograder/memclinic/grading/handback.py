"""A class's feedback as one archive, which an LMS shares out by the names in it."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import nbformat

from memclinic.errors import UnusableInput
from memclinic.grading import pages, roster, standing
from memclinic.grading.layout import Course
from memclinic.grading.lms import canvas, moodle, origins
from memclinic.grading.lms.origins import Origin
from memclinic.grading.standing import Standing

DIFFERS = (
    "One file goes to the whole group, but its members' work, marks or comments differ, "
    "or one of them is left out. Return their pages in feedback/ by hand."
)
CLAIMED = "Another student's submission has the same name in the LMS. Collect the download again."


@dataclass(frozen=True)
class Row:
    student: str
    lesson: str
    status: str  # included or left_out
    file: str | None = None
    message: str = ""


@dataclass(frozen=True, eq=False)
class Due:
    student: str
    lesson: str
    origin: Origin
    standing: Standing


def _notebook(course: Course, gradebook: Any, due: Due) -> str | None:
    notebook = pages.current_notebook(course, gradebook, due.lesson, due.student)
    return notebook and nbformat.v4.writes(notebook) + "\n"


def _page(course: Course, gradebook: Any, due: Due) -> str | None:
    return pages.current_feedback(course, gradebook, due.lesson, due.student, due.origin.group)


@dataclass(frozen=True)
class Format:
    system: str
    text: Callable[[Course, Any, Due], str | None]
    files: Callable[[str, dict[str, str]], dict[str, bytes]]  # from the name, and texts by lesson


FORMATS = {
    "canvas": Format(canvas.NAME, _notebook, canvas.feedback_files),
    "moodle": Format(moodle.NAME, _page, moodle.feedback_files),
}


def archive(
    course: Course,
    gradebook: Any,
    lessons: list[str],
    form: Format,
    track: Callable[[list[Any]], Iterable[Any]] = iter,
) -> tuple[bytes, list[Row]]:
    """The zip, and a row for every submission. Each text is made now, from today's marks."""
    people, rows = {person.id: person for person in roster.load(course)}, []
    by_name: dict[str, dict[str, list[Due]]] = defaultdict(lambda: defaultdict(list))
    for lesson in lessons:
        came = origins.of_lesson(course, lesson, people)
        for student, now in standing.of_lesson(course, gradebook, lesson).items():
            if (origin := came.get(student)) and origin.system == form.system:
                by_name[origin.name][lesson].append(Due(student, lesson, origin, now))
            else:
                why = f"No record says what {form.system} calls it. Collect {form.system}'s download again."
                rows.append(Row(student, lesson, "left_out", None, why))
    owed = [due for each in by_name.values() for dues in each.values() for due in dues]
    disputed = _disputed(owed)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, by_lesson in track(list(by_name.items())):
            texts = {}
            for lesson, dues in by_lesson.items():
                text, causes = _text(course, gradebook, form, dues, disputed)
                if text:
                    texts[lesson] = text
                    rows += [Row(d.student, lesson, "included", name, _remark(d)) for d in dues]
                rows += [Row(student, lesson, "left_out", None, why) for student, why in causes]
            for path, content in form.files(name, texts).items() if texts else ():
                zipped.writestr(path, content)
    return packed.getvalue(), sorted(rows, key=lambda r: (r.status, r.lesson, r.student))


def _disputed(owed: list[Due]) -> set[Due]:
    """Those whose feedback the LMS could give to someone else."""
    claims: dict[tuple[str, str], list[Due]] = defaultdict(list)
    for due in owed:
        if not due.origin.group:
            claims[due.lesson, due.origin.participant or due.origin.name].append(due)
    in_moodle = [due for due in owed if due.origin.system == moodle.NAME]
    if len({due.lesson for due in in_moodle}) > 1:
        pairs = {(due.origin.participant, due.student) for due in in_moodle}
        if any(due.origin.group for due in in_moodle) or len(pairs) > len(dict(pairs)):
            raise UnusableInput(
                "In Moodle, a number in these lessons means one student or group in one assignment, "
                "and may mean another in the next. Choose one lesson with --lessons."
            )
    return {due for dues in claims.values() if len(dues) > 1 for due in dues}


def _text(
    course: Course, gradebook: Any, form: Format, dues: list[Due], disputed: set[Due]
) -> tuple[str | None, list[tuple[str, str]]]:
    """What goes under one name. Or nothing, and why not for each student."""
    causes, texts = {}, set()
    for due in dues:
        if due in disputed:
            causes[due.student] = CLAIMED
        elif due.standing.status in ("outdated", "held") or not due.standing.sheet:
            causes[due.student] = f"It is {due.standing.status}. {due.standing.why}"
        elif text := form.text(course, gradebook, due):
            texts.add(text)
        else:
            causes[due.student] = (
                "An earlier memclinic graded it, or its verdicts are gone. Run `memclinic grade`."
            )
    present = {due.origin.revealed or due.student for due in dues}
    if not causes and len(texts) == 1 and all(present >= set(due.origin.members) for due in dues):
        return texts.pop(), []
    return None, [(due.student, causes.get(due.student, DIFFERS)) for due in dues]


def _remark(due: Due) -> str:
    waiting = ", ".join(due.standing.waiting)
    return f"It says that the score is pending ({waiting})." if waiting else ""
