"""Submissions for the grading tests, and the command run in this process to save its start-up."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from io import BytesIO, StringIO, TextIOWrapper
from unittest.mock import patch

from memclinic import cli
from memclinic.grading.layout import Course
from memclinic.resources import NOTEBOOKS, SOLUTIONS

START, VIEWS = "00_start_here", "01_storage_and_views"
DEVICES, MOVES = "02_host_and_device", "05_to_is_not_in_place"
PREVIEW = "00-preview"
RIGHT = "import torch\n\ndef preview(frame):\n    return torch.from_numpy(255 - frame)\n"
WRONG = "import torch\n\ndef preview(frame):\n    return torch.from_numpy(frame)\n"


def memclinic(*arguments):
    argv, out, err = ["memclinic", *map(str, arguments)], TextIOWrapper(BytesIO()), StringIO()
    with ExitStack() as stack:
        for change in (patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err)):
            stack.enter_context(change)
        try:
            cli.main()
        except SystemExit as stop:
            status = stop.code
    out.flush()
    return subprocess.CompletedProcess(argv, status, out.buffer.getvalue().decode(), err.getvalue())


def grade(course, *options):
    done = memclinic("grade", course, "--json", *options)
    assert done.returncode == 0, done.stderr
    done.rows = {(row["student"], row["exercise"]): row for row in json.loads(done.stdout)}
    return done


def notebook(lesson=START, solved=False, answers=None):
    loaded = json.loads(((SOLUTIONS if solved else NOTEBOOKS) / f"{lesson}.ipynb").read_text())
    for cell in loaded["cells"]:
        cell["source"] = "".join(cell["source"])
    for exercise, text in (answers or {}).items():
        answer_cell(loaded, exercise)["source"] = f"%%answer {exercise}\n{textwrap.dedent(text)}"
    return loaded


def previewing(text):
    return notebook(answers={PREVIEW: text})


def answer_cell(loaded, exercise=PREVIEW):
    return next(cell for cell in loaded["cells"] if cell.get("id") == f"{exercise}-answer")


def code(source):
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": []}


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()


def hand_in(course, student, content, lesson=START, name=None):
    path = course / "submitted" / student / lesson / (name or f"{lesson}.ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    return path


def stored(course, lesson=START):
    """The gradebook's automatic scores, by student and exercise."""
    with Course(course).gradebook() as gradebook:
        return {
            (entry.student.id, grade.name): grade.auto_score
            for entry in gradebook.assignment_submissions(lesson)
            for grade in entry.notebooks[0].grades
        }


def feedback(course, student, lesson=START):
    return (course / "feedback" / student / lesson / f"{lesson}.html").read_text()


def start(*arguments, module="memclinic", env=None, **options):
    argv = [sys.executable, "-m", module, *map(str, arguments)]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    return subprocess.Popen(argv, env=os.environ | (env or {}), **options)
