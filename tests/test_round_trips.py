"""From an LMS's download to the files that go back: groups, hidden names, blanks and feedback."""

import json
import re
import shutil

import nbformat
import pytest
from classroom import MOVES, PREVIEW, START, VIEWS, grade, memclinic, notebook
from downloading import BAD, GOOD, collect, export, hand_back, packed, placed, unpacked
from memclinic.grading import downloads
from memclinic.grading.layout import Course

CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section\n"
    '"Lee, Ann",11,2021/0457,ann,A\n"O\'Brien, Pat",12,S2,pat,A\n"Ray, Cy",1,S3,cy,A\n'
)
CANVAS_GROUPS = (
    "name,canvas_user_id,user_id,login_id,sections,group_name\n"
    '"Lee, Ann",11,2021/0457,ann,A,Owls_1\n"O\'Brien, Pat",12,S2,pat,A,Owls_1\n"Ray, Cy",1,S3,cy,A,\n'
)
WORKSHEET = (
    "Identifier,Full name,Email address,Status,Group,Grade\n"
    "Participant 31,Ann Lee,ann@example.org,,Owls,\nParticipant 32,Pat O'Brien,pat@example.org,,Owls,\n"
    "Participant 7,Cy Ray,cy@example.org,,Larks,\n"
)
NO_GROUPS = re.sub(",(Group|Owls|Larks)", "", WORKSHEET)
ANN, PAT, CY = (f"{name}@example.org" for name in ("ann", "pat", "cy"))


@pytest.fixture(scope="module")
def judged(new_course):
    """The two answers are run once for all these tests."""
    course = new_course()
    collect(course, {"a.ipynb": GOOD, "b.ipynb": BAD})
    grade(course, "--no-sandbox")
    return Course(course).outcomes


@pytest.fixture
def course(new_course, judged):
    course = new_course()
    shutil.copytree(judged, Course(course).outcomes)
    return course


def graded(course):
    grade(course, "--no-sandbox", "--lessons", "00")


def mark(course, student, score):
    with Course(course).gradebook() as gradebook:
        entry = gradebook.find_grade(PREVIEW, START, START, student)
        entry.manual_score, entry.needs_manual_grade = score, False
        gradebook.db.commit()


def message(rows):
    (row,) = rows.values()
    return row["message"]


def moodle(name, number):
    return f"{name}_{number}_assignsubmission_file"


def page(name, number):
    return f"{moodle(name, number)}/{START}-feedback.html"


def test_names_that_macos_stores_and_ids_that_no_folder_can_have(course):
    people = "Username,Name\nzoë,Zoë Z\no'brien,Pat O\no-brien,Other O\n2021/0457,Ann Lee\n"
    files = {"zoe\u0308/a.ipynb": GOOD, "o'brien/a.ipynb": GOOD, "o-brien/a.ipynb": BAD}
    collect(course, files | {"Ann Lee.ipynb": GOOD}, people=people)
    graded(course)
    scores = {"2021/0457": "1.0", "o'brien": "1.0", "o-brien": "0.0", "zoë": "1.0"}
    assert {row[3]: row[9] for row in export(course, "plain", "--lessons", "00")[1:]} == scores
    header, *rows = export(course, "blackboard", "--column", "00=664617")
    assert header[2:] == ["Username", f"{START} [Total Pts: 1] |664617"]
    assert dict(row[2:] for row in rows) == scores


def test_with_no_roster_two_names_never_share_a_folder(course):
    collect(course, {"old-name/a.ipynb": BAD})
    record = course / ".memclinic/roster.json"  # as it was when only the slug was kept
    record.write_text(record.read_text().replace('"original": "old-name"', '"original": ""'))
    files = {"old name/a.ipynb": GOOD, "a b/a.ipynb": GOOD, "a'b/a.ipynb": BAD}
    for download in (files, {"a-b/a.ipynb": GOOD}, files):
        collect(course, download)
    assert len(placed(course)) == 4 and placed(course)["old-name"] == GOOD


