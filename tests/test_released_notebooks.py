"""The notebooks of the first release, as learners and courses hold them, still run and grade."""

import shutil
from pathlib import Path

import nbformat
import pytest
from classroom import grade, hand_in
from memclinic import doctor
from memclinic.authoring import verify
from memclinic.checks import catalogue
from memclinic.grading.course import create
from memclinic.resources import SOLUTIONS
from nbclient import NotebookClient

# What a demonstration would show if something that it uses had gone.
GONE = ("ImportError", "ModuleNotFoundError", "NameError", "Compile error", "Link error")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(Path(__file__).with_name("released") / "notebooks-1.zip", folder)
    return folder


def proved_elsewhere():
    """`verify` runs each program that is still in a lesson, and the next test judges each answer."""
    today = (
        cell.source for path in SOLUTIONS.glob("*.ipynb") for cell in nbformat.read(path, 4).cells
    )
    checks = {f'check("{name}")' for name in catalogue.ours() if name >= "02"}
    return checks | {
        text for text in today if text.startswith("%%isolated") and "--with-answers" not in text
    }


def test_the_worked_notebooks_run(released):
    cells = [
        c for path in sorted(released.glob("solutions/*")) for c in nbformat.read(path, 4).cells
    ]
    code = [nbformat.v4.new_code_cell(cell.source) for cell in cells if cell.cell_type == "code"]
    assert len(code) > 200
    known = proved_elsewhere()
    # In one kernel, as thirteen are slow to start.
    whole = nbformat.v4.new_notebook(cells=[cell for cell in code if cell.source not in known])
    NotebookClient(whole, timeout=600, allow_errors=True).execute(cwd=released)
    for cell in whole.cells:
        raised = [output.ename for output in cell.outputs if output.output_type == "error"]
        text = verify.shown_text(cell)
        assert raised in ([], ["NotRun"]), f"{cell.source}\n{text}"
        if not cell.source.startswith("%%isolated cuda"):  # one of those is meant not to compile
            assert not any(word in text for word in GONE), f"{cell.source}\n{text}"


def test_a_course_of_them_gives_their_solutions_full_marks(released, sandboxing):
    course, starters = released / "course", sorted(released.glob("notebooks/*"))
    for path in starters:
        (course / "source" / path.stem).mkdir(parents=True)
        shutil.copy(path, course / "source" / path.stem)
        hand_in(course, "student", (released / "solutions" / path.name).read_bytes(), path.stem)
    create(course, [path.stem for path in starters])
    rows = {exercise: row for (_, exercise), row in grade(course).rows.items()}
    assert len(rows) == 55
    for name, row in rows.items():
        assert row["verdict"] == (
            "passed" if doctor.can_run(catalogue.find(name)) else "not_run"
        ), row
