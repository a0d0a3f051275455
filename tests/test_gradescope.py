"""The Gradescope archive, unpacked and run as Gradescope's manual describes. setup.sh is not run."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import nbformat
import pytest
from classroom import PREVIEW, RIGHT, START, WRONG, as_bytes, memclinic, notebook, previewing
from memclinic import resources
from memclinic.checks.cases import drawing, packing
from memclinic.checks.remote import client, wire
from memclinic.checks.remote.connections import Connection
from memclinic.checks.version import version
from memclinic.grading import release, worker
from memclinic.grading.gradescope import assignment, container, image
from memclinic.grading.gradescope.autograder import Autograder
from memclinic.grading.jobs import Outcome
from memclinic.grading.layout import Course
from memclinic.running.sandbox import box
from serving import serving

CLONE_NEWNS = 0x20000
ADA = {"email": "ada@example.edu", "id": 1, "name": "Ada Example"}
SPY = """
import os, socket

assert not [path for path in {secrets!r} if os.access(path, os.R_OK)]
assert not [path for path in {targets!r} if os.access(path, os.W_OK)]
assert "MEMCLINIC_TOKEN" not in os.environ
try:
    socket.create_connection(("127.0.0.1", {port}))
except OSError:
    pass
else:
    raise AssertionError("It reached the runner.")
"""


@pytest.fixture(scope="module")
def course(new_course):
    """Its exercise is worth 5 points and has a private check, and it has a written question."""
    folder = new_course()
    path = folder / "source" / START / f"{START}.ipynb"
    source = nbformat.read(path, 4)
    next(cell for cell in source.cells if cell.id == PREVIEW).metadata.nbgrader.points = 5
    marks = {"grade": True, "solution": True, "locked": False, "task": False, "schema_version": 3}
    marks |= {"grade_id": "essay", "points": 2}
    source.cells.append(nbformat.v4.new_markdown_cell("Model.", metadata={"nbgrader": marks}))
    nbformat.write(source, path)
    release.generate(Course(folder), START)
    (folder / "private").mkdir()
    (folder / "private" / f"{PREVIEW}.py").write_text(
        "def check_quiet(seen):\n    assert not seen.run.printed, 'a secret remark'\n"
    )
    return folder


@pytest.fixture(scope="module")
def served(course, tmp_path_factory, sandboxing):
    with serving(tmp_path_factory.mktemp("tokens"), course) as runner:
        yield runner


@pytest.fixture(scope="module")
def made(course, served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "token").write_text(f"\ufeff{served.grader}\r\n")
    options = ["--runner", served.url, "--token-file", folder / "token"]
    done = memclinic("gradescope", course, "00", "-o", folder / "autograder.zip", *options)
    assert done.returncode == 0 and "did not grade" not in done.stderr, done.stderr
    done.path = folder / "autograder.zip"
    return done


@pytest.fixture
def root(made):
    """Not in pytest's own folder, which no other user may enter."""
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(made.path) as archive:
        Path(scratch).chmod(0o755)
        folder = Path(scratch, "autograder")
        archive.extractall(folder / "source")
        Path(shutil.copy(folder / "source" / "run_autograder", folder)).chmod(0o755)
        (folder / "results").mkdir()
        (folder / "submission").mkdir()
        (folder / "submission_metadata.json").write_text(json.dumps({"users": [ADA]}))
        yield folder


def amend(root, **fields):
    folder = root / "source" / assignment.FOLDER
    replace(assignment.load(folder), **fields).save(folder)


def results_in(root):
    return json.loads((root / "results" / "results.json").read_bytes())


@pytest.fixture
def grade(root, monkeypatch):
    """In this process, as in a container that can run nothing itself."""
    monkeypatch.setattr(box, "obstacle", lambda hidden: "No sandbox.")

    def grade(content):
        (root / "submission" / "Copy of my work (1).ipynb").write_bytes(as_bytes(content))
        Autograder(root).run()
        return results_in(root)

    return grade


def assert_pending(results, words):
    exercise, for_instructor = results["tests"]
    assert "score" not in results and results["output"].startswith("PENDING")
    assert set(exercise) == {"name", "output"} and "PENDING" in exercise["name"]
    assert for_instructor["visibility"] == "hidden" and "score" not in for_instructor
    assert words in for_instructor["output"]


