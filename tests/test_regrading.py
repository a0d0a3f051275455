"""Grading again: changed work, manual marks, lateness, private checks, and a runner that fails."""

import csv
import errno
import shutil
import sqlite3
import time

import nbformat
import pytest
from classroom import (
    MOVES,
    PREVIEW,
    RIGHT,
    START,
    WRONG,
    answer_cell,
    feedback,
    grade,
    hand_in,
    memclinic,
    notebook,
    previewing,
    start,
    stored,
)  # fmt: skip
from memclinic import storage
from memclinic.errors import RunnerFault
from memclinic.grading import jobs, marking, stations, submissions
from memclinic.grading.layout import Course
from memclinic.running import machine
from memclinic.running.programs import Run
from memclinic.running.reports.faults import Fault
from memclinic.running.sandbox import box

# Most of these are not about isolation, and share this process's fork server.
DIRECT = "--no-sandbox"


@pytest.fixture
def course(new_course):
    return new_course()


def exported(course, lesson=START):
    rows = csv.DictReader(memclinic("export", course, "--lessons", lesson).stdout.splitlines())
    return {row["student_id"]: row["score"] for row in rows}


def test_a_regrade_drops_stale_scores_and_keeps_manual_ones(course):
    for student in ("crashes", "unreadable", "marked"):
        hand_in(course, student, previewing(RIGHT))
    grade(course, DIRECT)
    with Course(course).gradebook() as gradebook:
        gradebook.find_grade(PREVIEW, START, START, "marked").manual_score = 0.5
        gradebook.find_comment(f"{PREVIEW}-answer", START, START, "marked").manual_comment = "Neat"
        gradebook.db.commit()
    hand_in(course, "crashes", previewing("import os; os.abort()"))
    hand_in(course, "unreadable", b"{")
    hand_in(course, "marked", previewing(WRONG))
    grade(course, DIRECT)
    assert "Score: pending" in feedback(course, "marked")
    assert memclinic("review", course, "--keep").returncode == 0
    assert exported(course) == {"crashes": "0.0", "unreadable": "", "marked": "0.5"}
    assert "0.5 / 1, marked by hand" in feedback(course, "marked")
    assert "Neat" in feedback(course, "marked")


