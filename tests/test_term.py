"""One lesson through a whole term, by the exchange and by Canvas."""

import csv
import json
import zipfile
from datetime import UTC, datetime

from classroom import PREVIEW, RIGHT, START, WRONG, grade, memclinic
from memclinic.grading.layout import Course
from teaching import (
    Student,
    cell_of,
    contents,
    editing,
    formgrader,
    mark,
    nbgrader,
    question,
    totals,
)

ADA, BO, CY, DI, ED = "101", "102", "103", "104", "105"
ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section
"Early, Ada",101,,ada,A
"Twice, Bo",102,,bo,A
"Late, Cy",103,,cy,A
"Canvas, Di",104,,di,A
"Absent, Ed",105,,ed,A
"""
MODEL = "Both names point at one buffer."


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done


def test_a_term(new_course, tmp_path, sandboxing):
    # The instructor adds a written question, and releases the lesson.
    course, roster, exchange = new_course(), tmp_path / "class.csv", tmp_path / "exchange"
    roster.write_text(ROSTER)
    succeeds(memclinic("course", course, "--roster", roster, "--exchange", exchange, "--course-id", "fall"))  # fmt: skip
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    with editing(course / "source") as source:
        source.cells.append(question("why", MODEL))
    succeeds(nbgrader(course, "generate_assignment", START, "--force"))
    succeeds(nbgrader(course, "release_assignment", START))

    # Two students are on time and one is late. A fourth hands in through Canvas.
    ada, bo, cy = (
        Student(login, tmp_path, exchange / "fall/nbgrader_config.py")
        for login in ("ada", "bo", "cy")
    )
    ada.submit(preview=RIGHT, why="The tensor shares the frame.")
    bo.submit(preview=WRONG, why="No idea.")
    with Course(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment(START, duedate=str(datetime.now(UTC)))
    cy.submit(preview=RIGHT)
    upload = f"canvasdi_{DI}_9001_my work.ipynb"
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as download:
        download.write(cy.home / START / f"{START}.ipynb", upload)
    assert "no single student" not in succeeds(nbgrader(course, "collect", START)).stderr
    succeeds(memclinic("collect", course, tmp_path / "download.zip"))
    grade(course)
    assert totals(course) == {ADA: "pending", BO: "pending", CY: 0, DI: 1, ED: "missing"}

    # Marks by hand reach the students.
    mark(course, ADA, "why", 2, "Exactly **so**.")
    mark(course, BO, "why", 0.5)
    assert "104 did not submit" in succeeds(nbgrader(course, "release_feedback", START)).stderr
    (page,) = ada.feedback()
    assert "Score: 3 / 3" in page and "<strong>so</strong>" in page
    assert "late penalty of 1" in cy.feedback()[0]
    (first,) = bo.feedback()
    assert "Score: 0.5 / 3" in first

    # Bo gets an extension and submits again. The old mark waits for the instructor.
    with Course(course).gradebook() as gradebook:
        gradebook.grant_extension(START, BO, days=7)
    bo.submit(preview=RIGHT, why="It wrote into the camera's frame.")
    assert "--update" in succeeds(nbgrader(course, "collect", START)).stderr
    succeeds(nbgrader(course, "collect", START, "--update"))
    assert any("No idea." in path.read_text() for path in course.glob("replaced/*/*/*/*.ipynb"))
    assert totals(course)[BO] == "outdated"
    early = nbgrader(course, "release_feedback", START)
    assert early.returncode == 1 and "102 are not up to date" in early.stderr
    assert bo.feedback() == [first]
    grade(course)
    assert totals(course)[BO] == "held"
    mark(course, BO, "why", 1.5)
    succeeds(nbgrader(course, "release_feedback", START))
    older, newer = bo.feedback()
    assert older == first and "Score: 2.5 / 3" in newer

    # The exercise becomes worth 5, and the lesson gains a task, by Formgrader's Generate.
    with editing(course / "source") as source:
        cell_of(source, PREVIEW).metadata.nbgrader.points = 5
        source.cells.append(question("talk", "Explain it in class.", "task", points=1))
    assert "have changed in source/" in memclinic("export", course).stderr
    assert formgrader(course).generate_assignment(START)["success"]
    assert totals(course) == dict.fromkeys((ADA, BO, CY, DI), "outdated") | {ED: "missing"}
    grade(course)
    assert totals(course) == dict.fromkeys((ADA, BO, CY, DI), "pending") | {ED: "missing"}
    mark(course, DI, "talk", 0)
    succeeds(memclinic("review", course, "--question", "talk", "--points", 1, "--all-pending"))
    assert totals(course) == {ADA: 8, BO: 7.5, CY: 0, DI: 5, ED: "missing"}

    # Feedback and grades go back.
    succeeds(nbgrader(course, "release_feedback", START))
    assert "Score: 8 / 8" in ada.feedback()[0]
    assert bo.feedback()[0] == first and "Score: 7.5 / 8" in bo.feedback()[1]
    memclinic("feedback", course, "--lessons", 0, "--format", "canvas", "-o", tmp_path / "back.zip")
    with zipfile.ZipFile(tmp_path / "back.zip") as back:
        assert back.namelist() == [upload]
        assert "Score: 5 / 8" in json.dumps(json.loads(back.read(upload))["cells"][0])
    exported = succeeds(memclinic("export", course, "--format", "canvas")).stdout.lstrip("\ufeff")
    rows = {row["ID"]: row[START] for row in csv.DictReader(exported.splitlines())}
    assert {key: float(text) for key, text in rows.items()} == {
        "": 8,
        ADA: 8,
        BO: 7.5,
        CY: 0,
        DI: 5,
    }
    summary = (course / "summary.html").read_text()
    assert "Twice" in summary and "7.5" in summary
    for place in (exchange, ada.home, course / "release", course / "feedback"):
        assert not [name for name, text in contents(place).items() if MODEL.encode() in text]
