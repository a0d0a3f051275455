"""From a submission to its jobs, and from their outcomes to the notebook that Formgrader shows."""

import copy
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nbformat import from_dict, v4

from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.grading import additions, cases, questions
from memclinic.grading.additions import Addition
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.layout import Course
from memclinic.grading.questions import Question
from memclinic.grading.standing import Standing
from memclinic.grading.submissions import Submission
from memclinic.notebook import cards, worth
from memclinic.notebook.cells import ANSWER

INSTRUCTOR_ONLY = "instructor-only"


def exercises_of(template: Any) -> list[str]:
    """The exercises that the instructor's copy gives points for."""
    return [question.name for question in questions.of(template) if question.is_judged]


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


def as_told(now: Standing, lead: str = "") -> dict[str, Outcome]:
    """The outcomes as the student may see them, with the course's points on their cards."""
    assert now.basis and now.sheet
    told = {}
    for name, outcome in now.basis.outcomes.items():
        mark = now.sheet.marks[name]
        if mark.by_hand is None:
            score = lead + worth.in_words(outcome.score(mark.most) or 0, mark.most)
        else:
            score = "the automatic check, which a mark by hand overrides"
        told[name] = replace(outcome, html=cards.with_score(outcome.html, score)).for_student()
    return told


def graded_notebook(template: Any, work: Submission, now: Standing) -> Any:
    """Formgrader's copy. What the student must not see is in cells tagged `INSTRUCTOR_ONLY`."""
    assert now.basis
    outcomes, asked = as_told(now, "automatic score: "), questions.of(template)
    advice = {
        q.name: text for q in asked if (text := _advice(q.name, now) or _elsewhere(q, work, now))
    }
    notebook = shown(template, work, outcomes, advice, [INSTRUCTOR_ONLY])
    if pending := [name for name, outcome in outcomes.items() if outcome.status == "not_run"]:
        text = f"Pending, not zero, unless marked by hand: {', '.join(pending)}."
        notebook.cells.insert(0, v4.new_markdown_cell(_verbatim(text), id="grading-pending"))
    if advice:
        text = f"**Needs a look:** {', '.join(f'`{name}`' for name in advice)}."
        notebook.cells.insert(0, _markdown(text, "grading-advice", [INSTRUCTOR_ONLY]))
    return notebook


def shown(
    template: Any,
    work: Submission,
    outcomes: dict[str, Outcome],
    remarks: dict[str, str],
    tags: Sequence[str] = (),
) -> Any:
    """The instructor's copy, with all the student's work as inert text, and the verdicts.

    Each remark is Markdown, and goes in a cell with the tags, above its question's points.
    """
    notebook = copy.deepcopy(template)
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)  # the first in which cells have ids
    cells = []
    if work.notes:
        text = "**Notes on this submission**\n\n" + _verbatim("\n".join(work.notes))
        cells.append(_markdown(text, "grading-notes"))
    cells += [_added(each) for each in work.additions if each.after < 0]
    for index, cell in enumerate(notebook.cells):
        cell.setdefault("id", f"cell-{index}")
        marks = questions.marks_of(cell)
        name = marks.get("grade_id", "")
        if name in remarks:
            cells.append(_markdown(remarks[name], f"grading-remark-{index}", tags))
        if name in outcomes:
            cell.outputs = _outputs(outcomes[name])
        elif marks.get("solution") and (text := work.shown(name)) != cell.source:
            if not text and (header := ANSWER.match(cell.source)):
                text = header[0]
            cell.source = text if cell.cell_type == "code" else _verbatim(text)
        cells += [cell, *(_added(each) for each in work.additions if each.after == index)]
    notebook.cells = cells
    return notebook


def _advice(name: str, now: Standing) -> str:
    assert now.basis
    said = []
    if name in now.held:
        how = "press Resolve to keep the mark"
        if now.basis.holds[name].by_hand is None:
            how = "type the score to keep the extra credit"
        said.append(
            f"**The total is held.** {now.held[name]} Read the answer. Then {how}, or give another."
        )
    if (outcome := now.basis.outcomes.get(name)) and outcome.held:
        said.append(
            f"**Read this answer, and mark it by hand.** It was not judged:\n\n{_verbatim(outcome.held)}"
        )
    return "\n\n".join(said)


def _elsewhere(question: Question, work: Submission, now: Standing) -> str:
    numbers = [
        str(each.number)
        for each in work.additions
        if each.question != question.name and each.text and additions.may_answer(each, question)
    ]
    if question.is_judged or question.name not in now.pending or not numbers:
        return ""
    return f"**The answer may be elsewhere on this page.** Look for the student's cell {' and '.join(numbers)}."


def _added(addition: Addition) -> Any:
    lead = "Added by the student in" if addition.text else "From"
    parts = [f"**{lead} cell {addition.number} of their notebook**"]
    parts += [_verbatim(addition.text)] if addition.text else []
    parts += [f'<div><img alt="The student\'s image" src="{i}"></div>' for i in addition.images]
    if addition.left_out:
        parts.append(f"{addition.left_out} The rest is in the notebook that was handed in.")
    return _markdown("\n\n".join(parts), f"grading-added-{addition.number}")


def _markdown(text: str, name: str, tags: Sequence[str] = ()) -> Any:
    return v4.new_markdown_cell(text, id=name, metadata={"tags": list(tags)} if tags else {})


def _verbatim(text: str) -> str:
    """Markdown that shows the text as it is, because nbgrader passes HTML in Markdown through."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def _outputs(outcome: Outcome) -> list[Any]:
    data = {"text/plain": outcome.message} | ({"text/html": outcome.html} if outcome.html else {})
    outputs: list[Any] = [{"output_type": "display_data", "metadata": {}, "data": data}]
    if outcome.status != "passed":
        name = "NotRun" if outcome.status == "not_run" else "CheckFailed"
        outputs.append({"output_type": "error", "ename": name, "evalue": "", "traceback": [name]})
    return from_dict(outputs)  # nbformat's own makers check each against the schema, which is slow
