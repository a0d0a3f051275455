"""The trainer as a learner builds it, and with what a learner leaves in its folder."""

import subprocess
import sys

import pytest
from memclinic.checks.cases import bank, drawing, folders, judging

pytestmark = pytest.mark.needs("compiler", "pybind11")

MODULE = "#include <pybind11/pybind11.h>\nPYBIND11_MODULE(experiment, m) { unfinished }\n"


@pytest.fixture
def case():
    return drawing.Case("trainer", ("5c48",), bank.project("trainer").as_written)


def test_its_own_build_reproduces_a_report(case, tmp_path):
    def python(arguments):
        command = [sys.executable, *arguments.split()]
        return subprocess.check_output(command, cwd=tmp_path / "case", text=True)

    folders.create(tmp_path / "case", case)
    python("setup.py build_ext --inplace")
    python("-m trainer sample data --frames 20")
    assert python("-m trainer train data/town.clip --skip-still").startswith("1 frames\n")


def test_duplicates_and_experiments_are_not_built(case):
    files = drawing.files_of(case, fixed=case.bugs)
    files["native/pixels-Copy1.cpp"] = files["native/pixels.cpp"]
    files["native/try.cpp"] = "int main() { unfinished }\n"
    files["native/experiment.cpp"] = MODULE
    assert judging.judge(case, files, the_rest=False).status == "passed"


def test_a_compile_error_names_the_learners_file(case):
    files = drawing.files_of(case)
    files["native/pixels.cpp"] = "\nint broken = ;\n" + files["native/pixels.cpp"]
    headline = judging.judge(case, files).fault.headline
    assert headline == "Compile error in native/pixels.cpp, line 2:"
