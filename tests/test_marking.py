"""Marks by hand, added cells, and totals that a later change puts in doubt."""

import base64
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from classroom import (
    PREVIEW,
    RIGHT,
    START,
    VIEWS,
    WRONG,
    answer_cell,
    code,
    feedback,
    grade,
    hand_in,
    memclinic,
)
from memclinic.checks import catalogue
from memclinic.grading import (
    additions,
    jobs,
    marking,
    pages,
    release,
    roster,
    standing,
    stations,
    submissions,
)
from memclinic.grading.course import create
from memclinic.grading.layout import Course
from memclinic.notebook import cells
from memclinic.notebook.screen import Screen
from memclinic.running.programs import Run
from nbformat import v4
from nbgrader.converters import GenerateFeedback

DIRECT = "--no-sandbox"
WHY, SKETCH = "why", "sketch"
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(30)).decode()


def edit_source(course, change):
    path = course / "source" / START / f"{START}.ipynb"
    source = nbformat.read(path, 4)
    change(source)
    nbformat.write(source, path)
    release.generate(Course(course), START)


def question(name, text, points, kind):
    marks = dict.fromkeys(("grade", "solution", "task", "locked"), False) | dict.fromkeys(
        kind, True
    )
    marks |= {"grade_id": name, "points": points, "schema_version": 3}
    return v4.new_markdown_cell(text, id=name, metadata={"nbgrader": marks})


def set_points(course, name, points):
    def change(source):
        next(cell for cell in source.cells if cell.id == name).metadata.nbgrader.points = points

    edit_source(course, change)


def work(course, program=RIGHT, written=None, added=(), at=WHY):
    loaded = nbformat.read(course / "release" / START / f"{START}.ipynb", 4)
    answer_cell(loaded).source = f"%%answer {PREVIEW}\n{program}"
    ids = [cell.id for cell in loaded.cells]
    if written is not None:
        loaded.cells[ids.index(WHY)].source = written
    place = ids.index(at) + 1
    loaded.cells[place:place] = added
    return loaded


def prose(text, **fields):
    return {"cell_type": "markdown", "metadata": {}, "source": text, **fields}


def save_mark(course, student, name, score, comment=None, extra=None):
    """The changes that Formgrader makes for a mark that is typed, and for Resolve."""
    with Course(course).gradebook() as gradebook:
        found = gradebook.find_grade(name, START, START, student)
        found.manual_score, found.extra_credit, found.needs_manual_grade = score, extra, False
        if comment:
            gradebook.find_comment(name, START, START, student).manual_comment = comment
        gradebook.db.commit()


def now(course, student="ann"):
    opened = Course(course)
    with opened.gradebook() as gradebook:
        return standing.of_lesson(opened, gradebook, START)[student]


def flagged(course, student="ann"):
    return {name for name, mark in now(course, student).sheet.marks.items() if mark.flagged}


def for_marker(course, student="ann"):
    return nbformat.read(course / "autograded" / student / START / f"{START}.ipynb", 4)


def text_of(html):
    return " ".join(BeautifulSoup(html, "html.parser").body.get_text(" ").split())


