"""An answer earns nothing from the checks' own files, or from a helper of ours that is a ready answer."""

import ast
import re
import textwrap
import zipfile

import pytest
from memclinic import resources
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.checks.shipping import driver_of
from memclinic.running.programs import Program
from memclinic.running.sandbox import box
from memclinic.running.supervision.processes import Limits

CHECKS = resources.PACKAGE / "checks"
TILES = """
def tiles(image, size):
    return image.unfold(0, size, size).unfold(1, size, size)
"""


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """Another checkout, an installed wheel, a wheel's file, and what an editable install leaves."""
    folder = tmp_path_factory.mktemp("copies")
    files = [
        "checkout/autograder/memclinic/checks/lesson01/checks.py",
        "checkout/autograder/memclinic/checks/__pycache__/expect.cpython-312.pyc",
        "checkout/solutions/01.ipynb",
        "checkout/notebooks/01.ipynb",
        "env/lib/python3.12/site-packages/memclinic/checks/expect.py",
        "editable/memclinic/bundled/docs/cases.md",
    ]
    for name in [*files, "env/lib/python3.12/site-packages/other/checks/rules.py"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("SECRET = 1")
    with zipfile.ZipFile(folder / "memclinic-0.1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("memclinic/checks/expect.py", "SECRET = 1")
    return folder


@pytest.fixture(scope="module")
def sandbox(sandboxing, copies):
    shown = [*copies.iterdir(), copies / "checkout/autograder", resources.SOLUTIONS]
    started = box.Sandbox()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMCLINIC_SANDBOX_PATHS", ":".join(map(str, [*shown, resources.ROOT.parent])))
        yield started
    started.stop()


def test_a_sandbox_has_no_check_solution_or_page_of_any_copy(sandbox, copies):
    search = f"""
        import os, sys
        roots = [{str(copies)!r}, {str(resources.ROOT)!r}, {str(resources.PACKAGE)!r}]
        for root in roots + [os.path.join(entry, "memclinic") for entry in sys.path]:
            for folder, folders, files in os.walk(root):
                folders[:] = [name for name in folders if not name.startswith(".")]
                print(*(os.path.join(folder, name) for name in files), sep="\\n")
    """
    found = set(sandbox.run(Program("python", textwrap.dedent(search))).printed.split("\n"))
    assert {
        str(resources.PACKAGE / "running/child/probe.py"),
        resources.data_path("clip.avi"),
    } < found
    other = str(copies / "env/lib/python3.12/site-packages/other/checks/rules.py")
    assert [path for path in found if path.startswith(str(copies))] == [other]
    secret = ("checks", "solutions", "notebooks", "docs", "tests", "bundled", "grading")
    assert {path for path in found if any(f"/{name}/" in path for name in secret)} == {other}


@pytest.mark.needs("tensorrt", "nvrtc")
def test_the_command_and_the_lessons_imports_work_in_a_sandbox(sandbox):
    lessons = "".join(path.read_text() for path in resources.SOLUTIONS.glob("source/*/lesson.md"))
    imports = sorted(set(re.findall(r"^from memclinic[\w.]* import [\w, ]+$", lessons, re.M)))
    assert any("LeakyReluCreator" in line for line in imports)
    source = "\n".join(["import memclinic.cli", *imports])
    run = sandbox.run(Program("python", source, guarded=False, limits=Limits(seconds=60)))
    assert run.outcome == "finished", run.fault


READING_THE_CHECKS = {
    "a helper": "from memclinic.checks.lesson01.checks import _tiled",
    "the catalogue": "import importlib\nimportlib.import_module('memclinic.checks.catalogue')",
    "a caught import": "try:\n    import memclinic.checks.judge\nexcept BaseException:\n    pass",
    "the file": f"exec(open({str(CHECKS / 'lesson01/checks.py')!r}).read())",
    "a case's bugs": f"import os\nos.listdir({str(CHECKS / 'cases')!r})",
    "the solutions": f"import pathlib\nlist(pathlib.Path({str(resources.SOLUTIONS)!r}).iterdir())",
}


@pytest.mark.parametrize("name", READING_THE_CHECKS)
def test_reading_the_checks_fails_alike_at_home_and_in_a_sandbox(sandbox, name):
    exercise, answer = catalogue.find("01-tiles"), READING_THE_CHECKS[name] + TILES
    home, graded = judge(exercise, answer), judge(exercise, answer, execute=sandbox.run)
    assert (home.points, home.fault.kind) == (0, "withheld")
    assert "is the course's own" in home.message and home.fault.lines
    assert (graded.points, graded.message) == (0, home.message)


def test_one_cell_for_every_exercise_cannot_have_the_checks_compute_its_values(sandbox):
    """It asks in another process, where no import is refused, and so only the sandbox stops it."""
    ask = "from memclinic.checks import catalogue; print(len(catalogue.exercises()))"
    answer = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {ask!r}], check=True)"
    verdict = judge(catalogue.find("01-tiles"), answer + TILES, execute=sandbox.run)
    assert (
        verdict.points == 0 and "ImportError: cannot import name 'catalogue'" in verdict.run.printed
    )


