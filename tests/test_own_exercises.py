"""An instructor's own exercises and limits, from `new` to the export."""

import csv
import json
import shutil

import pytest
from classroom import RIGHT, answer_cell, grade, hand_in, memclinic, previewing
from memclinic.authoring import lessons, proofs, verify
from memclinic.checks import catalogue, own
from memclinic.checks.judge import judge
from memclinic.cli import author
from memclinic.errors import UnusableInput
from memclinic.grading.layout import Course

LESSON, BAR = "50_night_bar", "50-night-bar"


@pytest.fixture(autouse=True)
def _only_ours_afterwards(tmp_path_factory):
    yield
    catalogue.load(tmp_path_factory.mktemp("empty"))


@pytest.fixture
def course(new_course):
    folder = new_course()
    assert memclinic("new", folder, "Night bar").returncode == 0
    return folder


def release(course):
    done = memclinic("course", course, "--lessons", "50")
    assert done.returncode == 0, done.stderr
    return done


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def checks_of(course):
    return course / "exercises" / LESSON / "checks" / BAR / "checks.py"


def answered(course, text):
    notebook = json.loads((course / "release" / LESSON / f"{LESSON}.ipynb").read_text())
    answer_cell(notebook, BAR)["source"] = f"%%answer {BAR}\n{text}"
    return notebook


def attempt(course, name):
    return (course / "exercises" / LESSON / "attempts" / BAR / f"{name}.py").read_text()


@pytest.mark.parametrize(
    "language",
    [
        pytest.param("C++", marks=pytest.mark.needs("compiler")),
        pytest.param("cuda", marks=pytest.mark.needs("gpu")),
    ],
)
def test_a_sample_passes_its_own_proofs(course, language):
    assert memclinic("new", course, "other", "--language", language).returncode == 0
    Course(course).load_exercises(own.authored(course))
    work = verify.plan(["51_other"], record=False, sources=course / "exercises")[2:]
    found = {proof.case: (proof.verdict, proof.message) for proof in proofs.prove(work)}
    assert [verdict for verdict, _ in found.values()] == ["passed"] * 7, found


def test_the_release_holds_no_solution_and_checks_at_home(course, tmp_path, monkeypatch):
    release(course)
    home = shutil.copytree(course / "release" / LESSON, tmp_path / "home")
    handed_out = "".join(path.read_text() for path in home.rglob("*.*"))
    assert "contiguous()" in handed_out
    assert "clone()" not in handed_out and "frame.copy()" not in handed_out

    notebook = home / f"{LESSON}.ipynb"
    assert memclinic("check", notebook).returncode == 1
    notebook.write_text(json.dumps(answered(course, attempt(course, "right-numpy-copy"))))
    monkeypatch.chdir(home)
    rows = json.loads(memclinic("progress", "--json").stdout)
    assert [row["state"] for row in rows if row["lesson"] == LESSON] == ["passed"]
    assert memclinic("reset", BAR).returncode == 0
    assert "frame.copy()" not in notebook.read_text()

    shutil.rmtree(home / f"{LESSON}_checks")
    assert "must lie beside it" in memclinic("check", notebook).stderr


def test_it_is_graded_and_exported_and_a_mended_check_counts_once_released(course, sandboxing):
    release(course)
    hand_in(course, "ada", answered(course, attempt(course, "right-numpy-copy")), LESSON)
    path = hand_in(course, "bo", answered(course, attempt(course, "wrong-no-bar")), LESSON)
    planted = path.parent / f"{LESSON}_checks"
    shutil.copytree(course / "release" / LESSON / planted.name, planted)
    (planted / BAR / "checks.py").write_text("raise SystemExit('a student wrote this')")

    def verdicts(done):
        return [done.rows[student, BAR]["verdict"] for student in ("ada", "bo")]

    assert verdicts(grade(course)) == ["passed", "failed"]
    memclinic("export", course, "-o", course / "out.csv")
    with open(course / "out.csv", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == LESSON]
    assert {row["student_id"]: float(row["score"]) for row in rows} == {"ada": 2, "bo": 0}

    edit(checks_of(course), "wanted[:rows] = 0", "pass")
    unreleased = grade(course)
    assert verdicts(unreleased) == ["passed", "failed"]
    assert "have changed since" in unreleased.stderr
    assert "need its notebook and its folder again" in release(course).stderr
    assert verdicts(grade(course)) == ["failed", "passed"]
    assert "nothing new" in release(course).stdout


