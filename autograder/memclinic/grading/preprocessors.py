"""The parts that make nbgrader's own commands, and Formgrader, grade as `memclinic grade` does."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbconvert.preprocessors import Preprocessor
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets import Bool

from memclinic.errors import RunnerFault
from memclinic.grading import (
    basis,
    faults,
    jobs,
    marking,
    private,
    release,
    scores,
    submissions,
    worker,
)
from memclinic.grading.blanks import ClearModelAnswers
from memclinic.grading.jobs import Job
from memclinic.grading.layout import Course
from memclinic.running.sandbox.box import obstacle


def expect_one_notebook(notebooks: list[str], **_: Any) -> None:
    """Keeps nbgrader from skipping a renamed notebook. JudgeAnswers chooses among the files."""
    folder = Path(notebooks[0]).parent
    notebooks[:] = [str(folder / f"{folder.name}.ipynb")]


ClearMarkedSolutions = ClearModelAnswers  # a course's configuration may name it so


class InstructorsCopy(NotebookExporter):
    """Starts from the release, as nbgrader cannot open every notebook that a student hands in."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # nbgrader answers a full disk with advice to upgrade the gradebook.
        explained = faults.explained(Path(self.parent.coursedir.root))
        for step in ("init_assignment", "convert_single_notebook"):
            setattr(self.parent, step, explained(getattr(self.parent, step)))

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        course = Course(Path.cwd(), self.config)  # nbgrader works in the course's folder
        template = course.template(resources["nbgrader"]["assignment"])
        return self.from_notebook_node(template, resources, **options)


class HideAdvice(Preprocessor):
    """Keeps what is said to the marker out of nbgrader's own feedback."""

    enabled = Bool(True)  # nbconvert's are off unless they are configured

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        nb.cells = [
            c for c in nb.cells if marking.INSTRUCTOR_ONLY not in c.metadata.get("tags", ())
        ]
        return nb, resources


class JudgeAnswers(NbGraderPreprocessor):
    """Judges each answer in the sandbox, and records the scores.

    No kernel is started and no other cell is run, so nothing else in a notebook can sway a score.
    """

    sandbox = Bool(True, help="Whether to refuse to run answers outside a sandbox.").tag(
        config=True
    )

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        course = Course(Path.cwd(), self.config)
        student, lesson = (resources["nbgrader"][key] for key in ("student", "assignment"))
        # nbgrader has copied all of source/ to here, and would copy it on into the feedback.
        for path in release.withheld(course, lesson):
            (course.autograded / student / lesson / path).unlink(missing_ok=True)
        work = submissions.read(course, student, lesson)
        conditions = basis.Conditions(course, lesson)
        with course.gradebook() as gradebook:
            scores.withdraw(gradebook, lesson, student)
            if self.sandbox and (cause := obstacle([course.folder])):
                advice = "To grade without one, set c.JudgeAnswers.sandbox = False."
                raise RunnerFault(f"No sandbox can start: {cause} {advice}")
            outcomes = {
                name: self._judge(course, job) if isinstance(job, Job) else job
                for name, job in marking.plan(course, work, private.read(course.private)).items()
            }
            now = scores.record(gradebook, course, work, outcomes, conditions)
        for note in work.notes:
            self.log.warning("%s: %r", student, note)
        for name, outcome in outcomes.items():
            if outcome.status == "not_run":
                cause = outcome.held or outcome.confidential or outcome.message
                self.log.warning("%s was not run for %s. %s", name, student, cause)
        for name, why in now.held.items():
            self.log.warning("%s is held for %s. %s", name, student, why)
        assert now.basis
        basis.save(course, student, lesson, now.basis)
        return marking.graded_notebook(nb, work, now), resources

    def _judge(self, course: Course, job: Job) -> jobs.Outcome:
        if not (outcome := jobs.recall(course.outcomes, job)):
            outcome = worker.work(job, worker.Isolation(self.sandbox, (course.folder,)))
            jobs.keep(course.outcomes, job, outcome)
        return outcome
