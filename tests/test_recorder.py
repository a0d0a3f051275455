"""The recorder as a learner has it: its own CMake build, and the commands of each bug report."""

import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from memclinic.checks.cases import bank, drawing
from memclinic.running import toolchain

pytestmark = pytest.mark.needs("compiler", "opencv")

BUGS = bank.project("recorder").bugs
CASE = replace(drawing.draw("recorder", 0), bugs=tuple(BUGS))  # each spoils a command of its own


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not toolchain.tool("cmake"):
        pytest.skip("Not run. This needs CMake.")
    root = tmp_path_factory.mktemp("my recorder")
    for name, text in drawing.files_of(CASE).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    build = re.search(r"^cmake .*", (root / "README.md").read_text(), re.M)[0]
    # For one build, it is far cheaper to read libtorch's headers once than to precompile them.
    once = "-DCMAKE_UNITY_BUILD=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"
    build = build.replace(" &&", f" {once} &&")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # as in JupyterLab
    subprocess.run(build, shell=True, cwd=root, env=os.environ | {"PATH": path}, check=True)
    yield root
    shutil.rmtree(root)  # the clips are large, and pytest keeps its folders


@pytest.fixture
def follow(project, monkeypatch):
    """Runs the commands of a report. A sample clip is made once, for all the reports."""
    shutil.rmtree(project / "out", ignore_errors=True)
    monkeypatch.chdir(project)

    def follow(bug):
        commands = [line.split() for line in re.findall(r"^build/.*", BUGS[bug].report, re.M)]
        commands = [c for c in commands if c[1] != "sample" or not Path(c[2]).exists()]
        # Through a shell, because a program's peak memory starts at the size of its parent.
        shell = ["sh", "-c", '"$@"; exit $?', "sh"]
        ended = [subprocess.run(shell + c, capture_output=True, text=True) for c in commands]
        *earlier, last = (run.returncode for run in ended)
        assert not any(earlier)
        assert last == (128 + signal.SIGSEGV if BUGS[bug].crashes else 0)
        return ended

    return follow


def frame(number):
    return cv2.imread(f"out/{number:03}.bmp").astype(int)


def test_the_doorbells_pictures_drift(follow):
    follow("3f6a")
    ground = np.s_[100, 150]
    assert tuple(frame(0)[ground]) == (80, 73, 60)
    assert tuple(frame(5)[ground]) != (80, 73, 60)


def test_the_pictures_before_an_alarm_are_the_same(follow):
    follow("b2d9")
    assert (frame(20 - CASE.variant["preroll"]) == frame(19)).all()
    assert (frame(19) != frame(20)).any()


def test_the_sky_gets_stripes(follow):
    follow("81c4")
    good, bad = (frame(CASE.variant["refit"] + n)[:60, 0] for n in (-1, 0))
    assert (np.diff(good, axis=0) >= 0).all()
    assert (np.diff(bad, axis=0) < 0).any()


def test_motion_crashes_and_leaves_an_empty_file(follow):
    follow("e507")
    assert [file.stat().st_size for file in Path("out").iterdir()] == [0]


def test_the_meter_reads_too_high(follow):
    assert follow("5a1e")[-1].stdout.startswith("94 86 70\n")


def test_focus_crashes_before_it_prints(follow):
    assert follow("c93b")[-1].stdout == ""


def test_a_long_exposure_is_almost_black(follow):
    follow("0d72")
    assert cv2.imread("exposure.bmp").max() <= CASE.variant["black"] + 7


def test_a_long_night_takes_more_memory(follow):
    short, long = (int(re.search(r"(\d+) MB", run.stderr)[1]) for run in follow("74f8")[-2:])
    assert 180 < long - short < 240


def test_the_photo_finish_is_smeared(follow):
    follow("a6e3")
    strip = cv2.imread("finish.bmp")
    assert (strip[:, -1] == strip[:, 24]).all()
    assert tuple(strip[240, -1]) == (30, 30, 250)


def test_the_contact_sheet_is_blank(follow):
    follow("29bc")
    assert (cv2.imread("sheet.bmp") == CASE.variant["paper"]).all()
