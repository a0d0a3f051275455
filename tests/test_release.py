"""From source/ to release/: no model answer gets out, and a change works or changes nothing."""

import shutil
import sqlite3
from contextlib import closing

import nbformat
import pytest
from classroom import (
    MOVES,
    PREVIEW,
    RIGHT,
    START,
    VIEWS,
    WRONG,
    feedback,
    grade,
    hand_in,
    memclinic,
    notebook,
    previewing,
)
from memclinic import storage
from memclinic.checks.cases.bank import LESSON as CASES
from memclinic.grading import blanks, release
from memclinic.grading.layout import Course
from memclinic.running import machine
from teaching import cell_of, contents, editing, formgrader, mark, nbgrader, question, totals

DIRECT = "--no-sandbox"
ANSWER = f"{PREVIEW}-answer"


@pytest.fixture
def course(new_course):
    return new_course()


@pytest.fixture(scope="module")
def marked_once(new_course):
    course = new_course()
    with editing(course / "source") as source:
        source.cells.append(question("why", "SECRET"))
    release.generate(Course(course), START)
    work = previewing(RIGHT)
    work["cells"].append(question("why", "It shares memory."))
    hand_in(course, "ada", work)
    grade(course, DIRECT)
    mark(course, "ada", "why", 1.5, "Nearly")
    return course


@pytest.fixture
def marked(marked_once, tmp_path):
    return shutil.copytree(marked_once, tmp_path / "course")


def generate(course, lesson=START):
    return nbgrader(course, "generate_assignment", lesson, "--force")


def released(course, lesson=START):
    return nbformat.read(course / "release" / lesson / f"{lesson}.ipynb", 4)


def state(course):
    with closing(sqlite3.connect(course / "gradebook.db")) as db:
        return contents(course / "release"), list(db.iterdump())


def test_no_kind_of_model_answer_is_released(course):
    pictures = {"a b.png": {"image/png": "SECRET00"}, "given.png": {"image/png": "AAAA"}}
    printed = [nbformat.v4.new_output("stream", text="SECRET")]
    partly = "![](attachment:given.png)\nBEGIN SOLUTION\n![](attachment:a%20b.png)\nEND SOLUTION"
    with editing(course / "source") as source:
        source.metadata.widgets = {"state": "SECRET"}
        source.cells += [
            question("written", "SECRET ![](attachment:a%20b.png)", attachments=pictures),
            question("partly", partly, attachments=pictures),
            question("coded", "print('SECRET')", code=True, outputs=printed),
            question("task", "Draw it.\nBEGIN MARK SCHEME\nSECRET\nEND MARK SCHEME", "task"),
            question("tests", "#BEGIN HIDDEN TESTS\nSECRET\n#END HIDDEN TESTS", "tests", code=True),
            question("form", "Owner:\n\nBorrower:"),
        ]
        cell_of(source, "form").metadata.tags = ["starter"]
        cell_of(source, PREVIEW).source += "\n#BEGIN HIDDEN TESTS\nSECRET\n#END HIDDEN TESTS"
        cell_of(source, ANSWER).source = f"%%answer {PREVIEW}\n{RIGHT}# SECRET"
    left = [".memclinic/run/x.json", "attempts/x.py", "cases/trainer/x.py", f"{PREVIEW}.py"]
    for name in (*left, f"{START}.html", f"{START}.ipynb.bak", "notes.txt~"):
        storage.write(course / "source" / START / name, "SECRET")
    storage.write(course / "source" / START / "data/frames.txt", "given")

    said = generate(course).stderr
    files = contents(course / "release" / START)
    assert files.keys() == {f"{START}.ipynb", "data/frames.txt"}
    assert b"SECRET" not in files[f"{START}.ipynb"]
    given = released(course)
    assert cell_of(given, ANSWER).source == blanks.starters(START)[ANSWER]
    assert cell_of(given, "written").source == "YOUR ANSWER HERE"
    assert cell_of(given, "form").source == "Owner:\n\nBorrower:"
    assert list(cell_of(given, "partly").attachments) == ["given.png"]
    for words in ("may hold an answer", "does not run the tests in tests", f"private/{PREVIEW}.py"):
        assert words in said

    hand_in(course, "ada", given)
    grade(course, DIRECT)
    assert "SECRET" not in feedback(course, "ada")
    done = nbgrader(course, "autograde", START, "--force", "--JudgeAnswers.sandbox=False")
    copied = contents(course / "autograded/ada" / START)  # generate_feedback hands all this out
    assert done.returncode == 0 and "data/frames.txt" in copied
    assert not [name for name, text in copied.items() if b"SECRET" in text]


