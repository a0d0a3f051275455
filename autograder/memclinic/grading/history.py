"""What earlier releases of a lesson held in the cells that students fill in."""

from contextlib import suppress

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading.layout import Course


def earlier_blanks(course: Course, lesson: str) -> dict[str, list[str]]:
    """By grade_id."""
    record = storage.load(course.state / "releases" / f"{lesson}.json", "blanks")
    return record["blanks"] if record else {}


def remember(course: Course, lesson: str) -> None:
    """Call this before the release is replaced."""
    blanks = earlier_blanks(course, lesson)
    with suppress(UnusableInput):  # there is none yet, or it is damaged
        for cell in course.blanks(lesson):
            blanks[cell.names[0]] = sorted({*blanks.get(cell.names[0], []), cell.text})
    if blanks:
        storage.save(course.state / "releases" / f"{lesson}.json", blanks=blanks)


def notes_on(course: Course, lesson: str, texts: dict[str, str]) -> list[str]:
    """A written answer may be the untouched text of an earlier release, even its model answer."""
    earlier = earlier_blanks(course, lesson)
    written = {cell.names[0]: cell.text for cell in course.blanks(lesson) if not cell.exercise}
    return [
        f"{name}: this is word for word what an earlier release had in the cell."
        for name, blank in written.items()
        if texts.get(name) != blank and texts.get(name) in earlier.get(name, [])
    ]
