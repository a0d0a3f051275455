"""Downloads, and the grades that go back."""

import json

import pytest
from classroom import (
    START,
    VIEWS,
    grade,
    memclinic,
    notebook,
)  # fmt: skip
from downloading import BAD, GOOD, collect, export, packed, placed, zipped
from memclinic.grading import downloads, submissions
from memclinic.grading.layout import Course


@pytest.fixture
def course(new_course):
    return new_course()


def test_canvas_from_download_to_upload(course):
    people = (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7)\n    Points Possible,,,,,10\n"
        '"Doe, Jr, Zoë",11,S1,zd,A,3\n"=1+1",12,S2,f,A,4\n"Absent, An",13,S3,aa,B,\n'
        '"Broken, Bo",14,S4,bb,B,\n'
    )
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    with Course(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment(START, duedate="2030-01-02 12:00:00 UTC")
    files = {
        "doejrzoë_11_500_first try.ipynb": BAD,
        f"doejrzoë_11_501_{START}-1.ipynb": GOOD,
        "x_LATE_12_502_Untitled.ipynb": GOOD,
        "x_LATE_12_503_notes.pdf": b"%PDF",
        f"brokenbo_14_504_{START}.ipynb": GOOD[:99],
        f"stranger_99_505_{START}.ipynb": GOOD,
    }
    rows = collect(course, files, people=people)
    assert placed(course) == {"11": GOOD, "12": GOOD, "14": GOOD[:99]}
    statuses = ["superseded", "placed", "placed", "not_placed", "placed", "not_placed"]
    assert [rows[name]["status"] for name in files] == statuses
    assert "not on the roster" in rows[f"stranger_99_505_{START}.ipynb"]["message"]
    assert "11, 00_start_here: Of 2 files" in grade(course, "--no-sandbox").stderr
    assert export(course, "canvas", "--blanks") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", START],
        ["Points Possible", "", "", "", "", "1.0"],
        ["Doe, Jr, Zoë", "11", "S1", "zd", "A", "1.0"],
        ["'=1+1", "12", "S2", "f", "A", "0.0"],
        ["Absent, An", "13", "S3", "aa", "B", ""],
        ["Broken, Bo", "14", "S4", "bb", "B", ""],
    ]


def test_an_excused_late_file_stays_excused(course):
    def is_late():
        with Course(course).gradebook() as gradebook:
            time = submissions.read(Course(course), "11", START).timestamp
            return bool(time and time > gradebook.find_submission(START, "11").duedate)

    def extend(days):
        with Course(course).gradebook() as gradebook:
            gradebook.grant_extension(START, "11", days=days)

    with Course(course).gradebook() as gradebook:
        gradebook.update_or_create_assignment(START, duedate="2030-01-02 12:00:00 UTC")
        gradebook.add_student("11")
        with gradebook.db.no_autoflush:
            gradebook.add_submission(START, "11")
    late = {"ann_LATE_11_500_a.ipynb": GOOD}
    collect(course, late)
    assert is_late()
    extend(2)
    collect(course, late)
    assert not is_late()
    extend(0)
    assert is_late()
    collect(course, {"ann_11_500_a.ipynb": GOOD})
    assert not is_late()
    collect(course, late)
    collect(course, {"ann_11_501_a.ipynb": GOOD})  # sent again, to another assignment
    assert is_late()


def test_a_notebook_that_came_along_replaces_nothing(course):
    collect(course, {"ann_11_500_a.ipynb": GOOD})
    views = notebook(VIEWS, solved=True)
    files = {
        "ann_11_600_all.zip": packed({"a.ipynb": BAD, "b.ipynb": views}),
        "bo_12_601_all.zip": packed({"a.ipynb": notebook(), "b.ipynb": views}),
    }
    rows = collect(course, files)
    assert placed(course) == {"11": GOOD} and placed(course, VIEWS).keys() == {"11", "12"}
    assert "would replace" in rows["ann_11_600_all.zip/a.ipynb"]["message"]
    assert "no answer edited" in rows["bo_12_601_all.zip/a.ipynb"]["message"]
    collect(course, files, "--lesson", "00")
    assert placed(course)["11"] == BAD


def test_moodle_namesakes_need_the_worksheet(course):
    files = {
        f"Zoë Müller_31_assignsubmission_file_/{START}.ipynb": GOOD,
        "Zoë Müller_31_assignsubmission_file_/timestamp.txt": b"1999-01-01",
        f"Li Wei_32_assignsubmission_file/{START}.ipynb": GOOD,
        f"Li Wei_33_assignsubmission_file_{START}.ipynb": BAD,
    }
    rows = collect(course, files)
    assert placed(course) == {"zoë-müller": GOOD}
    assert sum("worksheet" in row["message"] for row in rows.values()) == 2
    assert not list(course.glob("submitted/*/*/timestamp.txt"))
    assert "--roster" in memclinic("export", course, "--format", "moodle").stderr
    people = (
        '\ufeffIdentifier,"Full name","Email address",Status\n'
        "Participant 31,Zoë Müller,z@example.org,\n"
        "Participant 32,Li Wei,l1@example.org,\nParticipant 33,Li Wei,l2@example.org,\n"
    )
    collect(course, files, people=people)
    assert placed(course) == {"zoë-müller": GOOD, "l1@example.org": GOOD, "l2@example.org": BAD}
    assert {row[5] for row in export(course, "moodle", "--blanks")[1:]} == {"pending"}
    grade(course, "--no-sandbox")
    assert [row[3:] for row in export(course, "moodle")] == [
        ["Email address", START, f"{START} status"],
        ["l1@example.org", "1.0", "graded"],
        ["l2@example.org", "0.0", "graded"],
        ["z@example.org", "1.0", "graded"],
    ]