def test_an_edited_starter_is_kept_only_if_it_is_seen_to_fail(course):
    with editing(course / "source") as source:
        cell_of(source, ANSWER).source = edited = f"%%answer {PREVIEW}\n{WRONG}"
    assert "released as the starter" in generate(course).stderr
    assert cell_of(released(course), ANSWER).source == edited
    with editing(course / "source", MOVES) as source:
        cell_of(source, "05-resume-answer").source += "\n# SECRET"
    generate(course, MOVES)
    is_kept = "SECRET" in cell_of(released(course, MOVES), "05-resume-answer").source
    assert is_kept == (not machine.lacking(["gpu"]))


def test_a_worked_case_and_its_diagnosis_stay_behind(course):
    assert memclinic("course", course, "--lessons", 18).returncode == 0
    before = released(course, CASES)
    assert "Which project" in cell_of(before, "18-diagnosis").source
    with editing(course / "source", CASES) as source:
        for name in ("18-diagnosis", "18-trainer-answer"):
            cell_of(source, name).source += "\nSECRET"
    generate(course, CASES)
    assert released(course, CASES) == before


def test_an_own_lesson_that_relies_on_nbgraders_markers_is_refused(course):
    assert memclinic("new", course, "mine").returncode == 0
    (path,) = course.glob("exercises/*/lesson.md")
    asked = '+++ {"question": "50-why", "points": 2}\n\nBEGIN SOLUTION\nSECRET\nEND SOLUTION\n'
    path.write_text(f"{path.read_text()}\n{asked}")
    done = memclinic("course", course, "--lessons", 50)
    assert done.returncode == 2 and "BEGIN SOLUTION" in done.stderr
    assert not list(course.glob("release/50*"))


def test_a_release_that_has_leaked_is_named_and_not_handed_out_again(course, tmp_path):
    for step in ("source", "release"):  # as the first releases made it
        with editing(course / step) as each:
            each.cells.append(question("why", "SECRET"))
            each.metadata.pop(blanks.CLEARED, None)
    hand_in(course, "ada", released(course))
    assert (
        "may hold a model answer, in why"
        in memclinic("course", course, "--exchange", tmp_path / "x").stderr
    )
    assert nbgrader(course, "release_assignment", START).returncode == 1
    assert not list(tmp_path.glob("x/*/outbound/*"))
    generate(course)
    said = grade(course, DIRECT).stderr
    assert "model answer" not in said and "why: this is word for word" in said
    assert nbgrader(course, "release_assignment", START).returncode == 0


def test_a_removed_question_stops_counting_and_comes_back_with_its_marks(marked):
    with editing(marked / "source") as source:
        removed = source.cells.pop()
    assert "why no longer counts" in generate(marked).stderr
    assert totals(marked) == {"ada": "outdated"}
    grade(marked, DIRECT)
    assert totals(marked) == {"ada": 1}
    with editing(marked / "source") as source:
        source.cells.append(removed)
    generate(marked)
    grade(marked, DIRECT)
    assert totals(marked) == {"ada": "held"}  # the work may have changed in the meantime
    assert memclinic("review", marked, "--keep").returncode == 0
    assert totals(marked) == {"ada": 2.5}
    assert "Nearly" in feedback(marked, "ada")


def twice(source, folder):
    source.cells.append(question("why", "Again") | {"id": "again"})


def unended(source, folder):
    source.cells.append(question("how", "BEGIN SOLUTION\nSECRET"))


def copied(source, folder):
    nbformat.write(source, folder / f"{START}-Copy1.ipynb")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(twice, "Duplicate grade id: why"), (unended, "no end solution"), (copied, "Copy1.ipynb has")],
)
def test_a_faulty_source_changes_nothing(marked, spoil, words):
    before = state(marked)
    with editing(marked / "source") as source:
        source.cells.append(question("fine", "SECRET"))
        spoil(source, marked / "source" / START)
        source.cells = list(map(nbformat.from_dict, source.cells))
    pressed = formgrader(marked).generate_assignment(START)
    assert not pressed["success"] and words in pressed["log"]
    assert state(marked) == before


def test_generating_waits_for_force_and_for_other_commands(marked):
    before = state(marked)
    with editing(marked / "source") as source:
        source.cells.append(question("how", "SECRET"))
    assert "--force replaces it" in nbgrader(marked, "generate_assignment", START).stderr
    with Course(marked).locked():
        assert generate(marked).returncode == 1
    assert state(marked) == before


def test_no_lesson_is_left_out_silently(marked, tmp_path):
    for lesson in (START, VIEWS):
        shutil.rmtree(marked / "release" / lesson)
    hand_in(marked, "ada", notebook(MOVES), "lesson5")
    for command in (
        ["grade"],
        ["export"],
        ["feedback", "--format", "moodle", "-o", tmp_path / "x"],
    ):
        done = memclinic(command[0], marked, *command[1:])
        assert done.returncode == 2 and f"{START} has submissions" in done.stderr
    assert memclinic("course", marked, "--lessons", 0).returncode == 0
    assert totals(marked) == {"ada": 2.5}
    said = memclinic("export", marked).stderr
    assert f"{VIEWS} has no release" in said and "lesson5, in" in said