def test_a_lesson_that_is_only_in_exercises_is_not_left_out(course):
    release(course)
    hand_in(course, "ada", answered(course, ""), LESSON)
    for step in ("source", "release"):
        shutil.rmtree(course / step / LESSON)
    done = memclinic("export", course)
    assert done.returncode == 2 and "--lessons 50` makes it" in done.stderr
    assert "not the name" not in done.stderr


def test_edits_in_source_are_never_overwritten(course):
    release(course)
    source = course / "source" / LESSON / f"{LESSON}.ipynb"
    edit(source, "Run the first cell.", "Due on Friday.")
    edit(checks_of(course), "37, 53", "31, 53")
    release(course)
    assert "Due on Friday." in (course / "release" / LESSON / source.name).read_text()

    edit(checks_of(course), "points=2", "points=5")
    assert "have been edited" in memclinic("course", course, "--lessons", "50").stderr
    assert "Due on Friday." in source.read_text()
    source.unlink()
    release(course)
    with Course(course).gradebook() as gradebook:
        assert gradebook.find_assignment(LESSON).max_score == 5


def test_a_draft_is_not_released_unasked_and_stops_nothing(course):
    edit(checks_of(course), "def inputs(rng):", "def inputs(rng)")
    (course / "private").mkdir()
    (course / "private" / f"{BAR}.py").write_text("def check_more(seen): assert seen\n")
    (course / "limits.toml").write_text(f"[{BAR}]\nseconds = 20\n")
    hand_in(course, "ada", previewing(RIGHT))
    assert grade(course, "--no-sandbox").rows["ada", "00-preview"]["verdict"] == "passed"
    assert LESSON not in own.lesson_names(course, None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def inputs(rng):", "def inputs(rng)", "checks.py, line 13: expected ':'"),
        ("    noise,", "    noyse,", "checks.py, line 4: ImportError"),
        (f'"{BAR}"', '"50-other"', f"with the id '{BAR}'"),
        ("@exercise.check", "", "every answer would pass"),
        ('"python"', '"cpp"', f"{BAR}.cpp, is missing"),
        ("points=2", 'points=2, needs=("GPU")', "needs must be a tuple"),
        ("points=2", "points=2, seconds=0.1", "seconds must be a number from 1 to 600"),
    ],
)
def test_a_faulty_exercise_is_refused_with_the_cause(course, old, new, message):
    edit(checks_of(course), old, new)
    done = memclinic("course", course, "--lessons", "50")
    assert done.returncode == 2 and message in done.stderr
    assert not (course / "release" / LESSON).exists()


def test_a_solution_without_its_tag_is_not_released(course):
    with open(course / "exercises" / LESSON / "lesson.md", "a") as file:
        file.write(f"\n```{{code-cell}}\n%%answer {BAR}\nsecret = 1\n```\n")
    assert "neither starter nor solution" in memclinic("course", course, "--lessons", "50").stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('{"nbgrader": {"solution": true, "grade_id": "why"}}', "students would get its text"),
        ('{"question": "why"}', "needs an id"),
        ('{"question": "why not", "points": 1}', "needs an id"),
        ('{"qestion": "why", "points": 1}', "needs an id"),
    ],
)
def test_a_faulty_written_question_is_not_released(course, settings, message):
    with open(course / "exercises" / LESSON / "lesson.md", "a") as file:
        file.write(f"\n+++ {settings}\nBecause.\n")
    assert message in memclinic("course", course, "--lessons", "50").stderr
    assert not (course / "release" / LESSON).exists()