def test_zips_inside_zips_cost_only_their_sender(course, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_NESTED_BYTES", 3 * len(GOOD))
    deep = {"a.ipynb": GOOD}
    nested = [deep := {"work.zip": packed(deep)} for _ in range(3)]
    files = {
        "a_1_7_work.zip": packed(nested[0]),
        "b_2_8_work.zip": packed(nested[2]),
        "c_3_9_work.zip": packed({f"{n}.zip": packed({"a.ipynb": GOOD}) for n in range(4)}),
        "d_4_10_work.zip": packed({"a.ipynb": GOOD})[:-30],
        "e_5_11_work.zip": packed({"a.pdf": b""}),
    }
    said = [row["message"] for row in collect(course, files).values()]
    assert placed(course) == {"1": GOOD}
    causes = ["", "inside 3 other zips", "it holds over", "partly saved", "no .ipynb"]
    assert [cause in text for cause, text in zip(causes, said, strict=True)] == [True] * 5


def test_a_moodle_group_is_not_the_student_with_its_number(course):
    files = {f"{moodle('Owls', 7)}/a.ipynb": GOOD}
    assert "If it is a group" in message(collect(course, files, people=NO_GROUPS))
    assert "in no group" in message(
        collect(course, {"Default group_assignsubmission_file/a.ipynb": GOOD})
    )
    assert not placed(course)
    collect(course, files, people=WORKSHEET)
    assert placed(course) == {ANN: GOOD, PAT: GOOD}
    graded(course)
    rows = export(course, "moodle-worksheet")
    assert rows[0] == ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"]
    assert [row[:3:2] for row in rows[1:]] == [["Participant 31", "1.0"], ["Participant 32", "1.0"]]
    archive, left = hand_back(course, "moodle")
    assert (list(archive), left) == ([page("Owls", 7)], {})
    assert b"@example.org" not in archive[page("Owls", 7)]
    mark(course, PAT, 0.5)
    archive, left = hand_back(course, "moodle")
    assert not archive and "whole group" in left[ANN]


@pytest.mark.parametrize(
    "name", [f"{moodle('Group A', 7)}/a.ipynb", "projectgroup2_11_500_a.ipynb"]
)
def test_with_no_roster_a_group_does_not_become_a_student(course, name):
    assert "name of a group" in message(collect(course, {name: GOOD}))


def test_a_canvas_group_with_a_number_in_its_name(course):
    files = {"owls_1_11_500_a.ipynb": GOOD}
    assert "group set" in message(collect(course, files, people=CANVAS))
    files["raycy_1_501_11_502_a.ipynb"] = BAD
    collect(course, files, people=CANVAS_GROUPS)
    assert placed(course) == {"11": GOOD, "12": GOOD, "1": BAD}
    graded(course)
    archive, left = hand_back(course, "canvas")
    assert (set(archive), left) == (set(files), {})


def test_a_case_belongs_to_one_named_student(tmp_path):
    course, work = tmp_path / "fall", notebook("18_cases")
    memclinic("course", course, "--lessons", 18)
    files = {f"{moodle('Owls', 3)}/a.ipynb": work, f"{moodle('Larks', 4)}/a.ipynb": work}
    rows = collect(course, files, people=WORKSHEET)
    assert "Each member must hand in their own" in rows[next(iter(files))]["message"]
    assert "it has no name" in message(collect(course, {"anon_aB3xZ_500_a.ipynb": work}))
    assert list(placed(course, "18_cases")) == [CY]


def test_moodle_blind_marking_until_the_names_are_shown(course):
    memclinic("course", course, "--lessons", "00")
    collect(
        course,
        {f"{moodle('Cy Ray', 90)}/a.ipynb": notebook(VIEWS)},
        people=f"Name,Email\nCy Ray,{CY}\n",
    )
    blind = "Identifier,Status,Grade\nParticipant 31,,\nParticipant 32,,\nParticipant 7,,\n"
    files = {
        f"{moodle('Participant', 31)}/a.ipynb": GOOD,
        f"{moodle('Participant', 7)}/a.ipynb": BAD,
    }
    collect(course, files, people=blind)
    graded(course)
    mark(course, "participant-7", 0.25)
    expected = {("Participant 31", "1.0"), ("Participant 7", "0.25")}
    assert {
        (r[0], r[2]) for r in export(course, "moodle-worksheet", "--lessons", "00")[1:]
    } == expected
    assert [r[-2] for r in export(course, "plain", "--lessons", "00") if r[3] == CY] == ["pending"]
    assert len(export(course, "moodle", "--lessons", "00", "--zero-missing")) == 1
    archive, _ = hand_back(course, "moodle", "--lessons", "00")
    assert set(archive) == {page("Participant", 31), page("Participant", 7)}

    named = {f"{moodle('Ann Lee', 31)}/a.ipynb": GOOD, f"{moodle('Cy Ray', 7)}/a.ipynb": BAD}
    collect(course, named, people=NO_GROUPS)
    assert set(placed(course)) == {"participant-31", "participant-7"}
    assert [r[3:5] for r in export(course, "moodle", "--lessons", "00")[1:]] == [
        [ANN, "1.0"],
        [CY, "0.25"],
    ]


def test_canvas_anonymous_grading_until_the_names_are_shown(course):
    files = {
        "anon_00011_500_a.ipynb": GOOD,
        "LATE_anon_aB3xZ_501_a.ipynb": BAD,
        "anon_ab3xz_502_a.ipynb": GOOD,
    }
    collect(course, files, people=CANVAS)
    assert placed(course) == {"anon-00011": GOOD, "anon-aB3xZ": BAD, "anon-ab3xz": GOOD}
    graded(course)
    assert set(hand_back(course, "canvas")[0]) == set(files)
    done = memclinic("export", course, "--format", "canvas", "--zero-missing")
    assert len(done.stdout.splitlines()) == 2 and "without a name" in done.stderr
    named = {
        "raycy_1_500_a.ipynb": GOOD,
        "leeann_LATE_11_501_a.ipynb": BAD,
        "obrienpat_12_502_a.ipynb": GOOD,
    }
    collect(course, named)
    assert {row[1]: row[5] for row in export(course, "canvas")[2:]} == {
        "1": "1.0",
        "11": "0.0",
        "12": "1.0",
    }


def test_no_file_for_an_lms_has_an_empty_grade_unasked(course):
    names = ["graded", "held", "outdated", "pending", "missing"]
    people = "Identifier,Full name,Username\n" + "".join(
        f"Participant {n},{name},{name}\n" for n, name in enumerate(names, 1)
    )
    files = {f"{moodle(name, n)}/a.ipynb": BAD for n, name in enumerate(names[:3], 1)}
    collect(course, files | {f"{moodle('pending', 4)}/{START}.ipynb": b"{"}, people=people)
    graded(course)
    mark(course, "held", 0.5)
    collect(course, {f"{moodle('held', 2)}/a.ipynb": GOOD})
    graded(course)
    collect(course, {f"{moodle('outdated', 3)}/a.ipynb": GOOD})
    for style, column in {"canvas": 5, "moodle": 4, "moodle-worksheet": 2, "blackboard": 3}.items():
        top = 1 + (style == "canvas")
        said = memclinic("export", course, "--format", style).stderr
        assert all(f"Left out: {name}, {START} is {name}." in said for name in names[1:]), said
        assert [row[column] for row in export(course, style)[top:]] == ["0.0"]
        assert [row[column] for row in export(course, style, "--blanks")[top:]].count("") >= 3
    assert "no email address" in memclinic("export", course, "--format", "moodle").stderr
    assert [row[2:] for row in export(course, "blackboard", "--zero-missing")[1:]] == [
        ["graded", "0.0"],
        ["missing", "0.0"],
    ]
    archive, left = hand_back(course, "moodle")
    assert set(archive) == {page("graded", 1), page("pending", 4)}
    assert "is held" in left["held"] and "is outdated" in left["outdated"]


def test_a_gap_in_one_lesson_is_said_to_cost_the_other_and_a_file_for_each_cures_it(course):
    unanswered = {
        "cells": [{"cell_type": "code", "source": "%%answer 01-packet\n" + "#" * 100_001}]
    }
    files = {"leeann_11_5_a.ipynb": GOOD, "raycy_1_6_a.ipynb": BAD, "raycy_1_7_b.ipynb": unanswered}
    collect(course, files | {"leeann_11_8_c.ipynb": notebook(MOVES)}, people=CANVAS)
    grade(course, "--no-sandbox", "--lessons", "00,01")
    done = memclinic("export", course, "--format", "canvas")
    assert done.stdout.splitlines()[2:] == ['"Ray, Cy",1,S3,cy,A,0.0,0.0']
    assert "graded totals of 11 are NOT" in done.stderr and f"can be given: {MOVES}" in done.stderr
    export(course, "canvas", "-o", course.parent / "{lesson}.csv")
    assert '"Lee, Ann",11,2021/0457,ann,A,1.0' in (course.parent / f"{START}.csv").read_text()
    assert "one assignment" in memclinic("export", course, "--format", "moodle-worksheet").stderr


def test_canvas_gets_a_notebook_under_each_name_that_it_gave(course):
    (course / "private").mkdir(exist_ok=True)
    (course / f"private/{PREVIEW}.py").write_text("def check_zebra(seen):\n    assert 0, 'okapi'\n")
    files = {
        "leeann_11_500_my work.ipynb": GOOD,
        "raycy_LATE_1_501_w.zip": packed({"x/a.ipynb": BAD}),
    }
    collect(course, files, people=CANVAS)
    assert "not been graded" in hand_back(course, "canvas")[1]["11"]
    graded(course)
    mark(course, "1", 0.75)
    archive, left = hand_back(course, "canvas")
    assert (set(archive), left) == (set(files), {})
    ann = archive["leeann_11_500_my work.ipynb"].decode()
    (cy,) = map(bytes.decode, unpacked(archive["raycy_LATE_1_501_w.zip"]).values())
    nbformat.validate(nbformat.reads(ann, 4))
    assert "Score: 0 / 1" in ann and "the instructor added" in ann and "Score: 0.75 / 1" in cy
    assert "255 - frame)" in ann and "from_numpy(255 - frame)" not in cy
    assert not re.search("zebra|okapi|instructor-only", ann + cy)
    assert "what Moodle calls it" in hand_back(course, "moodle")[1]["11"]

    collect(course, {"11.ipynb": BAD})  # sent by email
    graded(course)
    assert set(hand_back(course, "canvas")[0]) == set(files)


def test_what_an_earlier_release_collected_goes_back_only_to_its_author(course):
    files = {"leeann_11_500_a.ipynb": GOOD, "raycy_1_501_a.ipynb": BAD}
    collect(course, files, people=CANVAS)
    graded(course)
    shutil.rmtree(course / ".memclinic/origins")
    assert set(hand_back(course, "canvas")[0]) == set(files)
    receipt = course / f"submitted/1/{START}/collected.json"
    for name in ("leeann_11_500_a.ipynb", "owls_1_501_a.ipynb", None):
        receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"file": name}))
        archive, left = hand_back(course, "canvas")
        assert (list(archive), list(left)) == (["leeann_11_500_a.ipynb"], ["1"])


@pytest.mark.parametrize("command", ["export", "feedback"])
def test_no_file_of_the_class_is_written_where_students_would_get_it(new_course, command):
    target = (course := new_course()) / "release" / START / "class.zip"
    done = memclinic(command, course, "--format", "canvas", "-o", target)
    assert done.returncode == 2 and "Students would get" in done.stderr
    assert not target.exists()
