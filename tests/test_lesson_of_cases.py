"""Lesson 18 with its real projects: for a learner, in a class and in a workshop."""

import csv
import json
import re
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path

import browsing
import nbformat
import pytest
from classroom import answer_cell, feedback, grade, memclinic, stored
from memclinic import doctor, storage
from memclinic.authoring.workshop import kit, parts, plans
from memclinic.checks import catalogue
from memclinic.checks.cases import bank, drawing, folders, packing
from memclinic.checks.cases.bank import LESSON
from memclinic.checks.cases.drawing import Owner
from memclinic.grading.layout import Course
from memclinic.learner import standing, workspace
from memclinic.notebook import cases
from playwright.sync_api import expect

RECORDER, TRAINER, DIAGNOSIS = "18-recorder", "18-trainer", "18-diagnosis"
RELEASED = Path(__file__).with_name("released") / "cases-1.zip"


def fix(folder, count):
    case = folders.load(folder).case
    for name, text in drawing.files_of(case, case.bugs[:count]).items():
        (folder / name).write_text(text)


def worked(notebook, name, student, code, fixed):
    """Do in the current folder what a student does with the cells of one case."""
    exercise = catalogue.find(name)
    cases.open_case(name, student, code)
    fix(cases.folder_of(exercise), fixed)
    answer_cell(notebook, name)["source"] = f"%%answer {name}\n{cases.renew(exercise, '')[0]}"
    return notebook


def test_the_bank_is_large_and_no_report_names_a_file_or_a_lesson():
    projects = list(map(bank.project, bank.project_names()))
    assert sum(len(project.bugs) for project in projects) >= 24
    for project in projects:
        report = folders.report(drawing.Case(project.name, tuple(project.bugs), {}))
        places = {Path(edit.file).name for bug in project.bugs.values() for edit in bug.edits}
        assert not re.findall(
            rf"(?i)lesson|\{{\{{|\b(?:{'|'.join(map(re.escape, places))})\b", report
        )


def test_no_gpu_draws_only_projects_that_need_none():
    drawn = [{drawing.choose_project(seed, gpu) for seed in range(40)} for gpu in (True, False)]
    assert drawn == [{"recorder", "trainer", "server"}, {"recorder", "trainer"}]


@pytest.mark.parametrize("name", ["recorder", "trainer", "server"])
def test_a_released_case_is_still_drawn_by_its_seed_and_can_be_checked(name, tmp_path):
    shutil.unpack_archive(RELEASED, tmp_path)
    drawn = json.loads((tmp_path / "draws.json").read_text())[name]
    assert memclinic("case", tmp_path / "again", "--seed", drawn["seed"]).returncode == 0
    assert folders.load(tmp_path / "again").case == folders.load(tmp_path / name).case
    for student, case in drawn["students"].items():
        now = drawing.of_owner(name, Owner(student, drawn["course"]))
        assert json.loads(json.dumps(asdict(now))) == case
    if lack := doctor.lacks_for(bank.project(name).exercise):
        pytest.skip(f"Not run. This needs {lack}.")
    rows = json.loads(memclinic("check", tmp_path / name, "--json").stdout)  # it has one fix
    assert [row["verdict"] for row in rows] == ["passed", *["failed"] * (len(rows) - 2), "passed"]


