"""Whether the lesson's saved notebook holds the work in a case's folder."""

from memclinic.checks.cases import bank
from memclinic.checks.cases.folders import Drawn
from memclinic.learner import folders
from memclinic.notebook import cases


def unpacked_in(drawn: Drawn) -> list[str]:
    """A warning, if the notebook of the lesson that drew the case is behind the folder."""
    exercise, folder = bank.project(drawn.case.project).exercise, drawn.folder.resolve()
    beside = folder.parent.parent
    if cases.folder_of(exercise, beside) != folder:
        return []
    if not (notebook := folders.contents(beside).lessons.get(exercise.lesson)):
        return []
    return cases.behind_notes(exercise, notebook.work.programs.get(exercise.id, ""), notebook.path)
