"""A learner needs nothing of Linux. elsewhere.py says what is taken away to show that."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import classroom
import matplotlib
import pytest
from memclinic import resources, storage
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing, packing
from memclinic.checks.version import version
from memclinic.cli import ON_ANY_SYSTEM, app
from memclinic.learner import jupyterlab
from memclinic.notebook import answers
from memclinic.running import machine, programs, terminal
from packaging.requirements import Requirement
from typer.main import get_command

NEED_LINUX = sorted(set(get_command(app).commands) - ON_ANY_SYSTEM)
ANSWER = f"%%answer {classroom.PREVIEW}\n# naïve → ✓\n{{}}"
CHECK = f"check({classroom.PREVIEW!r})"
SAVE = """
import json, pathlib
path = pathlib.Path("00_start_here.ipynb")
saved = json.loads(path.read_bytes())
next(c for c in saved["cells"] if "".join(c["source"]).startswith("%%answer"))["source"] = {!r}
path.write_text(json.dumps(saved, indent=1, ensure_ascii=False), encoding="utf-8")
"""
HAZARD = """
from memclinic import watch
a = torch.arange(12).reshape(2, 6)
with watch():
    a[:, 1:] = a[:, :-1]
"""
EDIT_CASE = """
path = Path("cases/trainer/trainer/model.py")
path.write_text(path.read_text(encoding="utf-8") + "# naïve →\\n", encoding="utf-8")
assert b"\\r\\n" in path.read_bytes()
"""


def cells_of_the_lessons():
    lessons = map(answers.starters, resources.lesson_names())
    return [cell.written for lesson in lessons for cell in lesson if cell.is_code]


@pytest.fixture(scope="module")
def day(tmp_path_factory, runner):
    folder = tmp_path_factory.mktemp("windows")
    steps = {
        "lessons": cells_of_the_lessons(),
        "hazard": [HAZARD],
        "saved": [SAVE.format(ANSWER.format(classroom.RIGHT)), ["check", "00_start_here.ipynb"]],
        "progress": [["progress", "--json"]],
        "packed": [EDIT_CASE, "%%answer 18-trainer\n#", "print(get_ipython().rl_next_input)"],
        "case": [["case", "my case", "--seed=1"], ["hint", "my case", "1"], ["check", "my case"]],
        "others": [["list"], ["doctor", "--warm"], ["explain", "illegal memory access"]],
        "refused": [[name] for name in NEED_LINUX],
        "connected": [
            ["connect", runner.url],
            ANSWER.format(classroom.WRONG),
            CHECK,
            ["check", "00_start_here.ipynb"],
            "%%writefile helper.py\nWORD = 'naive'",
            "%%isolated python\nimport helper\nprint(helper.WORD, '→')",
            "%%isolated sh\nmkdir made && echo ✓ > made/note.txt",
            "Path('my case', 'broken.py').write_text('def (')",
            ["check", "my case"],
        ],
        "reset": [["reset", classroom.PREVIEW]],
    }
    env = {k: v for k, v in os.environ.items() if not k.startswith(("MEMCLINIC_", "XDG_"))}
    env["MEMCLINIC_TOKEN"] = runner.token
    env |= {"HOME": str(folder), "MPLCONFIGDIR": matplotlib.get_cachedir()}
    script = Path(__file__).with_name("elsewhere_learner.py")
    subprocess.run(
        [sys.executable, script], input=json.dumps(steps).encode(), cwd=folder, env=env, check=True
    )
    seen = json.loads((folder / "seen.json").read_bytes())
    return seen | {"folder": folder / "José's work"}


def test_every_cell_of_every_lesson_works_or_says_how_to_get_a_runner(day):
    assert day["lab"][0] == 0
    for text, (error, shown) in zip(cells_of_the_lessons(), day["lessons"], strict=True):
        if text.startswith("check("):
            assert error.startswith("NotRun") and "memclinic connect URL" in shown, text
        elif text.startswith("%%isolated"):
            assert not error and "Not run." in shown and "memclinic connect URL" in shown, text
        else:
            assert not error, text
    assert day["hazard"][0][0].startswith("MemoryHazard")


def test_the_learners_commands_work_and_nothing_counts_as_failed(day):
    status, said = day["saved"][1]
    assert status == 0 and "not_run" in said
    rows = json.JSONDecoder().raw_decode(day["progress"][0][1])[0]
    assert [row["state"] for row in rows] == ["waiting"] * len(catalogue.exercises())
    assert [status for status, _ in day["case"] + day["others"] + day["reset"]] == [0] * 7
    assert 'memclinic check "my case"' in day["case"][0][1] and "not_run" in day["case"][2][1]
    assert "This is Windows" in day["others"][1][1] and "can check 0 of" in day["others"][1][1]
    kept = day["folder"] / "attempts" / f"{classroom.PREVIEW}.txt"
    assert kept.read_bytes().decode() == ANSWER.format(classroom.RIGHT)


def test_with_a_runner_checks_programs_and_cases_all_work(day):
    connect, _, wrong, right, _, program, shell, _, case = day["connected"]
    assert connect[0] == 0, connect
    assert wrong[0].startswith("CheckFailed") and "✗" in wrong[1] and "runner at" in wrong[1]
    assert right[0] == 0 and "passed" in right[1]
    assert "naive →" in program[1]
    assert (day["folder"] / "made" / "note.txt").read_bytes() == "✓\n".encode(), shell
    assert case[0] == 1 and "broken.py" in case[1]


def test_the_other_commands_refuse_in_a_sentence(day):
    assert {"runner", "grade", "run", "verify"} <= set(NEED_LINUX)
    for name, (status, said) in zip(NEED_LINUX, day["refused"], strict=True):
        assert status == 2 and f"`memclinic {name}` needs Linux" in said and said.count("\n") == 1


def test_the_version_and_a_packed_case_are_the_same_as_on_linux(day):
    assert day["version"] == version()
    files = packing.sources(drawing.files_of(drawing.of_owner("trainer", drawing.Owner())))
    files["trainer/model.py"] += "# naïve →\n"
    packed = packing.pack(packing.Packed(drawing.Owner(), files))
    assert day["packed"][2][1] == f"%%answer 18-trainer\n{packed}\n"


def test_the_version_survives_a_checkout_with_windows_line_ends(tmp_path, monkeypatch):
    package = shutil.copytree(resources.PACKAGE / "checks" / "cases", tmp_path / "package")
    monkeypatch.setattr(resources, "PACKAGE", package)
    before = version.__wrapped__()
    for path in package.rglob("*.cpp"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (package / "Thumbs.db").touch()
    assert version.__wrapped__() == before


def test_on_macos_even_a_program_with_no_needs_is_not_run(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert "This is macOS" in machine.lacking([])
    assert programs.run(programs.Program("python", "1")).not_run == machine.lacking([])
    assert terminal.run(programs.Program("sh", "true")).not_run == machine.lacking([])


def test_a_file_that_is_briefly_open_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def as_on_windows(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    storage.write(tmp_path / "record", "new")
    assert not refusals and [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_on_windows_opencv_gets_a_path_without_the_users_name(tmp_path, monkeypatch):
    (data := tmp_path / "José" / "data").mkdir(parents=True)
    (data / "left.png").touch()
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(resources, "DATA", data)
    monkeypatch.chdir(data.parent)
    assert resources.data_path("left.png") == "data/left.png"


def test_on_windows_lab_waits_for_jupyterlab(tmp_path, monkeypatch):
    (tmp_path / "jupyterlab.py").write_text("import sys; sys.exit(7 * ('--port=1' in sys.argv))")
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(jupyterlab.signal, "signal", lambda *_: None)
    for name in ("execv", "geteuid"):
        monkeypatch.delattr(os, name)
    monkeypatch.setenv("PATH", os.environ["PATH"])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="7"):
        jupyterlab.start(tmp_path, None, ["--port=1"])


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_pip_is_asked_for_nothing_that_is_only_for_linux(system):
    project = tomllib.loads((resources.ROOT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + project["optional-dependencies"]["cpu"]
    for each in map(Requirement, lines):
        if any(word in each.name for word in ("cuda", "tensorrt", "seccomp", "uvloop")):
            assert each.marker and not each.marker.evaluate({"sys_platform": system}), each


def test_setup_tells_another_system_how_to_install(tmp_path):
    (tmp_path / "uname").write_text("#!/bin/sh\necho Darwin\n")
    (tmp_path / "uname").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    ended = subprocess.run(
        [resources.ROOT / "scripts/setup", "--dry-run"], env=env, capture_output=True, text=True
    )
    assert ended.returncode == 1 and "pip install ." in ended.stderr and "connect" in ended.stderr