def summary(course):
    return text_of((course / "summary.html").read_text())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Lesson 00 with a written question. Ann has 1 of 1 and, by hand, 1.5 of 2. Bob has nothing."""
    course = tmp_path_factory.mktemp("marking")
    create(course, [START, VIEWS])

    def ask(source):
        source.cells += [
            v4.new_markdown_cell("## Explain\n\nWhy did the *frame* change?", id="prompt"),
            question(WHY, "They share memory.", 2, ("grade", "solution")),
            v4.new_markdown_cell("## The end", id="end"),
        ]

    edit_source(course, ask)
    roster.save(
        Course(course), [roster.Person("ann", "Ann", "<Able>"), roster.Person("cy", "Cy", "Away")]
    )
    hand_in(course, "ann", work(course, written="One buffer."))
    hand_in(course, "ann", b"2030-01-03 12:00:00 UTC", name="timestamp.txt")
    hand_in(course, "bob", work(course, WRONG))
    grade(course, DIRECT)
    save_mark(course, "ann", WHY, 1.5, "**Nearly**: `std::vector<int>` <script>x()</script>")
    return course


@pytest.fixture
def course(original, tmp_path):
    return shutil.copytree(original, tmp_path / "course")


@pytest.mark.parametrize("resubmission", [
    {"written": "Two buffers."},
    {"written": "One buffer.", "added": [prose("Or two.")]},
])  # fmt: skip
def test_a_mark_for_replaced_work_is_kept_and_held_until_resolved(course, resubmission):
    hand_in(course, "ann", work(course, **resubmission))
    assert now(course).status == "outdated"
    for _ in range(2):
        assert f"Held: {WHY} of ann" in grade(course, DIRECT).stderr
        assert (now(course).status, now(course).score, flagged(course)) == ("held", None, {WHY})
    assert "press Resolve" in json.dumps(for_marker(course))
    page = text_of(feedback(course, "ann"))
    assert "You have 1 so far" in page
    assert "comment on an earlier version" in page
    save_mark(course, "ann", WHY, 1.5)
    assert now(course).score == 2.5
    grade(course, DIRECT)
    assert (now(course).score, flagged(course)) == (2.5, set())


def test_only_the_work_that_changed_is_held_even_with_the_same_automatic_score(course):
    save_mark(course, "ann", PREVIEW, 0.5)
    hand_in(course, "ann", work(course, RIGHT + "\n\n", "One buffer.  \n"))
    grade(course, DIRECT)
    assert now(course).score == 2
    assert "1 of 1" not in feedback(course, "ann") + json.dumps(for_marker(course))
    hand_in(course, "ann", work(course, RIGHT + "# tidier", "One buffer."))
    grade(course, DIRECT)
    (row,) = json.loads(memclinic("review", course, "--json").stdout)
    assert (row["question"], row["status"], row["by_hand"], row["automatic"]) == (
        PREVIEW,
        "held",
        0.5,
        1,
    )
    memclinic("review", course, "--clear")
    assert now(course).score == 2.5
    assert "Score: 2.5 / 3" in feedback(course, "ann")


def test_extra_credit_for_replaced_work_is_held_too(course):
    save_mark(course, "bob", PREVIEW, None, extra=0.5)
    hand_in(course, "bob", work(course, RIGHT))
    grade(course, DIRECT)
    assert now(course, "bob").status == "held"
    memclinic("review", course, "--keep", "--student", "bob")
    grade(course, DIRECT, "--force")
    assert now(course, "bob").score == 1.5


def test_review_refuses_what_cannot_be_meant(course):
    one = ("--student", "ann", "--question", WHY)
    for options, words in [
        (("--points", 1), "whose mark"),
        ((*one, "--points", 2.5), "from 0 to 2"),
        ((*one, "--points", "nan"), "from 0 to 2"),
        ((*one, "--keep", "--clear"), "only one"),
        (("--student", "nobody"), "nobody"),
        (("--question", "nothing"), "nothing"),
    ]:
        done = memclinic("review", course, *options)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    hand_in(course, "ann", work(course, written="Unseen."))
    assert "graded first" in memclinic("review", course, *one, "--points", 2).stderr
    assert now(course).sheet.marks[WHY].by_hand == 1.5


def test_changed_points_outdate_totals_hold_marks_and_reach_every_card(course):
    set_points(course, PREVIEW, 5)
    set_points(course, WHY, 1)
    assert {now(course, name).status for name in ("ann", "bob")} == {"outdated"}
    grade(course, DIRECT)
    assert "out of 2, and is now worth 1" in now(course).held[WHY]
    assert "(5 of 5 points)" in feedback(course, "ann")
    assert "0 of 5 points" in json.dumps(for_marker(course, "bob"))
    assert "cannot be 1.5" in memclinic("review", course, "--keep").stderr
    memclinic("review", course, "--student", "ann", "--question", WHY, "--points", 0.75)
    assert now(course).score == 5.75

    path, exercise = course / "release" / START / f"{START}.ipynb", catalogue.find(PREVIEW)
    (checking,) = [cell for cell in cells.cells_of(cells.read(path)) if cell.checks]
    in_lab, in_colab, saved = Screen(), Screen(), Screen(saved_at=path)
    in_lab.receive(PREVIEW, path.read_text())
    in_lab.begin(f'check("{PREVIEW}")', PREVIEW)
    in_colab.begin(checking.written, None)
    assert [s.worth_of(exercise) for s in (in_lab, in_colab, saved, Screen())] == [5, 5, 5, 1]
    solved = course / "solved.ipynb"
    nbformat.write(work(course), solved)
    assert json.loads(memclinic("check", solved, "--json").stdout)[0]["points"] == 5


def test_a_mark_that_comes_back_with_its_question_is_held(course):
    removed = []
    edit_source(course, lambda source: removed.append(source.cells.pop(-2)))
    hand_in(course, "ann", work(course, at="prompt"))
    grade(course, DIRECT)
    edit_source(course, lambda source: source.cells.insert(-1, *removed))
    grade(course, DIRECT)
    assert (now(course).status, now(course).sheet.marks[WHY].by_hand) == ("held", 1.5)


def penalise(course, due="2030-01-02 12:00:00 UTC"):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("\nc.LateSubmissionPlugin.penalty_method = 'zero'\n")
    with Course(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment(START, duedate=due)


def add_private_check(course):
    (course / "private").mkdir(exist_ok=True)
    (course / "private" / f"{PREVIEW}.py").write_text("def check_more(seen): pass")


@pytest.mark.parametrize(("change", "words"), [
    (penalise, "late penalty"),
    (add_private_check, "private checks"),
    (lambda course: (course / ".memclinic/course.json").unlink(), "seed"),
    (lambda course: hand_in(course, "ann", b"2031-01-01", name="timestamp.txt"), "submission"),
    (lambda course: hand_in(course, "ann", work(course), name="more.ipynb"), "submission"),
    (lambda course: (course / f".memclinic/graded/{START}/ann/basis.json").write_text("{"), "submission"),
    (lambda course: edit_source(course, lambda nb: nb.cells.append(question(SKETCH, "Draw.", 1, ("task", "locked")))), SKETCH),
])  # fmt: skip
def test_whatever_could_change_a_total_outdates_it(course, change, words):
    assert now(course).score == 2.5
    change(course)
    assert (now(course).status, now(course).score) == ("outdated", None)
    assert words in now(course).why


def test_a_penalty_follows_extensions_and_later_marks(course):
    penalise(course, "2030-02-01 12:00:00 UTC")
    assert now(course).score == 2.5
    penalise(course)
    grade(course, DIRECT)
    assert now(course).score == 0
    save_mark(course, "ann", WHY, 2)
    assert now(course).status == "outdated"
    memclinic("review", course, "--student", "ann", "--question", WHY, "--points", 2)
    assert now(course).score == 0
    with Course(course).gradebook() as gradebook:
        gradebook.grant_extension(START, "ann", days=2)
    assert now(course).status == "outdated"
    grade(course, DIRECT)
    assert now(course).score == 3


def test_a_mark_for_what_cannot_run_here_is_not_reopened(course, monkeypatch):
    monkeypatch.setattr(stations.programs, "run", lambda _: Run(not_run="This machine cannot."))
    shutil.rmtree(course / ".memclinic/outcomes")
    grade(course, DIRECT)
    save_mark(course, "ann", PREVIEW, 1)
    grade(course, DIRECT)
    assert (now(course).score, flagged(course)) == (2.5, set())
    assert "Not run" not in feedback(course, "ann")


def test_a_held_answer_waits_for_a_mark_and_only_the_instructor_is_told_why(course, monkeypatch):
    opened, reason = Course(course), "It wrote to the report."
    job = marking.plan(opened, submissions.read(opened, "ann", START), {})[PREVIEW]
    jobs.keep(opened.outcomes, job, jobs.Outcome("not_run", reason, "held", reason, held=reason))
    done = grade(course, DIRECT)
    assert (now(course).status, flagged(course)) == ("pending", {PREVIEW})
    for told in (done.stderr, summary(course), json.dumps(for_marker(course))):
        assert reason in told
    with opened.gradebook() as gradebook:
        pages_for_student = [
            feedback(course, "ann"),
            json.dumps(pages.current_notebook(opened, gradebook, START, "ann")),
        ]
    monkeypatch.chdir(course)
    opened.places.assignment_id, opened.places.student_id = START, "ann"
    GenerateFeedback(opened.places, config=opened.config, force=True).start()
    for page in (*pages_for_student, feedback(course, "ann")):
        assert "will mark this answer by hand" in page
        assert reason not in page
    save_mark(course, "ann", PREVIEW, 1)
    grade(course, DIRECT)
    assert now(course).score == 2.5


def test_added_work_is_shown_inert_and_is_never_a_zero_unseen(course):
    text = "```\n<img src=x onerror=alert(1)> Shared!"
    pasted = {
        "a.png": {"image/png": PNG},
        "b.svg": {"image/svg+xml": base64.b64encode(b"<svg/>").decode()},
    }
    in_prompt = work(course)
    next(cell for cell in in_prompt.cells if cell.id == "prompt").source += "\nShared!"
    copied = work(course, written="Shared!")
    copied.cells.append(copied.cells[-2] | {"source": "A second thought.", "id": "copy"})
    for student, notebook in {
        "below": work(course, added=[prose(text, attachments=pasted)]),
        "end": work(course, added=[prose("Shared!")], at="end"),
        "prompt": in_prompt,
        "copied": copied,
        "scratch": work(course, added=[code("print(1)"), prose(" ")], at=PREVIEW),
    }.items():
        hand_in(course, student, notebook)
    grade(course, DIRECT)
    for student in ("below", "end", "prompt", "copied"):
        assert now(course, student).waiting == [WHY]
        assert "Shared!" in text_of(feedback(course, student))
        assert "Shared!" in json.dumps(for_marker(course, student))
    assert (now(course, "scratch").score, now(course, "bob").score) == (1, 0)
    assert "may be elsewhere" in json.dumps(for_marker(course, "end"))
    page = BeautifulSoup(feedback(course, "below"), "html.parser")
    assert page.find(id=WHY).find_next(class_="added").pre.string == text
    assert [image["src"] for image in page("img")] == [f"data:image/png;base64,{PNG}"]
    shown = for_marker(course, "below")
    nbformat.validate(shown)
    after = shown.cells[[cell.id for cell in shown.cells].index(WHY) + 1].source
    assert f"````\n{text}\n````" in after
    assert PNG in after


def test_added_work_has_limits_and_any_shape(course, monkeypatch):
    monkeypatch.setattr(additions, "MOST_IMAGE_BYTES", 100)
    odd = [prose(f"note {n}" * 600, attachments=[n], outputs={"a": n}) for n in range(150)]
    odd[0]["attachments"] = {
        "a": 1,
        "b": {"image/png": ["é", 2]},
        "c": {"image/png": PNG * 3},
    }
    hand_in(course, "ann", work(course, added=odd))
    added = submissions.read(Course(course), "ann", START).additions
    assert len(added) == additions.MOST_CELLS
    assert sum(len(each.text) for each in added) == additions.MOST_CHARACTERS_IN_ALL
    assert "too large" in added[0].left_out
    assert "first 100" in added[-1].left_out
    assert not any(each.images for each in added)


def test_the_summary_keeps_every_lesson_and_feedback_is_readable(course):
    hand_in(course, "bob", b"{", VIEWS)
    grade(course, DIRECT, "--lessons", "00")
    assert f"pending {VIEWS} It has not been graded yet. bob" in summary(course)
    grade(course, DIRECT, "--lessons", "01")
    for words in (
        f"{PREVIEW} 50% 1 1 0",
        "<Able>, Ann ann 2.5 2.5 –",
        "Away, Cy cy – –",
        "bob bob 0 so far 0 pending",
    ):
        assert words in summary(course)
    page = BeautifulSoup(feedback(course, "ann"), "html.parser")
    assert page.find(class_="prompt").em.string == "frame"
    comment = page.find(class_="comment")
    assert (comment.strong.string, comment.code.string, page.script) == (
        "Nearly",
        "std::vector<int>",
        None,
    )


def test_a_damaged_files_note_is_given_once(course, tmp_path):
    (tmp_path / "in" / "cy").mkdir(parents=True)
    (tmp_path / "in" / "cy" / "mine.ipynb").write_text('{"cells": [')
    memclinic("collect", course, tmp_path / "in", "--lesson", "00")
    done = memclinic("grade", course, DIRECT)
    for told in (
        " ".join((done.stdout + done.stderr).split()),
        feedback(course, "cy"),
        summary(course),
    ):
        assert told.count("partly saved") == 1


@pytest.mark.parametrize(
    ("is_resubmitted", "statuses"), [(False, ["graded"] * 2), (True, ["outdated", "held"])]
)
def test_a_mark_of_an_earlier_release_is_held_only_if_its_work_changes(
    tmp_path, is_resubmitted, statuses
):
    shutil.unpack_archive(Path(__file__).with_name("released") / "format-1.zip", tmp_path)
    course = tmp_path / "course"
    with Course(course).gradebook() as gradebook:  # as each `grade` of that release could leave it
        gradebook.find_grade(PREVIEW, START, START, "s3").needs_manual_grade = True
        gradebook.db.commit()
    if is_resubmitted:
        hand_in(course, "s3", work(course, at=PREVIEW))
    before = now(course, "s3").status
    grade(course, DIRECT)
    assert [before, now(course, "s3").status] == statuses
    assert now(course, "s3").sheet.marks[PREVIEW].by_hand == 0.5
    assert (now(course, "s1").score, now(course, "s2").score) == (1, 0)