def forbid_namespaces():
    """As Docker does."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    new = seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_NEWNS, CLONE_NEWNS)
    rules.add_rule(seccomp.ERRNO(errno.EPERM), "clone", new)
    rules.add_rule(seccomp.ERRNO(errno.EPERM), "unshare")
    rules.load()


def test_the_archive_has_gradescopes_form_and_no_solution(made):
    with zipfile.ZipFile(made.path) as archive:
        for name in ("setup.sh", "run_autograder"):
            assert archive.getinfo(name).external_attr >> 16 & 0o111
            subprocess.run(["bash", "-n"], input=archive.read(name), check=True)
        assert b"torch>=" in archive.read("requirements.txt")
        assert b"Model." not in archive.read("course/released.json")
        assert not [name for name in archive.namelist() if "solutions" in name or ".pyc" in name]
    assert "Autograder points: 5\n" in made.stdout and "of 2 points: essay" in made.stdout
    assert "cannot reach" in made.stderr and not made.path.stat().st_mode & 0o077


def test_the_archive_has_the_version_of_the_memclinic_that_made_it(root, monkeypatch):
    package = root / "source" / "lib" / "memclinic"
    for name, path in (("PACKAGE", "."), ("ROOT", "bundled"), ("DATA", "bundled/data")):
        monkeypatch.setattr(resources, name, package / path)
    assert version.__wrapped__() == version()


@pytest.mark.parametrize("namespaces", [True, False])
def test_run_autograder_judges_an_answer_that_can_reach_no_secret(root, made, served, namespaces):
    stray = Path(shutil.copyfile(made.path, root.parent / "upload.zip"))
    image.close_copies(root, root.parent)
    amend(root, runner=None)
    package = root / "source" / "lib" / "memclinic"
    secrets = [stray, root / "source/course/assignment.json", root / "submission_metadata.json"]
    secrets += [package / "checks/lesson00/checks.py", root / "results/results.json"]
    targets = [root / "results/results.json", root / "results", package / "__init__.py"]
    spy = SPY.format(
        secrets=list(map(str, secrets)), targets=list(map(str, targets)), port=served.port
    )
    (root / "submission" / "work.ipynb").write_bytes(as_bytes(previewing(spy + RIGHT)))
    env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "MEMCLINIC_TOKEN": "secret"}
    env |= {"MEMCLINIC_PREFIX": "/absent", "MEMCLINIC_CXX": "absent", "HOME": str(Path.home())}
    ended = subprocess.run(
        [root / "run_autograder"], env=env, capture_output=True, text=True, check=True,
        preexec_fn=None if namespaces else forbid_namespaces,
    )  # fmt: skip
    results = results_in(root)
    is_open = all(folder.stat().st_mode & 1 for folder in Path(sys.executable).resolve().parents)
    if namespaces or os.geteuid() == 0 and is_open:
        assert ("in the sandbox" if namespaces else "as a user") in ended.stdout, ended
        assert results["score"] == results["tests"][0]["max_score"] == 5, ended
        assert "essay" in results["output"]
    else:
        assert_pending(results, "Nor can an answer be run as another user")


def test_what_the_container_cannot_run_goes_to_the_runner(grade):
    assert grade(previewing(RIGHT))["score"] == 5
    assert grade(previewing(WRONG))["tests"][0]["status"] == "failed"
    private = grade(previewing(f"print(1)\n{RIGHT}"))
    assert private["score"] == 0 and "a secret remark" not in json.dumps(private)


def test_not_run_is_never_a_score(root, grade, served, monkeypatch):
    assert_pending(grade(b'{"cells": ['), "could not be read")
    amend(root, runner=Connection(served.url, served.token))
    assert_pending(grade(previewing(RIGHT)), "grader")
    held = wire.GradedResult(status="not_run", message="", reason="held", held="It forged.")
    monkeypatch.setattr(client, "graded", lambda *_: held)
    results = grade(previewing(RIGHT))
    assert_pending(results, "It forged.")
    assert "forged" not in results["tests"][0]["output"] + results["output"]
    amend(root, runner=None)
    assert_pending(grade(previewing(RIGHT)), "has no runner")


def test_it_stops_before_gradescope_would_give_zero(root, grade, monkeypatch):
    amend(root, minutes=0.005)
    monkeypatch.setattr(client, "graded", lambda *_: threading.Event().wait())
    assert_pending(grade(previewing(RIGHT)), "was stopped")


def test_a_failure_for_want_of_the_containers_memory_is_not_run(root, grade, monkeypatch):
    amend(root, runner=None)
    monkeypatch.setattr(box, "obstacle", lambda hidden: None)
    monkeypatch.setattr(worker, "work", lambda *_: Outcome("failed", "Killed.", "signal"))
    assert grade(previewing(RIGHT))["score"] == 0
    monkeypatch.setattr(container, "_out_of_memory_kills", iter("01").__next__)
    assert_pending(grade(previewing(RIGHT)), "too little memory")


@pytest.mark.parametrize(
    ("typed", "users", "is_theirs"),
    [
        ("AE17", [ADA], True),
        ("ada@example.edu", [{"email": "other@example.org"}, ADA], True),
        ("bob", [{"email": "bob@example.org"}], True),
        ("ae17", [{"email": "ae17@example.org"}], False),
        ("bo99", [ADA], False),
    ],
)
def test_a_case_belongs_to_the_student_whom_gradescope_names(root, grade, typed, users, is_theirs):
    lesson, name, owner = "18_cases", "18-trainer", drawing.Owner(typed, "1-abc")
    ids = [["ada@example.edu", "ae17"], ["bo99"]]
    amend(root, lesson=lesson, points={name: 6}, code=owner.course, ids=ids, runner=None)
    (root / "source/course/released.json").write_bytes(as_bytes(notebook(lesson)))
    (root / "submission_metadata.json").write_text(json.dumps({"users": users}))
    files = packing.sources(drawing.files_of(drawing.of_owner("trainer", owner)))
    results = grade(notebook(lesson, answers={name: packing.pack(packing.Packed(owner, files))}))
    if is_theirs:
        assert_pending(results, "has no runner")
    else:
        assert results["score"] == 0 and "Not your case" in results["tests"][0]["output"]


def test_the_archive_is_never_put_where_students_get_files(course):
    done = memclinic("gradescope", course, "00", "-o", course / "source" / START / "a.zip")
    assert done.returncode == 2 and not list(course.rglob("*.zip"))
