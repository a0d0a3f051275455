"""The steps that take the place of nbgrader's Execute."""

from typing import Any

from nbformat import v4
from nbgrader.api import Gradebook
from nbgrader.preprocessors import NbGraderPreprocessor

from memclinic.checks import catalogue
from memclinic.checks.judge import Verdict, judge
from memclinic.notebook import answers, cards
from memclinic.notebook.magics import error_for


class JudgeAnswers(NbGraderPreprocessor):
    """Judges each answer in a child process and writes the verdict into its check cell.

    No kernel is started and no other cell is run, so nothing else in a notebook can sway a score.
    """

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        given = answers.answers(answers.code_cells(nb))
        resources["not_run"] = {}
        for cell in nb.cells:
            marks = cell.metadata.get("nbgrader", {})
            if cell.cell_type != "code" or not marks.get("grade") or marks.get("solution"):
                continue
            name = marks["grade_id"]
            if name not in catalogue.exercises():
                resources["not_run"][name] = "It is not one of the course's checks."
                cell.outputs = [_error("NotRun", resources["not_run"][name])]
                continue
            verdict = judge(catalogue.find(name), given.get(name))
            cell.outputs = _outputs(verdict)
            if verdict.status == "not_run":
                resources["not_run"][name] = verdict.message
        return nb, resources


class FlagNotRun(NbGraderPreprocessor):
    """Leaves a check that could not run here without a score, and marked for attention."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        course = resources["nbgrader"]
        submission = (course["notebook"], course["assignment"], course["student"])
        with Gradebook(course["db_url"]) as gradebook:
            for name, reason in resources["not_run"].items():
                self.log.warning("%s was not run for %s. %s", name, course["student"], reason)
                grade = gradebook.find_grade(name, *submission)
                grade.auto_score, grade.needs_manual_grade = None, True
                if name in catalogue.exercises():
                    gradebook.find_comment(
                        f"{name}-answer", *submission
                    ).auto_comment = f"Not run. {reason}"
            gradebook.db.commit()
        return nb, resources


def _error(name: str, message: str) -> Any:
    return v4.new_output("error", ename=name, evalue=message, traceback=[f"{name}: {message}"])


def _outputs(verdict: Verdict) -> list[Any]:
    outputs = [v4.new_output("display_data", data=cards.of_verdict(verdict).bundle)]
    if error := error_for(verdict):
        outputs.append(_error(type(error).__name__, str(error)))
    return outputs
