"""Students' text and output, where it is read outside the sandbox.

Each input is so large that code which is quadratic in it would not finish in a test run.
benchmarks/hostile_text.py measures how the time grows.
"""

import json

import numpy as np
import pytest
from classroom import PREVIEW, START, code
from memclinic.checks.remote import wire
from memclinic.errors import UnusableInput
from memclinic.memory import element_view, image_view, pictures
from memclinic.memory.buffers import describe
from memclinic.notebook import answers, cells
from memclinic.running import readings
from memclinic.running.build import builds, nodiscard
from memclinic.running.programs import Run
from memclinic.running.reports import sanitizer, scenarios, sites
from memclinic.running.reports.faults import Fault, without_folders
from numpy.lib.stride_tricks import as_strided

MANY = 1_000_000


@pytest.mark.parametrize("filler", [" ", "\n", "\r ", "#\n", "`", "%", "check('", "%%answer "])
def test_a_cell_of_one_thing_repeated(filler):
    long = filler * (MANY // len(filler))
    sources = [f"%%answer {PREVIEW}\nx = '{long}'", long, f"```\n{long}\n```"]
    found = cells.cells_of(cells.parse(json.dumps({"cells": [*map(code, sources)]}).encode()))
    assert answers.lessons_in(found) == [START]
    assert [exercise.id for exercise in answers.exercises_in(found)] == [PREVIEW]
    assert "left out, being over" in answers.work_in(found, answers.starters(START)).notes[0]


@pytest.mark.parametrize(
    ("item", "count", "words"),
    [("{}", 10_001, "over 10,000 cells"), ("[]", 2 * MANY, "millions of values")],
)
def test_a_notebook_that_would_fill_the_memory_is_refused(item, count, words):
    with pytest.raises(UnusableInput, match=words):
        cells.parse(f'{{"cells": [{",".join([item] * count)}]}}'.encode())


def test_a_log_of_slashes_loses_only_its_folders():
    slashes = "/a" * MANY
    log = (
        f'{slashes} File "/env/lib/site-packages/torch/nn.py" in (/tmp/memclinic-abcd1234/cell.py)'
    )
    assert without_folders(log) == f'{slashes} File "torch/nn.py" in (cell.py)'


def test_reports_are_found_after_a_flood():
    log = "a" * MANY + " src/k.cu(7): error: no"
    fault = scenarios.as_symptom(Fault("compile-error", "", log=log), [], {})
    assert fault.headline == "Compile error in k.cu, line 7:"
    report = "by thread (" * (MANY // 4) + "\nby thread (1,0,0) in block (2,0,0)"
    assert sanitizer.THREAD.search(report).groups() == ("(1,0,0)", "(2,0,0)")
    assert not nodiscard.WARNING.search("a:1:1: warning." * (MANY // 5))


def test_comments_that_never_end():
    assert builds.uses_cuda("/* " * (MANY // 3) + "cudaFree(0);")
    assert not builds.uses_cuda("/* cuda\n /*/ int a; // cuda")


def test_a_picture_of_strides_that_no_search_can_untangle():
    base = np.zeros(1, np.int8)
    tangled = {
        "a": describe(as_strided(base, (1049,) * 3, (36674, 61119, 85569))),
        "b": describe(as_strided(base, (2,) * 40, tuple(10**9 + 7**n % 10**9 for n in range(40)))),
    }
    assert "too tangled" in element_view.text(tangled)
    assert pictures.MemoryMap(tangled, elements=True).png.startswith(b"\x89PNG")


def test_a_picture_of_thousands_of_images_shows_the_first():
    image = {"event": "image", "payload": b"\0", "dtype": "uint8", "shape": [1, 1]}
    events = [*(image | {"name": n} for n in range(5000)), {"event": "show"}]
    (gallery,) = readings.pictures_in(events, sites.Sites({}))
    assert list(gallery.images) == [str(n) for n in range(readings.MOST_PARTS)]


def test_a_picture_has_a_limit_on_its_pixels_and_on_its_cells(monkeypatch):
    monkeypatch.setattr(image_view, "MOST_PIXELS", 10_000)
    gallery = pictures.show(**{name: np.zeros((1000, 1000, 3), np.uint8) for name in "abcd"})
    assert [axes.images[0].get_array().shape for axes in gallery.figure().axes] == [(50, 50, 3)] * 4
    monkeypatch.setattr(element_view, "MOST_CELLS", 60)
    crowded = as_strided(np.zeros(100, np.complex128), (900,), (1,))
    assert len(pictures.draw("elements", a=crowded).figure().axes[0].patches) < 70


def test_pictures_that_find_no_time_are_sent_as_text(monkeypatch):
    monkeypatch.setattr(pictures, "DRAWING_SECONDS", 0.005)
    first, second = wire.RunResult.of(
        Run(output=[pictures.draw(a=np.zeros(n)) for n in (1, 2)])
    ).output
    assert first.png and second.startswith(pictures.UNDRAWN) and "a: ndarray 2 float64" in second


def test_half_a_character_in_a_card_does_not_cost_the_verdict():
    graded = wire.GradedResult(status="failed", message="", html="a\udcff")
    assert json.loads(graded.model_dump_json())["html"] == "a?"
