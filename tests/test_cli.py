import json

import pytest
from memclinic.resources import NOTEBOOKS, SOLUTIONS, lesson_names
from memclinic.running import machine


def test_list(command):
    rows = json.loads(command("list", "--json").stdout)
    assert {
        "lesson": "02_host_and_device",
        "exercise": "02-scores",
        "language": "cpp",
        "needs": ["gpu"],
        "points": 1,
    } in rows
    assert sorted({row["lesson"] for row in rows}) == lesson_names()
    assert sum(row["points"] for row in rows if "gpu" not in row["needs"]) * 3 >= 2 * sum(
        row["points"] for row in rows
    )


@pytest.mark.parametrize(
    ("folder", "status", "verdict", "points"),
    [(NOTEBOOKS, 1, "failed", 0), (SOLUTIONS, 0, "passed", 1)],
)
def test_check(command, folder, status, verdict, points):
    done = command("check", folder / "00_start_here.ipynb", "--json")
    (row,) = json.loads(done.stdout)
    assert (done.returncode, row["exercise"], row["verdict"], row["points"]) == (
        status,
        "00-preview",
        verdict,
        points,
    )


@pytest.mark.parametrize(
    "content", [None, b"", b"[]", b'{"cells": [3]}', b'{"cells": []}', b"\xff\xfe\x00"]
)
def test_check_names_an_unusable_file(command, tmp_path, content):
    path = tmp_path / "mine.ipynb"
    if content is not None:
        path.write_bytes(content)
    done = command("check", path)
    assert done.returncode == 2
    assert "mine.ipynb" in done.stderr
    assert "Traceback" not in done.stderr


def test_lab_never_overwrites(command, tmp_path):
    folder = tmp_path / "my work"
    command("lab", folder, "--no-start")
    (folder / "00_start_here.ipynb").write_text("edited")
    (folder / "02_host_and_device.ipynb").unlink()
    assert command("lab", folder, "--no-start").returncode == 0
    assert (folder / "00_start_here.ipynb").read_text() == "edited"
    assert (folder / "02_host_and_device.ipynb").exists()
    assert (folder / "data/test_card.png").exists()


def test_run_python_with_its_neighbours_arguments_and_input(command, tmp_path):
    (tmp_path / "helper.py").write_text("WORD = 'helper'")
    (tmp_path / "typed").write_text("typed\n")
    (tmp_path / "mine.py").write_text(
        "import sys, helper\nlog = open('log', 'w')\nlog.write('kept')\n"
        "print(__name__, helper.WORD, *sys.argv[1:], input())"
    )
    with open(tmp_path / "typed") as typed:
        done = command("run", "mine.py", "--", "--fast", cwd=tmp_path, stdin=typed)
    assert (done.returncode, done.stdout) == (0, "__main__ helper --fast typed\n")
    assert (tmp_path / "log").read_text() == "kept"


@pytest.mark.needs("compiler")
def test_run_explains_a_crash(command, tmp_path):
    path = tmp_path / "my bug (1).cpp"
    path.write_text(
        "#include <torch/torch.h>\nint main() {\n  float* p = torch::ones({3}).data_ptr<float>();\n  return *p;\n}"
    )
    done = command("run", path)
    assert done.returncode == 1
    assert "freed at line 3. It was read after that, at line 4" in done.stdout
    path.write_text("int main() {\n  nonsense;\n}")
    assert "Compile error at line 2" in command("run", path).stdout


@pytest.mark.parametrize(
    "arguments",
    [("run", "absent.py"), ("run", "README.md"), ("verify", "99"), ("course", "/proc/x")],
)
def test_unusable_input(command, arguments):
    done = command(*arguments)
    assert done.returncode == 2
    assert done.stderr.startswith("memclinic: ")


@pytest.mark.skipif(machine.find("gpu").present, reason="this machine has a GPU")
def test_require_gpu_fails_without_one(command):
    assert command("verify", "00", "--require", "gpu").returncode == 1
