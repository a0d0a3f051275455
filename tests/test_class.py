"""A mixed class of 30, from a Canvas download to grades.

Without a GPU, its GPU exercises are pending. With one, three more students hand in cases.
"""

import csv
import json
import zipfile

import pytest
from classroom import DEVICES, MOVES, VIEWS, answer_cell, as_bytes, grade, memclinic, notebook
from classroom import stored as stored_scores
from memclinic import doctor, storage
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing, packing
from memclinic.checks.cases.bank import LESSON as CASES
from memclinic.grading.layout import Course
from memclinic.resources import SOLUTIONS
from memclinic.running import machine

pytestmark = pytest.mark.usefixtures("sandboxing")
SEGFAULT = "import ctypes\nctypes.string_at(0)"
ILLEGAL_ADDRESS = """
import torch
torch.zeros(3, device="cuda")[torch.tensor([99], device="cuda")].sum().item()
"""


def attempt(exercise, name):
    (path,) = SOLUTIONS.glob(f"source/*/attempts/{exercise}/{name}.*")
    return {exercise: path.read_text()}


def markdown(loaded):
    answer_cell(loaded, "01-tiles")["cell_type"] = "markdown"
    return loaded


def stripped(loaded):
    cells = [{"cell_type": c["cell_type"], "source": c["source"]} for c in loaded["cells"]]
    return loaded | {"cells": cells, "metadata": {"colab": {}}}


# Each student's lesson, what they changed in the worked answers, whether that is still right, and
# how the file was saved.
CLASS = [
    (VIEWS, {}, True, as_bytes),
    (VIEWS, None, False, as_bytes),
    (VIEWS, attempt("01-tiles", "right-unfold"), True, as_bytes),
    (VIEWS, attempt("01-packet", "right-count-in-floats"), True, as_bytes),
    (VIEWS, attempt("01-tiles", "wrong-stack"), False, as_bytes),
    (VIEWS, attempt("01-packet", "wrong-clone"), False, as_bytes),
    (VIEWS, attempt("01-dead-pixels", "wrong-view"), False, as_bytes),
    (VIEWS, {"01-patches": SEGFAULT}, False, as_bytes),
    (VIEWS, {"01-patches": "import os\nos._exit(0)"}, False, as_bytes),
    (VIEWS, {"01-tiles": "def tiles(:"}, False, as_bytes),
    (VIEWS, {"01-tiles": "input()"}, False, as_bytes),
    (VIEWS, {"01-packet": "while True: print('x' * 999)"}, False, as_bytes),
    (VIEWS, {}, True, lambda loaded: b"\xef\xbb\xbf" + as_bytes(loaded).replace(b"\n", b"\r\n")),
    (VIEWS, {}, True, markdown),
    (VIEWS, {}, True, stripped),
    (VIEWS, {}, True, lambda loaded: loaded | {"cells": loaded["cells"][::-1] * 2}),
    (VIEWS, {}, None, lambda loaded: as_bytes(loaded)[:5000]),
    (DEVICES, {}, True, as_bytes),
    (DEVICES, {}, True, stripped),
    (DEVICES, attempt("02-decoder", "right-one-call"), True, as_bytes),
    (DEVICES, attempt("02-decoder", "wrong-always-copy"), False, as_bytes),
    (DEVICES, attempt("02-scores", "wrong-accessor"), False, as_bytes),
    (DEVICES, attempt("02-lookup-table", "wrong-by-value"), False, as_bytes),
    (DEVICES, attempt("02-detections", "wrong-whole-map"), False, as_bytes),
    (MOVES, {}, True, as_bytes),
    (MOVES, attempt("05-resume", "right-loop"), True, as_bytes),
    (MOVES, attempt("05-resume", "wrong-model-only"), False, as_bytes),
    (MOVES, {"05-resume": ILLEGAL_ADDRESS}, False, as_bytes),
    (MOVES, {"05-resume": SEGFAULT}, False, as_bytes),
    (MOVES, attempt("05-normalise", "wrong-clone"), False, as_bytes),
]
# Each student's number, whose cases they hand in, and how many bugs of each case they have fixed.
HUNTERS = [
    ("201", "201", {"18-server": 3, "18-trainer": 1}),
    ("202", "202", {"18-server": 1, "18-recorder": 3}),
    ("203", "201", {"18-server": 3}),
]


def hunts(course):
    """Adds lesson 18 to the course. Yields each student's number, notebook and points."""
    storage.save(course / ".memclinic/course.json", seed=1)  # for the same cases in every run
    assert memclinic("course", course, "--lessons", 18).returncode == 0
    code = Course(course).code(CASES)
    for number, author, fixed in HUNTERS:
        owner, answers, points = drawing.Owner(author, code), {}, {}
        for exercise in catalogue.of_lesson(CASES):
            if count := fixed.get(exercise.id, 0):
                case = drawing.of_owner(exercise.project, owner)
                files = packing.sources(drawing.files_of(case, case.bugs[:count]))
                answers[exercise.id] = packing.pack(packing.Packed(owner, files))
            points[exercise.id] = 2 * count if author == number else 0
        yield number, notebook(CASES, answers=answers), points


def expected(lesson, changes, right):
    for exercise in catalogue.of_lesson(lesson):
        fails = not right and (changes is None or exercise.id in changes)
        judged = right is not None and doctor.can_run(exercise)
        yield exercise.id, (0 if fails else exercise.points) if judged else None


def test_a_mixed_class_of_30(new_course, tmp_path):
    course, wanted, totals = new_course(), {}, {}
    cases = [] if machine.lacking(["gpu"]) else list(hunts(course))
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as archive:
        for number, (lesson, changes, right, save) in enumerate(CLASS, 101):
            content = as_bytes(save(notebook(lesson, changes is not None, changes)))
            archive.writestr(f"student_{number}_9{number}_{lesson} (1).ipynb", content)
            points = dict(expected(lesson, changes, right))
            wanted |= {(str(number), name): value for name, value in points.items()}
            whole = None not in points.values()
            totals[str(number), lesson] = str(float(sum(points.values()))) if whole else ""
        for number, content, points in cases:
            archive.writestr(f"student_{number}_9{number}_{CASES}.ipynb", as_bytes(content))
            wanted |= {(number, name): value for name, value in points.items()}
            totals[number, CASES] = str(float(sum(points.values())))
    collected = memclinic("collect", course, tmp_path / "submissions.zip", "--json")
    assert [row["status"] for row in json.loads(collected.stdout)] == ["placed"] * len(totals)

    done = grade(course)
    assert f"{len(totals)} submissions in the sandbox" in done.stderr
    assert done.rows.keys() == wanted.keys()
    assert [row for key, row in done.rows.items() if row["points"] != wanted[key]] == []
    assert "Segmentation fault" in done.rows["108", "01-patches"]["message"]
    wanted |= {(number, "18-diagnosis"): 0 for number, *_ in cases}
    lessons = {lesson for _, lesson in totals}
    assert {k: v for each in lessons for k, v in stored_scores(course, each).items()} == wanted
    if not doctor.can_run(catalogue.find("05-resume")):
        assert "05-resume" in done.stderr.partition("Grading")[0]

    rows = csv.DictReader(memclinic("export", course).stdout.splitlines())
    handed_in = [row for row in rows if row["status"] != "missing"]
    assert {(row["student_id"], row["assignment"]): row["score"] for row in handed_in} == totals
    print(done.stderr)
