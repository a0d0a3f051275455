import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
from memclinic.authoring import lessons
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.resources import PACKAGE
from memclinic.running import machine
from memclinic.running.reports import sanitizer

pytestmark = pytest.mark.needs("nvrtc")
LEAN = pytest.mark.skipif(
    not find_spec("tensorrt_lean_bindings"), reason="TensorRT 11's lean runtime is not installed"
)
KERNELS = lessons.read("08_kernels_and_cuda_errors").written


def test_a_kernel_that_does_not_compile_fails_even_without_a_gpu():
    verdict = judge(
        catalogue.find("08-difference"), KERNELS["08-difference"].solution.replace("fabsf", "fabz")
    )
    assert (verdict.status, verdict.fault.kind, list(verdict.fault.lines)) == (
        "failed",
        "compile-error",
        [5],
    )


@pytest.mark.parametrize("debug", [False, True])
def test_the_sizes_of_parameters_are_known_without_a_driver(debug):
    from memclinic.cuda.kernels import compiled

    source = """struct Sizes { int n[3]; };
    extern "C" __global__ void k2(char c) {}
    extern "C" __global__ void none() {}
    extern "C" __global__ void k(const float* p, int n, double d, Sizes s, float f, bool b, short h) {}"""
    built = compiled(source, debug=debug)
    sizes = [built.parameter_sizes(name) for name in ("k", "k2", "none")]
    assert sizes == [[8, 4, 8, 12, 4, 1, 2], [1], []]


@pytest.mark.skipif(machine.find("gpu").present, reason="this machine has a GPU")
def test_a_kernel_that_compiles_is_not_thereby_passed():
    verdict = judge(catalogue.find("08-difference"), KERNELS["08-difference"].starter)
    assert (verdict.status, verdict.points) == ("not_run", None)


@pytest.mark.needs("gpu")
@pytest.mark.skipif(not sanitizer.command(), reason="compute-sanitizer is not installed")
def test_a_stray_access_is_traced_to_its_line():
    verdict = judge(catalogue.find("08-difference"), KERNELS["08-difference"].starter)
    assert verdict.fault.lines == {4: "invalid read"}, verdict.message


@pytest.mark.needs("gpu")
def test_mistakes_in_a_launch_are_named(run):
    start = "from memclinic import Kernel\n"
    assert (
        "extern"
        in run(
            "python", start + "Kernel('__global__ void k() {}', 'k').launch(1, 1)", ("gpu",)
        ).fault.message
    )
    source = start + """Kernel('extern "C" __global__ void k(int n) {}', 'k').launch(1, 1)"""
    assert "takes 1 arguments, and was given 0" in run("python", source, ("gpu",)).fault.message


@pytest.mark.needs("gpu")
def test_a_held_stream_tells_a_slow_call_from_one_that_waits(run):
    source = """
import time, torch
from memclinic.cuda import streams
stream = torch.cuda.Stream()
for call in (lambda: time.sleep(2 * streams.DELAY_SECONDS), stream.synchronize):
    with streams.held(stream) as end:
        call()
        print(end.query())
    stream.synchronize()
"""
    assert run("python", source, ("gpu",)).printed.split() == ["False", "True"]


def on_tensorrt_11(code):
    env = {**os.environ, "MEMCLINIC_TENSORRT": "tensorrt_lean_bindings"}
    start = "import tensorrt_lean_libs\nfrom memclinic import trt\nassert trt.__version__.startswith('11.')\n"
    return subprocess.run(
        [sys.executable, "-c", start + code], env=env, capture_output=True, text=True
    )


@LEAN
@pytest.mark.parametrize(
    ("exercise", "field", "values"),
    [("10-slope", "slope", [0.375]), ("10-channels", "slopes", [0.5, 0.25])],
)
def test_reference_plugins_survive_on_tensorrt_11(exercise, field, values):
    source = lessons.read("10_tensorrt_plugins").written[exercise].solution
    done = on_tensorrt_11(f"""{source}
from memclinic.cuda.engines import as_loaded
registry = trt.get_plugin_registry()
assert registry.register_creator(creator, "")
found, values = registry.get_creator(creator.name, "1", ""), np.array({values}, np.float32)
plugin = found.create_plugin("node", float_fields({field}=values), trt.TensorRTPhase.BUILD)
print(np.ravel(as_loaded(plugin, found).{field}).tolist())
""")
    assert done.stdout.splitlines()[-1:] == [str(values)], done.stderr


@LEAN
@pytest.mark.needs("gpu")
def test_the_reference_enqueue_on_tensorrt_11():
    source = lessons.read("11_plugin_kernels").written["11-enqueue"].solution
    done = on_tensorrt_11(f"""{source}
import torch
from memclinic.cuda.engines import as_loaded, descriptor
from memclinic.cuda.plugins import LeakyReluCreator
x, y = torch.randn(2, 3, 5, 7, device="cuda", dtype=torch.float16)
desc = [descriptor(x.shape, "float16")]
as_loaded(MyLeakyRelu(0.25), LeakyReluCreator(MyLeakyRelu)).enqueue(desc, desc, [x.data_ptr()], [y.data_ptr()], 0, 0)
print(torch.equal(y, torch.nn.functional.leaky_relu(x, 0.25)))
""")
    assert done.stdout.splitlines()[-1:] == ["True"], done.stderr


def engine_calls():
    """The class and method of each call in the cells that run an engine, and in the code behind them."""
    cells = [cell.source for name in lessons.source_names() for cell in lessons.read(name).cells]
    starts = ("%%isolated python --needs engine", "%%answer 13-")
    texts = [cell for cell in cells if cell.startswith(starts)]
    files = [
        *(lessons.SOURCES / "13_running_an_engine").glob("attempts/*/*.py"),
        *PACKAGE.glob("checks/canaries/engine/*.py"),
        *map(PACKAGE.joinpath, ("memory/ports.py", "memory/bindings.py", "cuda/engine_trials.py")),
    ]
    text = "\n".join([*texts, *(file.read_text() for file in files)])
    classes = {"runtime": "Runtime", "engine": "ICudaEngine", "context": "IExecutionContext"}
    found = re.findall(r"\b(runtime|engine|context)\.([a-z]\w+)", text)
    return sorted({(classes[name], method) for name, method in found})


MISSING = "import json\nprint(json.dumps([c for c in {} if not hasattr(getattr(trt, c[0]), c[1])]))"


@LEAN
def test_engines_are_run_only_with_calls_that_tensorrt_11_has():
    calls = engine_calls()
    assert {("IExecutionContext", "execute_async_v3"), ("ICudaEngine", "num_io_tensors")} < {*calls}
    assert json.loads(on_tensorrt_11(MISSING.format(calls)).stdout) == []


@pytest.mark.skipif(not find_spec("tensorrt_rtx"), reason="TensorRT-RTX is not installed")
def test_engines_are_run_only_with_calls_that_tensorrt_rtx_has(run):
    done = run("python", "import tensorrt_rtx as trt\n" + MISSING.format(engine_calls()))
    assert json.loads(done.printed) == []
