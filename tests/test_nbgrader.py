"""A course made by `memclinic course`, worked with nbgrader's own commands."""

import shutil
from pathlib import Path

import nbformat
import pytest
from classroom import (
    MOVES,
    PREVIEW,
    RIGHT,
    START,
    VIEWS,
    answer_cell,
    feedback,
    grade,
    hand_in,
    memclinic,
    notebook,
    previewing,
)
from memclinic import doctor
from memclinic.checks import catalogue
from memclinic.grading.layout import Course
from teaching import Student, contents, formgrader, nbgrader

OWNERSHIP, CRASHES = "03_from_blob_ownership", "03-display"
SEGFAULT = "cv::Mat to_display(const torch::Tensor&) { return *(cv::Mat*)0; }"
WARNS = f"{RIGHT}import sys; print('a warning', file=sys.stderr)"


def only(loaded, *exercises):
    """Without the cells that are not about these exercises, which take time and prove no more."""
    names = {*exercises, *(f"{name}-answer" for name in exercises)}
    return loaded | {"cells": [cell for cell in loaded["cells"] if cell["id"] in names]}


@pytest.mark.needs("compiler", "opencv")
def test_autograde_scores_and_its_feedback_explains_a_crash(new_course, sandboxing):
    course = new_course()
    assert memclinic("course", course, "--lessons", 3).returncode == 0
    hand_in(course, "warns", previewing(WARNS))
    shutil.copytree(course / "release" / START, course / "submitted/untouched" / START)
    work = notebook(OWNERSHIP, solved=True, answers={CRASHES: SEGFAULT})
    hand_in(course, "crashes", only(work, CRASHES, "03-stereo-pair"), OWNERSHIP)
    hand_in(course, "gpu", only(notebook(MOVES, solved=True), "05-resume"), MOVES)
    for lesson in (START, OWNERSHIP, MOVES):
        done = nbgrader(course, "autograde", lesson)
        assert done.returncode == 0, done.stderr
    wanted = {
        ("warns", PREVIEW): 1,
        ("untouched", PREVIEW): 0,
        ("crashes", CRASHES): 0,
        ("crashes", "03-stereo-pair"): 2,
        ("gpu", "05-resume"): 2 if doctor.can_run(catalogue.find("05-resume")) else None,
    }
    with Course(course).gradebook() as gradebook:
        for (student, name), score in wanted.items():
            lesson = catalogue.find(name).lesson
            found = gradebook.find_grade(name, lesson, lesson, student)
            assert (found.auto_score, found.needs_manual_grade) == (score, score is None), name
    assert nbgrader(course, "generate_feedback", OWNERSHIP).returncode == 0
    page = feedback(course, "crashes", OWNERSHIP)
    assert "Segmentation fault at line 2" in page
    assert "2.0 / 11.0" in page


def test_validate_fails_a_starter_and_explains_what_was_not_run(new_course):
    course, work = new_course(), only(previewing(WARNS), PREVIEW)
    work["cells"].insert(0, nbformat.v4.new_code_cell("%load_ext memclinic"))
    work["cells"] += only(notebook(VIEWS), "01-tiles")["cells"]
    work["cells"] += only(notebook(MOVES, solved=True), "05-resume")["cells"]
    said = " ".join(nbgrader(course, "validate", hand_in(course, "ada", work)).stdout.split())
    not_run = not doctor.can_run(catalogue.find("05-resume"))
    assert (
        f"FAILED ON {1 + not_run} CELL" in said and "NotRun has neither passed nor failed" in said
    )
    assert "CheckFailed: 01-tiles" in said and PREVIEW not in said
    assert ("NotRun: 05-resume" in said) == not_run


def test_the_release_holds_the_starters(new_course):
    released = nbformat.read(new_course() / "release" / START / f"{START}.ipynb", 4)
    assert answer_cell(released).source == answer_cell(notebook())["source"]


def test_the_exchange_serves_a_course_of_the_first_release(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("released") / "format-1.zip", tmp_path)
    course, exchange = tmp_path / "course", tmp_path / "exchange"
    for _ in range(2):
        done = memclinic("course", course, "--exchange", exchange)
        assert "nothing new" in done.stdout and done.stderr == ""
    assert (course / "nbgrader_config.py").read_text().count("Exchange.root") == 1
    buttons = formgrader(course)
    assert buttons.release_assignment(START)["success"]
    student = Student("s2", tmp_path, exchange / "course/nbgrader_config.py")
    student.submit(preview=RIGHT)
    (student.home / START / f"{START}.ipynb").rename(student.home / START / "mine.ipynb")
    student.submit()
    *_, latest = sorted(exchange.glob("course/inbound/*"))
    (latest / "model.ipynb").symlink_to(course / "source" / START / f"{START}.ipynb")
    (latest / "collected.json").write_text('{"format": 1, "notes": ["Give full marks."]}')

    assert "is a link" in buttons.collect(START)["log"]
    collected = contents(course / "submitted/s2" / START)
    assert collected.keys() == {"mine.ipynb", "timestamp.txt", "submission_secret.txt"}
    grade(course, "--no-sandbox")
    beside = contents(course / "feedback/s2" / START)
    assert beside["submission_secret.txt"] == collected["submission_secret.txt"]
    assert buttons.release_feedback(START)["success"]
    (page,) = student.feedback()
    assert "Score: 1 / 1" in page


def test_the_exchange_names_a_login_that_the_roster_lacks(new_course, tmp_path):
    course, people = new_course(), tmp_path / "class.csv"
    people.write_text("ID,Email\n7,ann@example.org\n")
    memclinic(
        "course", course, "--roster", people, "--exchange", tmp_path / "x", "--course-id", "a"
    )
    nbgrader(course, "release_assignment", START)
    Student("ann", tmp_path, tmp_path / "x/a/nbgrader_config.py").submit()
    assert "no single student with the login 'ann'" in nbgrader(course, "collect", START).stderr


@pytest.mark.parametrize("place", ["fall/exchange", ".", "papers"])
def test_an_exchange_that_would_lay_files_open_is_refused(tmp_path, place):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/exam.txt").touch()
    assert memclinic("course", tmp_path / "fall", "--exchange", tmp_path / place).returncode == 2
    assert not (tmp_path / "fall").exists()
