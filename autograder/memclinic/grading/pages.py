"""A student's feedback, as a page and as a notebook. Neither says why anything is held."""

from dataclasses import dataclass, replace
from typing import Any

from nbformat import v4

from memclinic import templates
from memclinic.grading import basis, marking, questions, standing, submissions
from memclinic.grading.jobs import Outcome
from memclinic.grading.layout import Course
from memclinic.grading.questions import Question
from memclinic.grading.standing import Standing
from memclinic.grading.submissions import Submission
from memclinic.notebook import cards
from memclinic.templates import points

STUB = "YOUR ANSWER HERE"  # nbgrader's
EARLIER = "Instructor's comment on an earlier version of this answer"


@dataclass(frozen=True)
class Part:
    """What the student is told of one question."""

    question: Question
    prompt: str  # of a question that is marked by hand, in Markdown
    score: str
    remark: str  # on how the score came about
    outcome: Outcome | None
    comments: list[tuple[str, str]]  # each with its heading, in Markdown


def feedback(course: Course, work: Submission, now: Standing) -> str:
    return templates.render(
        "feedback.html",
        work=work, total=_total(now), parts=_parts(course, work, now),
        markdown=lambda text: cards.of_markdown(text).html,
    )  # fmt: skip


def current_feedback(
    course: Course, gradebook: Any, lesson: str, student: str, group: str = ""
) -> str | None:
    """With today's marks and comments. None if it must be graded first.

    A page for a whole `group` has its name in place of one member's ID.
    """
    if not (found := _current(course, gradebook, lesson, student)):
        return None
    return feedback(course, replace(found[0], student=group or student), found[1])


def current_notebook(course: Course, gradebook: Any, lesson: str, student: str) -> Any:
    """The same as a notebook, for an LMS that returns a file under the name that was handed in."""
    if not (found := _current(course, gradebook, lesson, student)):
        return None
    work, now = found
    parts = _parts(course, work, now)
    outcomes = {part.question.name: part.outcome for part in parts if part.outcome}
    texts = {
        part.question.name: "\n\n".join([
            f"**{part.question.name}: {part.score}.** {part.remark}",
            *(f"**{heading}:**\n\n{text}" for heading, text in part.comments),
        ])
        for part in parts
    }  # fmt: skip
    notebook = marking.shown(course.template(lesson), work, outcomes, texts)
    lead, *rest = _total(now)
    notebook.cells.insert(
        0, v4.new_markdown_cell(f"**{lead}** {' '.join(rest)}", id="grading-total")
    )
    return notebook


def _current(
    course: Course, gradebook: Any, lesson: str, student: str
) -> tuple[Submission, Standing] | None:
    now = standing.of_lesson(course, gradebook, lesson, student).get(student, standing.MISSING)
    if now.status == "outdated" or not (now.sheet and now.basis):
        return None
    if not (whole := basis.with_cards(course, student, lesson, now.basis)):
        return None
    work = submissions.read(course, student, lesson)
    return (work, standing.of_sheet(now.sheet, whole)) if work.digest == whole.files else None


def _total(now: Standing) -> list[str]:
    assert now.sheet
    sheet, most = now.sheet, sum(now.sheet.points.values())
    if now.waiting:
        earned = sum(m.score or 0 for name, m in sheet.marks.items() if name not in now.waiting)
        waiting = sum(sheet.points[name] for name in now.waiting)
        lines = [
            "Score: pending.",
            f"You have {points(max(0, earned - sheet.penalty))} so far. Of the {points(most)} points, "
            f"{points(waiting)} have not been graded yet, which is not the same as zero.",
        ]
    else:
        lines = [f"Score: {points(sheet.total)} / {points(most)}"]
    if sheet.penalty:
        lines.append(f"That is after a late penalty of {points(sheet.penalty)}.")
    return lines


def _prompt(question: Question, work: Submission) -> str:
    """The question may stand in the cell to fill in, where the student has typed over it."""
    if question.is_judged:
        return ""
    gone = [
        line
        for name, given in question.blanks.items()
        for line in given.split("\n")
        if not question.in_code and line not in work.texts.get(name, "") and line.strip() != STUB
    ]
    return "\n\n".join(filter(None, (question.prompt, *gone)))


def _parts(course: Course, work: Submission, now: Standing) -> list[Part]:
    assert now.sheet and now.basis
    parts, outcomes = [], marking.as_told(now)
    for question in questions.of(course.template(work.lesson)):
        name, outcome = question.name, outcomes.get(question.name)
        mark = now.sheet.marks.get(name)
        score, remark = f"pending, out of {points(question.points)}", ""
        if name in now.held:
            remark = "Your instructor marked this by hand earlier, and will look at it again."
        elif not mark or mark.score is None:
            remark = "" if outcome else "Your instructor will mark this by hand."
        else:
            score = f"{points(mark.score)} / {points(mark.most)}"
            if mark.by_hand is not None:
                score += ", marked by hand"
                if outcome and outcome.status == "not_run":
                    outcome = None  # it would say that there is no score
            elif not outcome:
                remark = "No answer was found."
            if mark.extra:
                score += f", with {points(mark.extra)} of extra credit"
        comments = [
            (EARLIER if now.basis.old_comments.get(cell) == text else "Instructor's comment", text)
            for cell in dict.fromkeys([*question.blanks, name])
            if (text := now.sheet.comments.get(cell))
        ]
        parts.append(Part(question, _prompt(question, work), score, remark, outcome, comments))
    return parts
