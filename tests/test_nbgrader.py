"""A course made by `memclinic course`, graded by nbgrader's own commands."""

import nbformat
import pytest
from memclinic import doctor
from memclinic.checks import catalogue
from memclinic.resources import SOLUTIONS
from nbgrader.api import Gradebook

pytestmark = pytest.mark.needs("compiler", "opencv")
LESSONS = ["00_start_here", "02_host_and_device", "03_from_blob_ownership"]
CRASHES = "03-display"
SEGFAULT = (
    f"%%answer {CRASHES}\ncv::Mat to_display(const torch::Tensor&) {{ return *(cv::Mat*)0; }}"
)


@pytest.fixture(scope="module")
def course(command, sandboxing, tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert command("course", folder, "--lessons", "00,02,3").returncode == 0
    for lesson in LESSONS:
        for student in ("solved", "untouched", "segfault"):
            origin = folder / "release" / lesson if student == "untouched" else SOLUTIONS
            notebook = nbformat.read(origin / f"{lesson}.ipynb", 4)
            for cell in notebook.cells if student == "segfault" else []:
                if cell.source.startswith(f"%%answer {CRASHES}"):
                    cell.source = SEGFAULT
                if cell.source.startswith("%%answer 00-preview"):
                    cell.source += "\nimport sys; print('a warning', file=sys.stderr)"
            (folder / "submitted" / student / lesson).mkdir(parents=True)
            nbformat.write(notebook, folder / "submitted" / student / lesson / f"{lesson}.ipynb")
        done = command("autograde", lesson, module="nbgrader", cwd=folder)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize("student", ["solved", "untouched", "segfault"])
def test_scores(course, student):
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        for lesson in LESSONS:
            for exercise in catalogue.of_lesson(lesson):
                grade = gradebook.find_grade(exercise.id, lesson, lesson, student)
                fails = student == "untouched" or (student, exercise.id) == ("segfault", CRASHES)
                wanted = (
                    (0 if fails else exercise.points, False)
                    if doctor.can_run(exercise)
                    else (None, True)
                )
                assert (grade.auto_score, grade.needs_manual_grade) == wanted, exercise.id


def test_feedback_explains_the_crash(command, course):
    assert command("generate_feedback", LESSONS[2], module="nbgrader", cwd=course).returncode == 0
    page = (course / "feedback/segfault" / LESSONS[2] / f"{LESSONS[2]}.html").read_text()
    assert "Segmentation fault at line 2" in page
    assert "9.0 / 11.0" in page


@pytest.mark.parametrize(
    ("student", "words"), [("solved", "Success!"), ("untouched", "VALIDATION FAILED ON 1 CELL")]
)
def test_validate(command, course, student, words):
    notebook = f"submitted/{student}/{LESSONS[0]}/{LESSONS[0]}.ipynb"
    assert words in command("validate", notebook, module="nbgrader", cwd=course).stdout


def test_the_release_holds_the_starters(course):
    released = (course / "release" / LESSONS[0] / f"{LESSONS[0]}.ipynb").read_text()
    assert "bitwise_not_()" in released
    assert "YOUR CODE HERE" not in released
