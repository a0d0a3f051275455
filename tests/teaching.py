"""What an instructor does by nbgrader's own means, run in this process to save its start-up."""

import csv
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr
from io import StringIO
from unittest.mock import patch

import nbformat
from classroom import START, memclinic
from memclinic.grading.layout import Course
from nbgrader.apps import NbGraderAPI, NbGraderApp
from nbgrader.validator import Validator

KINDS = {
    "answer": {"grade": True, "solution": True},
    "task": {"task": True, "locked": True},
    "tests": {"grade": True, "locked": True},
}


def nbgrader(folder, command, *arguments):
    out, err, status = StringIO(), StringIO(), 0
    with (
        chdir(folder),
        redirect_stderr(err),
        patch.object(Validator, "stream", out),
        patch.object(sys, "path", [*sys.path]),
        patch.object(sys, "excepthook", sys.excepthook),
    ):
        app = NbGraderApp.subcommands[command][0]()
        try:
            app.initialize(list(map(str, arguments)))
            app.start()
        except SystemExit as stop:
            status = stop.code
    return subprocess.CompletedProcess(command, status, out.getvalue(), err.getvalue())


def formgrader(course):
    """What Formgrader's buttons call."""
    opened = Course(course)
    return NbGraderAPI(opened.places, config=opened.config)


def question(name, text, kind="answer", points=2, code=False, **fields):
    marks = dict.fromkeys(("grade", "solution", "locked", "task"), False) | KINDS[kind]
    marks |= {"grade_id": name, "points": points, "schema_version": 3}
    new = nbformat.v4.new_code_cell if code else nbformat.v4.new_markdown_cell
    return new(text, id=name, metadata={"nbgrader": marks}, **fields)


def cell_of(notebook, name):
    return next(cell for cell in notebook.cells if cell.id == name)


@contextmanager
def editing(folder, lesson=START):
    path = folder / lesson / f"{lesson}.ipynb"
    notebook = nbformat.read(path, 4)
    yield notebook
    nbformat.write(notebook, path)


def mark(course, student, name, points, comment=None, lesson=START):
    """As Formgrader saves a mark."""
    with Course(course).gradebook() as gradebook:
        grade = gradebook.find_grade(name, lesson, lesson, student)
        grade.manual_score, grade.needs_manual_grade = points, False
        if comment:
            gradebook.find_comment(name, lesson, lesson, student).manual_comment = comment
        gradebook.db.commit()


def totals(course, lesson=START):
    """By student, the score, or else why there is none."""
    done = memclinic("export", course, "--lessons", lesson)
    assert done.returncode == 0, done.stderr
    return {
        row["student_id"]: float(row["score"]) if row["status"] == "graded" else row["status"]
        for row in csv.DictReader(done.stdout.lstrip("\ufeff").splitlines())
    }


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


class Student:
    """Works in a folder of their own, with the settings that `memclinic course` wrote for them."""

    def __init__(self, login, homes, settings):
        self.login, self.home = login, homes / login
        self.home.mkdir(parents=True)
        (self.home / settings.name).write_bytes(settings.read_bytes())

    def run(self, command, lesson=START):
        own = ("--student", self.login, f"--Exchange.cache={self.home / '.cache'}")
        done = nbgrader(self.home, command, lesson, *own)
        assert done.returncode == 0, done.stderr

    def submit(self, **texts):
        if not (self.home / START).exists():
            self.run("fetch_assignment")
        if texts:
            with editing(self.home) as notebook:
                for name, text in texts.items():
                    cell = cell_of(notebook, "00-preview-answer" if name == "preview" else name)
                    cell.source = f"%%answer 00-preview\n{text}" if name == "preview" else text
        self.run("submit")

    def feedback(self):
        """A page for each submission that has one, the oldest first."""
        self.run("fetch_feedback")
        return [path.read_text() for path in sorted(self.home.glob(f"{START}/feedback/*/*.html"))]