def test_blackboard_takes_the_latest_attempt_and_never_goes_back(course):
    first, second, third = (f"Week_1_a_b_attempt_2030-01-0{day}-12-00-00" for day in (1, 2, 3))
    files = {f"{second}_a.ipynb": GOOD, f"{first}_z.ipynb": BAD, f"{first}.txt": b"Name: A"}
    collect(course, files, "--timezone", "Europe/Paris", people="Username\na_b\n")
    time = submissions.read(Course(course), "a_b", START).timestamp
    assert (placed(course), str(time)) == ({"a_b": GOOD}, "2030-01-02 11:00:00")
    collect(course, {f"{first}_z.ipynb": BAD})
    collect(course, {f"{third}_z.ipynb": b"{"}, "--lesson", "00")
    assert placed(course) == {"a_b": GOOD}
    grade(course, "--no-sandbox")
    collect(course, {f"{third}_z.ipynb": BAD})
    assert placed(course) == {"a_b": BAD}
    assert [path.read_bytes() for path in course.glob("replaced/**/*.ipynb")] == [GOOD]
    assert export(course, "plain")[1][-4:-1] == ["", "1.0", "outdated"]


@pytest.mark.parametrize(
    "pattern",
    [
        "{}/work.ipynb",
        f"all/{{}}/{START}/{START}.ipynb",
        "all/{}.ipynb",
        f"{{}}_{START}.ipynb",
        f"{{}}/{VIEWS}.ipynb",
    ],
)
def test_plain_folders(course, tmp_path, pattern):
    for student, content in (("student-01", GOOD), ("student_2", BAD)):
        (tmp_path / pattern.format(student)).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / pattern.format(student)).write_bytes(content)
    assert memclinic("collect", course, tmp_path).returncode == 0
    assert placed(course) == {"student-01": GOOD, "student_2": BAD}


@pytest.mark.parametrize("name", ["{}_{}_7_{}", "{}_{}_assignsubmission_file_{}"])
def test_a_file_named_like_someone_elses_stays_its_senders(course, name):
    own = "hw_a_attempt_2030-01-01-00-00-00_a_1_9_a_1_assignsubmission_file_.ipynb"
    files = {name.format("b", 2, own): BAD}
    files |= {name.format(who, n, "x.ipynb"): GOOD for who, n in (("a", 1), ("c", 3))}
    collect(course, files)
    assert [content for _, content in sorted(placed(course).items())] == [GOOD, BAD, GOOD]


def test_a_students_own_zip_and_the_wrong_lesson(course, tmp_path):
    inner = zipped(tmp_path / "in.zip", {"w/a.ipynb": GOOD, "__MACOSX/w/._a.ipynb": b"\0"})
    files = {"a_1_7_work.zip": inner.read_bytes(), f"b_2_8_{START}.ipynb": notebook(VIEWS)}
    rows = collect(course, files, "--lesson", "00")
    assert (placed(course), placed(course, VIEWS)) == ({"1": GOOD}, {})
    assert VIEWS in rows[f"b_2_8_{START}.ipynb"]["message"]


def test_paths_that_leave_the_folder_and_large_files_are_refused(course, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_MEGABYTES", 1)
    leaving = ["../out.ipynb", f"{tmp_path}/out.ipynb", "a\\..\\..\\out.ipynb", "C:/out.ipynb"]
    files = dict.fromkeys(leaving, GOOD) | {"big/a.ipynb": b" " * (2**20 + 1), "fine/a.ipynb": GOOD}
    messages = [row["message"] for row in collect(course, files).values()]
    assert sum("leaves the folder" in message for message in messages) == len(leaving)
    assert sum("it is over" in message for message in messages) == 1
    assert placed(course) == {"fine": GOOD}
    assert not [*course.parent.rglob("out.ipynb"), *tmp_path.rglob("out.ipynb")]

    (tmp_path / "linker").mkdir()
    (tmp_path / "linker/a.ipynb").symlink_to(course / "release" / START / f"{START}.ipynb")
    assert (
        "link" in json.loads(memclinic("collect", course, tmp_path, "--json").stdout)[0]["message"]
    )


@pytest.mark.parametrize(("limit", "value"), [("MOST_FILES", 2), ("MOST_BYTES", 2 * len(GOOD))])
def test_a_download_past_the_limits_is_refused_whole(course, tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(downloads, limit, value)
    done = memclinic(
        "collect", course, zipped(tmp_path / "a", {f"{n}/a.ipynb": GOOD for n in "abc"})
    )
    assert (done.returncode, placed(course)) == (2, {})


def test_unusable_input_gets_a_message(course, tmp_path):
    (tmp_path / "cut.zip").write_bytes(zipped(tmp_path / "a", {"a": GOOD}).read_bytes()[:99])
    for arguments, words in (
        (("collect", course, tmp_path / "cut.zip"), "partly downloaded"),
        (("collect", course, tmp_path / "absent.zip"), "No such file"),
        (("collect", course, tmp_path, "--timezone", "Mars"), "not a time zone"),
        (("grade", tmp_path), "not a course"),
        (("grade", course), "no submissions"),
        (("grade", course, "--lessons", "3"), "lacks 03"),
        (("export", course, "--format", "xls"), "no format"),
    ):
        done = memclinic(*arguments)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
