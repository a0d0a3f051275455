"""From a submission to its jobs, and from their outcomes to the notebook that Formgrader shows."""

import copy
import re
from typing import Any

from nbformat import v4

from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.grading import cases
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.layout import Course
from memclinic.grading.submissions import Submission
from memclinic.notebook.cells import ANSWER


def exercises_of(template: Any) -> list[str]:
    """The exercises that the instructor's copy gives points for."""
    marks = (cell.metadata.get("nbgrader", {}) for cell in template.cells)
    names = (each["grade_id"] for each in marks if each.get("grade") and not each.get("solution"))
    return [name for name in names if name in catalogue.exercises()]


def plan(course: Course, work: Submission, private: dict[str, str]) -> dict[str, Job | Outcome]:
    """For each exercise a job, or its outcome if there is nothing to run."""
    planned: dict[str, Job | Outcome] = {}
    answers = work.answers
    for name in exercises_of(course.template(work.lesson)):
        if work.unreadable:
            planned[name] = Outcome("not_run", "The submission could not be read.")
        elif name not in answers:
            planned[name] = Outcome(
                "failed", judge(catalogue.find(name), None).message, "no-answer"
            )
        else:
            is_case = catalogue.find(name).project
            owner = cases.owner_of(course, work, answers[name]) if is_case else None
            checks = private.get(name, "")
            planned[name] = Job.of(catalogue.find(name), answers[name], course.seed, checks, owner)
    return planned


def graded_notebook(template: Any, work: Submission, outcomes: dict[str, Outcome]) -> Any:
    """The instructor's copy, with the student's answers as inert text, and the verdicts."""
    notebook = copy.deepcopy(template)
    for cell in notebook.cells:
        marks = cell.metadata.get("nbgrader", {})
        name = marks.get("grade_id")
        if name in outcomes:
            cell.outputs = _outputs(outcomes[name])
        elif marks.get("solution") and (text := work.texts.get(name, "")) != cell.source:
            if not text and (header := ANSWER.match(cell.source)):
                text = header[0]
            cell.source = text if cell.cell_type == "code" else _verbatim(text)
    notes = list(work.notes)
    if pending := [name for name, outcome in outcomes.items() if outcome.status == "not_run"]:
        notes.append(f"Pending, not zero, unless marked by hand: {', '.join(pending)}.")
    if notes:
        text = "**Notes on this submission**\n\n" + _verbatim("\n".join(notes))
        notebook.cells.insert(0, v4.new_markdown_cell(text, id="grading-notes"))
    return notebook


def _verbatim(text: str) -> str:
    """Markdown that shows the text as it is, because nbgrader passes HTML in Markdown through."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def _outputs(outcome: Outcome) -> list[Any]:
    data = {"text/plain": outcome.message} | ({"text/html": outcome.html} if outcome.html else {})
    outputs = [v4.new_output("display_data", data=data)]
    if outcome.status != "passed":
        name = "NotRun" if outcome.status == "not_run" else "CheckFailed"
        outputs.append(v4.new_output("error", ename=name, evalue="", traceback=[name]))
    return outputs
