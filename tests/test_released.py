"""What a release offered still exists, and what it stored still opens. released/ only grows."""

import csv
import shutil
from pathlib import Path

import memclinic
import pytest
import typer
from classroom import PREVIEW, START, grade
from classroom import memclinic as command
from memclinic import cli
from memclinic.checks import catalogue
from memclinic.course import standing, workspace
from memclinic.grading.layout import Course

RELEASED = Path(__file__).with_name("released")


def interface():
    names = {f"exercise {name}" for name in catalogue.exercises()}
    names |= {f"python {name}" for name in dir(memclinic) if name in memclinic._HOMES}
    for name, each in typer.main.get_command(cli.app).commands.items():
        flags = (flag for p in each.params for flag in (*p.opts, *p.secondary_opts))
        names |= {f"command {name}", *(f"command {name} {f}" for f in flags if f.startswith("-"))}
    return names


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(RELEASED / "format-1.zip", tmp_path)
    return tmp_path


def test_no_released_name_has_gone():
    assert set((RELEASED / "interface.txt").read_text().splitlines()) - interface() == set()


def test_a_stored_learners_folder_keeps_its_answer_through_an_update(stored):
    notebook = stored / "work" / f"{START}.ipynb"
    before = notebook.read_bytes()
    workspace.prepare(stored / "work")
    states = {row.exercise: row.state for row in standing.of_folder(stored / "work", {}).rows}
    assert notebook.read_bytes() == before
    assert states[PREVIEW] == "passed"


def test_a_stored_course_keeps_its_roster_scores_and_manual_mark(stored, sandboxing):
    def exported():
        rows = csv.DictReader(
            command("export", stored / "course").stdout.lstrip("\ufeff").splitlines()
        )
        return {row["student_id"]: (row["last_name"], float(row["score"])) for row in rows}

    expected = {"s1": ("Right", 1), "s2": ("Wrong", 0), "s3": ("Marked", 0.5)}
    assert exported() == expected
    grade(stored / "course", "--force")
    assert exported() == expected
    assert Course(stored / "course").seed == 1
