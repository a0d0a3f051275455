"""TensorRT's bindings miss a method only when an engine calls it, so ask the bindings themselves."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from memclinic.authoring import lessons
from memclinic.resources import PACKAGE

BINDINGS = {
    "10": "tensorrt_dispatch_bindings",
    "11": "tensorrt_lean_bindings",
    "RTX": "tensorrt_rtx_bindings",
}
OF_OTHER_INTERFACES = {
    *("serialize", "deserialize_plugin", "get_output_datatype", "get_output_dimensions"),  # V2
    *("get_kernel", "get_launch_params", "get_supported_format_combinations"),  # tensorrt.plugin
    "release",  # IPluginResource
}
OF_A_CREATOR = {"create_plugin"}


@pytest.fixture(params=BINDINGS)
def required(request):
    """The bindings hold a complaint for each method. They are only read, which needs no library."""
    if not (spec := find_spec(BINDINGS[request.param])):
        pytest.skip(f"The bindings of TensorRT {request.param} are not installed")
    (binary,) = Path(spec.origin).parent.glob("*.so")
    names = re.findall(rb"no implementation provided for (\w+)\(\)", binary.read_bytes())
    found = {name.decode() for name in names} - OF_OTHER_INTERFACES
    assert {"enqueue", "set_tactic", *OF_A_CREATOR} <= found
    return found


def classes(source):
    """Each class's bases and methods. `hasattr` would not do: the bindings' own stubs satisfy it."""
    return {
        node.name: (
            " ".join(map(ast.unparse, node.bases)),
            {item.name for item in node.body if isinstance(item, ast.FunctionDef)},
        )
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ClassDef)
    }


OURS = classes((PACKAGE / "cuda" / "plugins.py").read_text())


def methods(bases, own):
    return own | (methods(*OURS[bases]) if bases in OURS else set())


def test_our_base_classes_define_every_required_method(required):
    assert required - OF_A_CREATOR - methods(*OURS["LeakyRelu"]) == set()
    assert methods(*OURS["LeakyReluCreator"]) >= OF_A_CREATOR


def test_the_classes_of_lesson_10_define_every_required_method(required):
    lesson = lessons.read("10_tensorrt_plugins")
    sources = [cell.source for cell in lesson.cells if cell.cell_type == "code"]
    sources += map(Path.read_text, (lessons.SOURCES / lesson.name).glob("attempts/*/right-*.py"))
    found = [c for text in sources for c in classes(re.sub("(?m)^%.*", "", text)).items()]
    assert any(bases == "*BASES" for _, (bases, _) in found)
    for name, (bases, own) in found:
        wanted = OF_A_CREATOR if "Creator" in bases else required - OF_A_CREATOR
        assert wanted - methods(bases, own) == set(), name
