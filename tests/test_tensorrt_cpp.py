"""Finding TensorRT for C++, and the plugin wrapper against each set of headers that is found.

TENSORRT_ROOT may list several folders, as PATH does, and here they need only include/.
"""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from memclinic.authoring import lessons
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.running import editions, installations, machine
from memclinic.running.build import builds, tensorrt
from memclinic.running.editions import Edition
from memclinic.running.reports.memory_faults import meaning_of
from memclinic.running.sandbox import box

NO_HEADERS = "Not run. This needs TensorRT's C++ headers"
PLAIN = "#define NV_TENSORRT_MAJOR {} //!< major\r\n#define NV_TENSORRT_MINOR {}\r\n#define NV_TENSORRT_PATCH 1\r\n"
INDIRECT = "#define A {}\n#define B {}\n#define NV_TENSORRT_MAJOR A\n#define NV_TENSORRT_MINOR B\n#define NV_TENSORRT_PATCH 1\n"
WRITTEN = lessons.read("14_cpp_plugins").written


@pytest.fixture
def lay_out(tmp_path, monkeypatch):
    """Names of files as an installation has them. Finding one reads nothing but its version."""
    root = tmp_path / "Tensor RT"
    monkeypatch.setattr(installations, "SYSTEM_ROOTS", [])
    monkeypatch.setattr(installations.sysconfig, "get_config_var", lambda _: "aarch64-linux-gnu")
    monkeypatch.setenv("TENSORRT_ROOT", str(root))

    def lay_out(version, library, headers="include"):
        (root / headers).mkdir(parents=True)
        (root / headers / "NvInfer.h").touch()
        (root / headers / "NvInferVersion.h").write_text(version)
        if library:
            (root / library).parent.mkdir(parents=True)
            (root / library).touch()
        return root

    return lay_out


@pytest.mark.parametrize(
    ("version", "headers", "library"),
    [
        (PLAIN.format(10, 3), "include/aarch64-linux-gnu", "lib/aarch64-linux-gnu/libnvinfer.so.10.3.1"),
        (INDIRECT.format(10, 3), "include", "lib64/libnvinfer.so.10.3.1"),
        (INDIRECT.format(10, 3), "include", "lib/libnvinfer.so.10"),
    ],
)  # fmt: skip
def test_each_layout_is_found(lay_out, version, headers, library):
    root = lay_out(version, library, headers)
    (edition,) = editions.for_cpp()
    assert (edition.name, edition.file) == ("TensorRT 10.3.1", str(root / library))
    assert edition.headers == str(root / headers)
    assert machine.NEEDS[editions.CPP]().present


@pytest.mark.parametrize(
    ("version", "library", "cause"),
    [
        (PLAIN.format(10, 3), "lib/libnvinfer.so.8", "libnvinfer.so.8."),
        (PLAIN.format(10, 3), "lib/libnvinfer.so.10.16.0", "libnvinfer.so.10.16.0."),
        (PLAIN.format(10, 3), None, "libnvinfer.so is not installed"),
        (PLAIN.format(8, 2), "lib/libnvinfer.so.8", "8.5 or later"),
        ("", "lib/libnvinfer.so.10", "names no version"),
    ],
)
def test_an_unusable_installation_is_explained(lay_out, version, library, cause):
    lay_out(version, library)
    finding = machine.NEEDS[editions.CPP]()
    assert not finding.present and cause in finding.remedy and "libnvinfer-dev" in finding.remedy


def test_a_root_without_headers_is_named(lay_out):
    assert machine.NEEDS[editions.CPP]().remedy.startswith("TENSORRT_ROOT names a folder with no")


def each_edition(wanted=lambda major: True):
    found = [found for found in installations.find() if found.version >= installations.OLDEST]
    cases = [
        pytest.param(
            Edition(f.name, str(f.headers / "NvInfer.h"), headers=str(f.headers)), id=f.name
        )
        for f in found
        if wanted(f.version[0])
    ]
    skipped = pytest.param(None, marks=pytest.mark.skip(reason=f"{NO_HEADERS}, of this version."))
    return pytest.mark.parametrize("edition", cases or [skipped])


@pytest.mark.needs("compiler", "cuda-headers")
@each_edition()
def test_the_wrapper_and_the_trials_compile(edition, tmp_path):
    sources = [tensorrt.wrapper(edition), tensorrt.SOURCES / "engine.cpp"]
    sources += tensorrt.SOURCES.glob("trials/*.cpp")
    for name in ("14-pose", "14-reload"):
        driver = catalogue.find(name).driver[0].read_text()
        sources.append(tmp_path / f"{name}.cpp")
        sources[-1].write_text(f"{WRITTEN[name].solution}\n{driver}")
    for source in sources:
        command = [*tensorrt.compile_command(source, edition), "-fsyntax-only"]
        subprocess.run([*command, "-Werror=overloaded-virtual"], check=True)