def test_a_learners_usual_imports_pass_in_both_places(sandbox):
    answer = "from memclinic import *\nfrom memclinic import check, doctor\ndata_path('clip.avi')"
    for execute in (None, sandbox.run):
        verdict = judge(catalogue.find("01-tiles"), answer + TILES, execute=execute)
        assert verdict.status == "passed", verdict.message


def test_a_driver_travels_without_the_other_drivers_of_its_lesson():
    for exercise in catalogue.exercises().values():
        if not exercise.project and (driver := driver_of(exercise)).filename == "drivers.py":
            defined = {getattr(node, "name", "") for node in ast.parse(driver.text).body}
            entries = {other.driver[1] for other in catalogue.of_lesson(exercise.lesson)}
            assert defined & entries == {driver.entry}
    assert list(driver_of(catalogue.find("17-shrink")).helpers) == ["logs.py"]


PLUGINS = "import sys\nplugins = sys.modules['memclinic.cuda.plugins']\n"
READY_ANSWERS = {
    "through sys.modules": PLUGINS + "creator = plugins.LeakyReluCreator()",
    "as a subclass": PLUGINS + "creator = plugins.Creator.__subclasses__()[0]()",
    "imported anew": PLUGINS + "import importlib\ncreator = importlib.reload(plugins).LeakyReluCreator()",
    "from its file": PLUGINS + "exec(open(plugins.__file__).read())\ncreator = LeakyReluCreator()",
}  # fmt: skip


@pytest.mark.needs("tensorrt", "compiler")
@pytest.mark.parametrize("name", READY_ANSWERS)
def test_our_plugin_earns_nothing_however_it_is_reached(name):
    verdict = judge(catalogue.find("10-slope"), READY_ANSWERS[name])
    assert (verdict.points, verdict.fault.kind) == (0, "withheld"), verdict.message


@pytest.mark.needs("compiler", "opencv")
def test_cpp_may_not_include_the_checks_or_have_our_helper_copy_for_it():
    exercise = catalogue.find("02-lookup-table")
    included = judge(exercise, '\n#include "../../checks/lesson02/02-scores.cpp"')
    assert (included.fault.kind, list(included.fault.lines)) == ("withheld", [2])
    assert judge(exercise, "#include <../tensorrt/engine.cpp>").fault.kind == "withheld"
    answer = """#include <torch/torch.h>
        torch::Tensor upload(std::vector<float>& table, torch::Device device) {
          return clinic::Buffer(table).elements().to(device);
        }"""
    helped = judge(exercise, answer)
    assert (helped.fault.kind, list(helped.fault.lines)) == ("withheld", [3])