@pytest.mark.needs("compiler", "opencv", "pybind11")
def test_a_class_hands_in_one_file_each(tmp_path, monkeypatch, sandboxing):
    course, names = tmp_path / "fall", ["ada", "bo", "cy", "di", "ed"]
    people = "".join(f"{100 + n},{name}\n" for n, name in enumerate(names))
    (tmp_path / "class.csv").write_text(f"ID,Username\n{people}")
    storage.save(course / ".memclinic/course.json", seed=1)  # for the same cases in every run
    memclinic("course", course, "--lessons", 18, "--no-gpu", "--roster", tmp_path / "class.csv")
    memclinic("course", tmp_path / "spring", "--lessons", 18)
    code, spring = (Course(place).code(LESSON) for place in (course, tmp_path / "spring"))
    assert drawing.of_owner("trainer", Owner("ada", code)) != drawing.of_owner(
        "trainer", Owner("ada", spring)
    )
    (course / ".memclinic/course.json").unlink()  # new inputs must not mean new cases

    handed = {
        name: json.loads((course / f"release/{LESSON}/{LESSON}.ipynb").read_text())
        for name in names
    }
    monkeypatch.chdir(tmp_path)
    worked(worked(handed["ada"], RECORDER, "Ada", code, 3), TRAINER, "Ada", code, 1)
    next(c for c in handed["ada"]["cells"] if c["id"] == DIAGNOSIS)["source"] = "The ring owned it."
    answer_cell(handed["bo"], RECORDER)["source"] = answer_cell(handed["ada"], RECORDER)["source"]
    relabelled = answer_cell(handed["ada"], TRAINER)["source"].replace('"Ada"', '"bo"')
    answer_cell(handed["bo"], TRAINER)["source"] = relabelled
    worked(handed["cy"], TRAINER, "cyy", code, 3)
    worked(handed["di"], TRAINER, "di", spring, 3)
    with zipfile.ZipFile("download.zip", "w") as download:
        for name, notebook in handed.items():
            download.writestr(f"{name}.ipynb", json.dumps(notebook))
    assert memclinic("collect", course, "download.zip").returncode == 0

    rows = grade(course).rows
    earned = {key: score for key, score in stored(course, LESSON).items() if score != 0}
    assert earned == {("100", RECORDER): 6, ("100", TRAINER): 2, ("100", DIAGNOSIS): None}
    assert "✗ Symptom" in rows["101", TRAINER]["message"]  # it was run, as bo's case
    assert "'Ada', and the roster has you as 'bo'" in rows["101", RECORDER]["message"]
    assert (
        "mistyped" in feedback(course, "102", LESSON) and "cyy" in rows["102", TRAINER]["message"]
    )
    assert "another course" in rows["103", TRAINER]["message"]
    assert "holds no copy of the project" in rows["104", TRAINER]["message"]
    page = feedback(course, "100", LESSON)
    assert all(
        words in page for words in ("18-trainer: 2 / 6", "What was changed", "The ring owned it.")
    )

    with Course(course).gradebook() as gradebook:
        gradebook.find_grade(DIAGNOSIS, LESSON, LESSON, "100").manual_score = 2.5
        gradebook.db.commit()
    grade(course)  # from the kept outcomes
    totals = csv.DictReader(memclinic("export", course).stdout.lstrip("\ufeff").splitlines())
    assert [(float(t["score"]), float(t["max_score"])) for t in totals] == [(10.5, 15)] + [
        (0, 15)
    ] * 4


@pytest.mark.needs("compiler", "pybind11")
def test_a_learner_works_a_case_in_jupyterlab(page, tmp_path):
    work, folder = tmp_path / "work", tmp_path / "work/cases/trainer"
    path, starting, checking = (
        work / f"{LESSON}.ipynb",
        f"%%answer {TRAINER}",
        f'check("{TRAINER}")',
    )
    workspace.prepare(work)
    notebook = nbformat.read(path, 4)
    wanted = ("%load_ext", "STUDENT =", f'open_case("{TRAINER}"', starting, checking)
    notebook.cells = [cell for cell in notebook.cells if cell.source.startswith(wanted)]
    nbformat.write(notebook, path)

    def of_trainer():
        found = standing.of_folder(work, {})
        row = next(row for row in found.rows if row.exercise == TRAINER)
        return row.state, row.earned, "a grader would not see it" in " ".join(found.notes)

    with browsing.serve(["memclinic", "lab", "work", "--"], tmp_path, tmp_path) as address:
        page.goto(address(f"lab/tree/{path.name}"))
        expect(page.get_by_text(browsing.IDLE)).to_be_visible()
        for text in wanted[:2]:
            browsing.run(page, browsing.cell(page, text))
        expect(browsing.run(page, browsing.cell(page, wanted[2]))).to_contain_text("Symptom 3")
        fix(folder, 1)
        expect(browsing.run(page, browsing.cell(page, checking))).to_contain_text(
            "differ from the copy"
        )
        assert of_trainer() == ("not_started", 0, True)
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Run All Cells", exact=True).click()
        expect(browsing.cell(page, checking)).to_contain_text("(2 of 6 points)")
        with page.expect_response(
            lambda reply: reply.request.method == "PUT" and path.name in reply.url
        ):
            page.keyboard.press("Control+s")
    saved = answer_cell(nbformat.read(path, 4), TRAINER).source.removeprefix(starting)
    assert packing.unpack(saved).files == (files := folders.read(folder))
    assert of_trainer() == of_trainer() == ("failed", 2, False)

    workspace.prepare(work)
    assert folders.read(folder) == files
    assert memclinic("reset", TRAINER, work).returncode == 0
    assert folders.read(work / "attempts" / TRAINER) == files and not folder.exists()
    assert of_trainer() == ("not_started", 0, False)


def test_a_workshop_hands_out_a_case_and_keeps_its_fixes_for_the_presenter(tmp_path, monkeypatch):
    plan = {"hunt": {"sessions": [{"lesson": "18", "exercises": [TRAINER]}]}}
    load = parts.load_toml
    monkeypatch.setattr(
        plans.parts, "load_toml", lambda p: plan if p.name == "plans.toml" else load(p)
    )
    kit.make(tmp_path, "hunt", html=False)
    handout, deck = ((tmp_path / role / f"{LESSON}.ipynb").read_text() for role in kit.ROLES)
    assert "```diff" in deck and "```diff" not in handout
    assert "STUDENT = " in handout and RECORDER not in handout
    assert [row.exercise for row in standing.of_folder(tmp_path / "attendees", {}).rows] == [
        TRAINER
    ]