def with_v3_library(edition, folder, code):
    source, library = Path(__file__).parent / "gpu_programs/v3_library.cpp", folder / "library.so"
    subprocess.run([*tensorrt.compile_command(source, edition), "-o", folder / "o.o"], check=True)
    subprocess.run([builds.compiler(), "-shared", folder / "o.o", "-o", library], check=True)
    env = {**os.environ, "MEMCLINIC_TENSORRT": "tensorrt_rtx"}
    done = subprocess.run(
        [sys.executable, "-c", code, library], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.needs("compiler", "cuda-headers")
@pytest.mark.skipif(not find_spec("tensorrt_rtx"), reason="TensorRT-RTX is not installed")
@each_edition(lambda major: major >= 10)
def test_the_rtx_builder_puts_the_v3_wrapper_in_an_engine(edition, tmp_path):
    code = """
import sys
import numpy as np
from memclinic import trt
from memclinic.cuda.engines import build, onnx_model, parse

assert trt.get_plugin_registry().load_library(sys.argv[1])
graph = "net (float[1,64,224,224] x) => (float[N,C,H,W] y) { y = clinic.Scale<factor = 0.3217>(x) }"
builder, network, parser = parse(onnx_model(graph))
assert network.get_output(0).shape == (1, 64, 224, 224)
assert np.float32(0.3217).tobytes() in build(builder, network)
"""
    with_v3_library(edition, tmp_path, code)


@pytest.mark.needs("compiler", "cuda-headers")
@pytest.mark.skipif(not find_spec("tensorrt_lean_libs"), reason="the lean runtime is not installed")
@each_edition(lambda major: major == 11)
def test_the_v3_wrapper_hands_its_state_over_with_the_registry_of_tensorrt_11(edition, tmp_path):
    code = """
import ctypes, pathlib, sys, tensorrt_lean_libs
lean = pathlib.Path(tensorrt_lean_libs.__file__).with_name("libnvinfer_lean.so.11")
ctypes.CDLL(str(lean), ctypes.RTLD_GLOBAL)
after_loading = ctypes.CDLL(sys.argv[1]).afterLoading
after_loading.restype = ctypes.c_float
assert after_loading(ctypes.c_float(0.375)) == 0.75
"""
    with_v3_library(edition, tmp_path, code)


def test_the_lesson_quotes_the_wrappers_as_they_are():
    text = (lessons.SOURCES / "14_cpp_plugins/lesson.md").read_text()
    quoted = re.findall(r"```cpp\n// From (\S+)\n(.*?)```", text, re.S)
    assert {name for name, _ in quoted} >= {"plugin_v2.cpp", "plugin_v3.cpp"}
    for name, excerpt in quoted:
        source = " ".join((tensorrt.SOURCES / name).read_text().split())
        for paragraph in excerpt.split("\n\n"):
            assert " ".join(paragraph.split()) in source


@pytest.mark.needs("gpu", editions.CPP, "nvcc")
def test_an_engine_is_built_and_run_in_a_sandbox(sandboxing):
    sandbox, written = box.Sandbox(), WRITTEN["14-leaky-relu"]
    try:
        right, wrong = (
            judge(catalogue.find("14-leaky-relu"), source, execute=sandbox.run)
            for source in (written.solution, written.starter)
        )
    finally:
        sandbox.stop()
    assert right.status == "passed", right.message
    assert "awaiting a builder" not in right.run.values
    assert wrong.fault.kind == "launches_on_device_memory", wrong.message
    (line,) = wrong.fault.lines
    assert "<<<" in written.starter.split("\n")[line - 1]


@pytest.mark.needs("gpu", editions.CPP, "nvcc")
@pytest.mark.parametrize(("awaiting", "outcome"), [(True, "not_run"), (False, "deadlock")])
def test_only_a_wait_for_the_builder_is_excused(run, awaiting, outcome):
    """A real builder cannot be made slow at will, so its plan's lock is held in its place."""
    source = f"""
    #include <trials/trial.h>
    #include <fcntl.h>
    #include <sys/file.h>
    #include <unistd.h>
    int main() {{
      setenv("CLINIC_PLANS", "plan-", 1);
      std::string name = "plan-" + std::to_string(std::hash<std::string>{{}}("Gain")) + ".lock";
      flock(open(name.c_str(), O_CREAT | O_WRONLY, 0666), LOCK_EX);
      if ({int(awaiting)}) trial::keptPlan("Gain", {{}}, {{}}, {{}});
      pause();
    }}"""
    assert run("cpp", source, needs=(editions.CPP,), seconds=5).outcome == outcome


def test_an_address_just_below_zero_is_called_a_null_pointer():
    """TensorRT's `markOutput` reads there, as it casts its argument to a larger class."""
    assert meaning_of(0xFFFFFFFFFFFFFFE8) == "That is a null pointer minus 24 bytes."
    assert "null" not in meaning_of(0x7F0000001000)
