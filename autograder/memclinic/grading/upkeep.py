"""What is amiss in a course folder, for each of the instructor's commands to say first."""

from collections.abc import Iterator
from typing import Any

from nbgrader.preprocessors import ClearSolutions

from memclinic.checks import catalogue, own
from memclinic.errors import UnusableInput
from memclinic.grading import blanks
from memclinic.grading.layout import Course
from memclinic.notebook import cells


def warnings(course: Course) -> Iterator[str]:
    released, known = course.released(), catalogue.lessons()
    drafts = {path.name for path in course.source.glob("[!.]*/")}
    handed_in = {path.name for path in course.submitted.glob("[!.]*/[!.]*/")}
    for name in sorted((drafts | handed_in) - {*released}):
        if name in known:
            yield f"{name} has no release, so it is left out. {_regenerate(name)} makes one."
        elif name in own.authored(course.folder):
            yield f"{name} has no release. `memclinic course DIR --lessons {name[:2]}` makes one."
        else:
            place = course.submitted if name in handed_in else course.source
            yield f"{name}, in {place}, is not the name of a lesson, so it is left out."
    for lesson in released:
        try:
            source = cells.read(course.source / lesson / f"{lesson}.ipynb")
            behind = _points(source) != _points(
                cells.read(course.release / lesson / f"{lesson}.ipynb")
            )
        except UnusableInput:  # grading needs no source, and says itself if the release is damaged
            behind = False
        if behind and not course.config.IncludeHeaderFooter:  # a header may add questions
            yield (
                f"The questions or points of {lesson} have changed in source/, and the release "
                f"still decides. {_regenerate(lesson)} applies the changes."
            )
        if warning := leak(course, lesson):
            yield warning


def leak(course: Course, lesson: str) -> str:
    """An earlier memclinic released each solution cell without markers just as it was written."""
    try:
        release = cells.read(course.release / lesson / f"{lesson}.ipynb")
    except UnusableInput:
        return ""
    if cells.field(release, "metadata", blanks.CLEARED):
        return ""
    clear, starters = ClearSolutions(config=course.config), blanks.starters(lesson)
    names = [
        cell.names[0]
        for cell in cells.cells_of(release)
        if cell.is_solution
        and not blanks.is_same(cell.written, starters.get(cell.names[0], ""))
        and clear.text_stub not in cell.written
        and not any(stub.split("\n")[0] in cell.written for stub in clear.code_stub.values())
    ]
    if not names:
        return ""
    return (
        f"The release of {lesson} may hold a model answer, in {', '.join(names)}. An earlier "
        f"memclinic left such answers in. {_regenerate(lesson)} takes them out, but students "
        "who have the notebook already have them too."
    )


def _regenerate(lesson: str) -> str:
    return f"In the course folder, `nbgrader generate_assignment {lesson} --force`"


def _points(notebook: Any) -> dict[str, Any]:
    marks = (cells.field(cell, "metadata", "nbgrader") for cell in notebook["cells"])
    graded = (each for each in marks if cells.field(each, "grade") or cells.field(each, "task"))
    return {str(each.get("grade_id")): each.get("points") for each in graded}
