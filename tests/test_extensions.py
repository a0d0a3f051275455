"""pybind11 modules for Python programs: built, cached by their text, and explained when they fail."""

import pytest
from memclinic.running import programs
from memclinic.running.build import builds, extensions
from memclinic.running.programs import Program
from memclinic.running.sandbox import box

pytestmark = pytest.mark.needs("compiler", "pybind11")

FILES = {
    "native/gain.h": "int gain();\nconstexpr int OFFSET = 1;\n",
    "native/gain.cpp": '#include "gain.h"\nint gain() { return 6; }\n',
    "native/module.cpp": """#include <pybind11/pybind11.h>
#include "gain.h"
PYBIND11_MODULE(amplifier, m) { m.def("apply", [](int x) { return x * gain() + OFFSET; }); }
""",
}


def program(edits=None):
    source = "import amplifier\nprint(amplifier.apply(7))"
    return Program("python", source, extensions={"amplifier": FILES | (edits or {})})


@pytest.fixture
def compiled(monkeypatch):
    """The sources that have been compiled since the module was first built."""
    assert programs.run(program()).printed == "43\n"
    sources, invoke = [], builds.invoke

    def spy(argv, *rest):
        sources.extend(word for word in argv if str(word).endswith(".cpp"))
        return invoke(argv, *rest)

    monkeypatch.setattr(builds, "invoke", spy)
    return sources


def test_only_an_edited_source_is_compiled_again(compiled, tmp_path):
    assert programs.run(program()).printed == "43\n"
    assert compiled == []
    edited = f"// {tmp_path.stat().st_mtime_ns}\nint gain() {{ return 2; }}\n"  # never yet cached
    assert programs.run(program({"native/gain.cpp": edited})).printed == "15\n"
    assert compiled == ["./native/gain.cpp"]


def test_an_edited_header_reaches_the_sources(compiled):
    edits = {"native/gain.h": "int gain();\nconstexpr int OFFSET = 5;\n"}
    assert programs.run(program(edits)).printed == "47\n"


def test_an_edited_source_reaches_a_source_that_includes_it(compiled):
    includer = {"native/gain.cpp": '#include "number.cpp"\nint gain() { return NUMBER; }\n'}
    for number in (1, 2):
        edits = includer | {"native/number.cpp": f"constexpr int NUMBER = {number};\n"}
        assert programs.run(program(edits)).printed == f"{7 * number + 1}\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\n\nint gain() { return missing; }\n", 3),
        ("#include <vector>\nstd::vector<int&> references(2);\n", 2),
    ],
)
def test_a_compile_error_names_the_file_and_its_line(compiled, text, line):
    fault = programs.run(program({"native/gain.cpp": text})).fault
    assert fault.kind == "compile-error"
    assert fault.headline == f"Compile error in native/gain.cpp at line {line}:"


def test_a_path_outside_the_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a path inside"):
        extensions.build("stray", {"../stray.cpp": ""}, tmp_path)
    assert not (tmp_path / "stray.cpp").exists()


def test_a_module_is_built_inside_the_sandbox(sandboxing):
    sandbox = box.Sandbox()
    try:
        assert sandbox.run(program()).printed == "43\n"
    finally:
        sandbox.stop()