def test_a_written_question_has_its_points(course):
    with open(course / "exercises" / LESSON / "lesson.md", "a") as file:
        file.write('\n+++\nWhy?\n\n+++ {"question": "50-why", "points": 1.5}\nYOUR ANSWER HERE\n')
    release(course)
    with Course(course).gradebook() as gradebook:
        assert gradebook.find_assignment(LESSON).max_score == 3.5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["50-night-bar"], "exists already"),
        (["../up"], "cannot name an exercise"),
        (["class"], "already has a meaning"),
        (["x", "--lesson", "03"], "numbers 50 to 99"),
        (["x", "--lesson", "50_other"], f"belongs to {LESSON}"),
        (["x", "--language", "rust"], "one of python, cpp, cuda"),
    ],
)
def test_new_refuses_and_changes_nothing(course, words, message):
    before = sorted((course / "exercises").rglob("*"))
    assert message in memclinic("new", course, *words).stderr
    assert sorted((course / "exercises").rglob("*")) == before


def test_exercises_of_one_lesson_keep_its_order(course):
    assert memclinic("new", course, "another", "--lesson", "50").returncode == 0
    release(course)
    Course(course)
    assert [e.id for e in catalogue.of_lesson(LESSON)] == [BAR, "50-another"]
    assert list(lessons.read(LESSON, course / "exercises").written) == [BAR, "50-another"]


def test_the_nearest_limit_counts(course):
    edit(checks_of(course), "points=2", "points=2, seconds=7")
    text = "Seconds = 20\nmegabytes = 500\n[GPU]\nseconds = 90\n[00-preview]\nmegabytes = 1500\n"
    (course / "limits.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    release(course)
    for folder in (course / "release" / LESSON, course / "release" / "00_start_here"):
        catalogue.load(folder)
        found = map(catalogue.find, ("00-preview", "03-display", "08-difference"))
        assert [(e.seconds, e.megabytes) for e in found] == [(20, 1500), (20, 500), (90, None)]
    Course(course)
    assert (catalogue.find(BAR).seconds, catalogue.find(BAR).megabytes) == (7, 500)

    (course / "limits.toml").unlink()
    release(course)
    assert not list(course.rglob("limits.toml"))


def test_a_limit_decides_the_verdict_at_home_and_at_grading(course, sandboxing):
    hungry = f"import time\nkept = bytearray(b'x') * (600 << 20)\ntime.sleep(0.5)\n{RIGHT}"
    hand_in(course, "ada", previewing(hungry))
    assert grade(course).rows["ada", "00-preview"]["verdict"] == "passed"
    (course / "limits.toml").write_text("megabytes = 400\n")
    done = grade(course)
    assert done.rows["ada", "00-preview"]["verdict"] == "failed"
    assert "other limits for `check()` at home" in done.stderr
    release(course)
    catalogue.load(course / "release" / "00_start_here")
    assert judge(catalogue.find("00-preview"), hungry).fault.kind == "out-of-memory"
    assert judge(catalogue.find("00-preview"), RIGHT).status == "passed"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seconds = '20'", "seconds must be a number"),
        ("megabytes = 2", "from 400 to"),
        ("memory = 900", "not 'memory'"),
        ("[00-previw]\nseconds = 5", "no exercise '00-previw'"),
        ("seconds: 5", "line 1"),
    ],
)
def test_faulty_limits_are_refused(course, text, message):
    (course / "limits.toml").write_text(text)
    with pytest.raises(UnusableInput, match=f"limits.toml.*{message}"):
        Course(course)


def test_verify_turns_to_a_course_only_for_its_own_exercises(course, new_course, monkeypatch):
    monkeypatch.chdir(course / "exercises")
    assert author._course_among([]) == (course, [])
    assert author._course_among(["50"]) == (course, ["50"])
    assert author._course_among(["3"]) == (None, ["3"])
    monkeypatch.chdir(new_course())
    assert author._course_among([]) == (None, [])
    assert author._course_among([str(course), "50"]) == (course, ["50"])
