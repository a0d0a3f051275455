"""Writes the exchange's settings: in the course's nbgrader_config.py, and in one for students."""

import re
from pathlib import Path

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading.layout import CONFIG, Course
from memclinic.learner.validation import VALIDATE_CONFIG
from memclinic.text import read_source

NOT_IN_AN_ID = re.compile(r"[^\w-]+")  # the exchange puts it in patterns for file names


def default_id(folder: Path) -> str:
    return NOT_IN_AN_ID.sub("-", folder.resolve().name).strip("-") or "course"


def check(folder: Path, exchange: Path | None, course_id: str | None) -> None:
    if course_id is not None and (not course_id or NOT_IN_AN_ID.search(course_id)):
        raise UnusableInput(
            f"A course's id has only letters, digits, - and _, unlike {course_id!r}."
        )
    if not exchange:
        return
    folder, exchange = folder.resolve(), exchange.resolve()
    if folder.is_relative_to(exchange) or exchange.is_relative_to(folder):
        raise UnusableInput(
            "Students can read the exchange, and must not read the course folder. "
            f"Choose a folder apart from {folder}."
        )
    if exchange.exists() and exchange.stat().st_mode & 0o777 != 0o777:  # noqa: SIM102
        if not exchange.is_dir() or any(exchange.iterdir()):
            raise UnusableInput(
                f"nbgrader lets everyone write to the exchange, and {exchange} holds other files. "
                "Choose a new folder."
            )


def set_exchange(course: Course, exchange: Path | None, course_id: str | None) -> Path | None:
    """Returns the students' settings, if the course names an exchange."""
    name = course_id or course.places.course_id or default_id(course.folder)
    root = str(exchange.resolve()) if exchange else course.config.Exchange.get("root")
    lines = {"c.CourseDirectory.course_id": name} | ({"c.Exchange.root": root} if root else {})
    for_students = None
    if root:
        if not Path(root).exists():
            Path(root).mkdir(parents=True)
            Path(root).chmod(0o1777)
        for_students = Path(root, name, CONFIG)
        storage.write(for_students, _with(VALIDATE_CONFIG, lines))
        for_students.parent.chmod(0o2775 if course.places.groupshared else 0o755)
        for_students.chmod(0o644)
    path = (course.folder / CONFIG).resolve()
    storage.write(path, _with(read_source(path), lines))
    return for_students


def _with(text: str, values: dict[str, str]) -> str:
    """A line that sets the same name to a plain string gives way. The last line decides anyway."""
    names = "|".join(map(re.escape, values))
    kept = re.sub(rf"""(?m)^(?:{names}) *= *(["'])[^\n]*\1 *(?:\n|\Z)""", "", text).rstrip("\n")
    return "\n".join([kept, *(f"{name} = {value!r}" for name, value in values.items()), ""])
