"""The judge's build of a C++ project of several files."""

import pytest
from memclinic.running import programs
from memclinic.running.build import builds, multifile
from memclinic.running.programs import Program, Sources
from memclinic.running.sandbox import box

pytestmark = pytest.mark.needs("compiler")

FILES = {
    "src/gain.h": '#include "settings/offset.h"\nint gain();\n',
    "src/settings/offset.h": "constexpr int OFFSET = 1;\n",
    "src/gain.cpp": "int gain() { return 6; }\n",
    "src/main.cpp": '#include "gain.h"\nint main() { return 7 * gain() + OFFSET; }\n',
}
SCENARIOS = """#include "scenarios.h"
extern "C" int __real_main();
extern "C" int __wrap_main(int argc, char** argv) {
  return scenarios::play(argc, argv, {{"use", [] { probe::number("status", __real_main()); }}});
}
"""


def program(edits=None):
    sources = Sources(FILES | (edits or {}), SCENARIOS, (("use",),), multifile.__name__)
    return Program("cpp", "", needs=("compiler",), project=sources)


def status(run):
    assert not run.fault, run.fault
    return run.scenarios["use"].values["status"]


@pytest.fixture
def compiled(monkeypatch):
    """The sources that have been compiled since the project was first built."""
    assert status(programs.run(program())) == 43
    sources, invoke = [], builds.invoke

    def noting(argv, *rest):
        sources.extend([argv[argv.index("-c") + 1]] if "-c" in argv else [])
        return invoke(argv, *rest)

    monkeypatch.setattr(builds, "invoke", noting)
    return sources


def test_only_what_an_edit_reaches_is_compiled_again(compiled, tmp_path):
    new = f"// {tmp_path.stat().st_mtime_ns}\n"  # which no earlier run has left in the cache
    assert status(programs.run(program({"src/gain.cpp": new + "int gain() { return 5; }"}))) == 36
    assert compiled == ["src/gain.cpp"]
    edit = {"src/settings/offset.h": new + "constexpr int OFFSET = 2;"}
    assert status(programs.run(program(edit))) == 44
    assert compiled == ["src/gain.cpp", "src/main.cpp"]


def test_scratch_files_and_duplicates_are_left_out():
    left = {"try.cpp": "int main() {}", "src/gain-Copy1.cpp": "int gain() { return 0; }"}
    assert status(programs.run(program(left))) == 43


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"src/settings/offset.h": "\nint OFFSET = oops;"}, "in src/settings/offset.h, line 2:"),
        (
            {"src/gain.cpp": "#include <vector>\n\nstd::vector<int&> gains;"},
            "in src/gain.cpp, line 3:",
        ),
        ({"src/gain.cpp": ""}, "gain()"),  # each linker has its own words
    ],
)
def test_a_build_error_names_its_place(edit, said):
    assert said in programs.run(program(edit)).fault.message


def test_a_fault_names_the_line_that_stopped_and_not_the_one_that_freed():
    text = "int gain() {\r\n  int* p = new int(6);\r\n  delete p;\r\n  return *p;\r\n}\r\n"
    fault = programs.run(program({"src/gain.cpp": "\ufeff" + text})).scenarios["use"].fault
    assert fault.kind == "use-after-free"
    assert "src/gain.cpp, line 4" in fault.message
    assert "line 3" not in fault.message


def test_a_project_is_built_inside_the_sandbox(sandboxing):
    sandbox = box.Sandbox()
    try:
        assert status(sandbox.run(program())) == 43
    finally:
        sandbox.stop()