def test_late_penalties_and_extensions_match_nbgrader(command, course):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
        config.write("c.JudgeAnswers.sandbox = False\n")
    for student, day in (("early", 1), ("late", 3), ("excused", 3)):
        hand_in(course, student, previewing(RIGHT))
        hand_in(course, student, f"2030-01-0{day} 12:00:00 UTC".encode(), name="timestamp.txt")
    with Course(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment(START, duedate="2030-01-02 12:00:00 UTC")
    grade(course, DIRECT)
    assert exported(course) == {"early": "1.0", "late": "0.0", "excused": "0.0"}
    assert "late penalty of 1" in feedback(course, "late")
    with Course(course).gradebook() as gradebook:
        gradebook.grant_extension(START, "excused", days=2)
    assert command("autograde", START, "--force", module="nbgrader", cwd=course).returncode == 0
    assert exported(course) == {"early": "1.0", "late": "0.0", "excused": "1.0"}


def test_private_checks_count_and_stay_private(course):
    hand_in(course, "packed", previewing(RIGHT))
    hand_in(course, "planar", previewing(RIGHT.replace("255 - frame", "(255 - frame).copy('F')")))
    assert {row["points"] for row in grade(course, DIRECT).rows.values()} == {1}
    file = course / "private" / f"{PREVIEW}.py"
    storage.write(
        file, "def check_kind(seen):\n assert seen.buffer('result').strides[-1] == 1, 'hush'"
    )
    rows = grade(course, DIRECT).rows
    assert (rows["packed", PREVIEW]["points"], rows["planar", PREVIEW]["points"]) == (1, 0)
    assert "hush" in rows["planar", PREVIEW]["message"]
    assert "the instructor added" in feedback(course, "planar")
    for path in [*course.glob("feedback/*/*/*"), *course.glob("autograded/*/*/*")]:
        assert "hush" not in path.read_text()
        assert "check_kind" not in path.read_text()

    file.write_text("def check_typo(seen):\n    seen['no such thing']")
    assert memclinic("grade", course, DIRECT).returncode == 1
    assert set(stored(course).values()) == {None}
    file.write_text("def check_(")
    assert f"{PREVIEW}.py" in memclinic("grade", course, DIRECT).stderr


def test_what_a_gpu_runner_found_survives_a_regrade_without_one(course):
    if not machine.lacking(["gpu"]):
        pytest.skip("Not run. This needs a machine without a GPU.")
    cell = answer_cell(notebook(MOVES, solved=True), "05-resume")
    hand_in(course, "student", {"cells": [cell]}, MOVES)
    assert "05-resume" in grade(course, DIRECT).stderr.partition("Grading")[0]
    assert stored(course, MOVES)["student", "05-resume"] is None
    assert "05-resume: pending" in feedback(course, "student", MOVES)
    assert exported(course, MOVES) == {"student": ""}
    opened = Course(course)
    job = marking.plan(opened, submissions.read(opened, "student", MOVES), {})["05-resume"]
    jobs.keep(opened.outcomes, job, jobs.Outcome("passed", "All checks passed."))
    grade(course, DIRECT, "--force")
    assert exported(course, MOVES) == {"student": "2.0"}


def test_without_a_sandbox_grading_refuses(course, monkeypatch):
    hand_in(course, "student", previewing(RIGHT))
    find = box.toolchain.tool
    failing = shutil.which("false")
    monkeypatch.setattr(box.toolchain, "tool", lambda n: failing if n == "bwrap" else find(n))
    done = memclinic("grade", course)
    assert (done.returncode, stored(course)) == (2, {})
    assert "--no-sandbox" in done.stderr


FULL = Run(Fault("exception", "OSError:", "No space left on device"))


@pytest.mark.parametrize(
    ("trouble", "times", "score"),
    [(RunnerFault("lost"), 1, 1), (FULL, 1, 1), (FULL, 99, None), (OSError("lost"), 99, None)],
)
def test_a_runner_fault_is_retried_or_left_pending(course, monkeypatch, trouble, times, score):
    real, left = stations.programs.run, [trouble] * times

    def unreliable(program):
        if not left:
            return real(program)
        if isinstance(left.pop(), Exception):
            raise trouble
        return trouble

    monkeypatch.setattr(stations.programs, "run", unreliable)
    hand_in(course, "student", previewing(RIGHT))
    done = memclinic("grade", course, DIRECT)
    assert done.returncode == int(score is None)
    assert ("Free some in its temporary folder" in done.stderr) == (trouble is FULL and not score)
    assert stored(course) == {("student", PREVIEW): score}


def test_a_full_course_disk_is_reported_and_leaves_no_stale_score(course, monkeypatch):
    hand_in(course, "student", previewing(WRONG))
    grade(course, DIRECT)
    hand_in(course, "student", previewing(RIGHT))

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(storage, "write", full)
    done = memclinic("grade", course, DIRECT)
    assert (done.returncode, stored(course)) == (2, {("student", PREVIEW): None})
    assert "No space left" in done.stderr


def test_a_killed_run_resumes(course, sandboxing):
    for number in range(8):
        text = f"{[RIGHT, WRONG][number % 2]}import time; time.sleep(0.2)  # {number}"
        hand_in(course, f"student-{number}", previewing(text))
    with start("grade", course, "--jobs", 1) as process:
        while not any(course.glob("feedback/*/*/*.html")):
            assert process.poll() is None
            time.sleep(0.01)
        assert "Another" in memclinic("grade", course).stderr
        process.kill()
    finished = {path: path.stat().st_mtime_ns for path in course.glob(".memclinic/outcomes/*.json")}
    assert 0 < len(finished) < 8
    assert sqlite3.connect(course / "gradebook.db").execute(
        "pragma integrity_check"
    ).fetchone() == ("ok",)
    assert "" in exported(course).values()
    grade(course, DIRECT)
    assert stored(course) == {(f"student-{n}", PREVIEW): 1 - n % 2 for n in range(8)}
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_the_release_can_leave_out_hints_and_gpu_marks_and_holds_no_secret(tmp_path):
    assert memclinic("course", tmp_path, "--lessons", "5", "--no-gpu", "--no-hints").returncode == 0
    (released,) = [path for path in (tmp_path / "release").rglob("*") if path.is_file()]
    cells = nbformat.read(released, 4).cells
    assert "Hint 1" not in released.read_text()
    assert str(Course(tmp_path).seed) not in released.read_text()
    answers = [cell.source for cell in cells if cell.source.startswith("%%answer")]
    assert answers == [c["source"] for c in notebook(MOVES)["cells"] if "-answer" in c["id"]]
    with Course(tmp_path).gradebook() as gradebook:
        marked = {cell.name for cell in gradebook.find_notebook(MOVES, MOVES).grade_cells}
    assert marked == {"05-batch", "05-normalise", "05-refiner", "05-exposure"}
