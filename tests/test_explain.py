import json
import subprocess
import sys

import nbformat
import pytest
from memclinic import explain
from memclinic.authoring import build, lessons, verify
from memclinic.resources import SOLUTIONS, lesson_names
from memclinic.running import toolchain

LIBC = """
import ctypes
libc = ctypes.CDLL(None)
malloc, free = libc.malloc, libc.free
malloc.restype, free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
"""
# Errors that no lesson shows, each with Python that really causes it.
PROGRAMS = {
    "aborted": "import faulthandler, os; faulthandler.enable(); os.abort()",
    "double-free": LIBC + "p = malloc(4000); malloc(4000); free(p); free(p)",
    "invalid-free": LIBC + "free(malloc(4000) + 8)",
    "damaged-heap": LIBC
    + "p = malloc(100000); malloc(100000); ctypes.memset(p, 65, 100100); free(p)",
    "output-layout": "import cv2, numpy; cv2.line(numpy.zeros((3, 8, 8), 'u1').T, (0, 0), (1, 1), 1)",
    "not-a-mat": "import cv2; cv2.line([[0]], (0, 0), (1, 1), 1)",
    "not-writable": "import numpy, torch; torch.from_numpy(numpy.frombuffer(bytes(8)))",
    "out-of-memory": "import torch; torch.empty(2**58)",
    "killed": "import subprocess; subprocess.run(['bash', '-c', '(kill -9 $BASHPID); true'])",
    "exported-pointers": "import mmap; pages = mmap.mmap(-1, 8); view = memoryview(pages); pages.close()",
    "engine-version": "from memclinic import trt; trt.Runtime(trt.Logger()).deserialize_cuda_engine(bytes(300))",
}
OWN_TESTS = {"crash-in-copy", "no-headers"}


def names_in(text):
    return [error.name for error in explain.recognise(text)]


@pytest.mark.parametrize("error", explain.known_errors().values(), ids=lambda error: error.name)
def test_each_message_comes_from_a_lesson_cell_or_a_test_or_says_why_not(error):
    """`memclinic verify` runs the cell; this holds the table to the output that was recorded."""
    assert error.lesson in lesson_names()
    cells = lessons.read(error.lesson).cells
    ids = [
        lessons.cell_id(n)
        for n, cell in enumerate(cells)
        if error.name in cell.metadata.get("error", "").split()
    ]
    tested = error.name in {*PROGRAMS, *OWN_TESTS}
    assert bool(ids or tested) != bool(error.older or error.source)
    assert set(error.replaces) <= set(explain.known_errors())
    for cell in nbformat.read(SOLUTIONS / f"{error.lesson}.ipynb", 4).cells:
        if cell.id in ids and cell.outputs:
            assert error in explain.recognise(verify.shown_text(cell))
    assert error.older or error in explain.recognise(error.message.replace("Out of bounds (", "("))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.needs("tensorrt")] if "trt" in code else [])
        for name, code in PROGRAMS.items()
    ],
)
def test_messages_that_the_libraries_print_today(name):
    ran = subprocess.run([sys.executable, "-c", PROGRAMS[name]], capture_output=True, text=True)
    assert names_in(ran.stdout + ran.stderr) == [name]


@pytest.mark.needs("compiler")
def test_the_stack_of_a_real_crash_in_a_copy(run):
    result = run(
        "cpp",
        """
        #include <torch/torch.h>
        int main() { auto wide = torch::from_blob((void*)4096, {64}).to(torch::kDouble); }
        """,
    )
    assert names_in(f"Segmentation fault\n{result.fault.log}") == ["crash-in-copy"]


@pytest.mark.parametrize("compiler", ["clang++", "g++"])
def test_each_compilers_words_for_missing_tensorrt_headers(compiler):
    if not (path := toolchain.tool(compiler)):
        pytest.skip(f"Not run. This needs {compiler}.")
    command = [path, "-nostdinc", "-fsyntax-only", "-xc++", "-"]
    ran = subprocess.run(command, input='#include "NvInfer.h"', capture_output=True, text=True)
    assert names_in(ran.stderr) == ["no-headers"]


@pytest.mark.needs("nvrtc")
def test_cuda_numbers_are_those_of_the_installed_runtime():
    from cuda.bindings import runtime

    for error in explain.known_errors().values():
        for code in error.codes:
            status = runtime.cudaError_t(code)
            words = runtime.cudaGetErrorString(status)[1].decode()
            assert names_in(f"CUDA error: {words}") == names_in(status.name) == [error.name]


def test_the_page_matches_the_table():
    assert build.ERRORS_PAGE.read_text() == explain.as_markdown()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "\x1b[31mRuntimeError\x1b[0m: Expected all tensors\r\n   to be on the same device",
            ["two-devices"],
        ),
        (
            "Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor) should be the same",
            ["two-devices"],
        ),
        (
            "Input type (torch.cuda.FloatTensor) and weight type (torch.cuda.HalfTensor) should be the same",
            ["two-dtypes"],
        ),
        ("Input type (unsigned char) and bias type (float) should be the same", ["two-dtypes"]),
        ("AddressSanitizer: heap-use-after-free\nSegmentation fault", ["use-after-free"]),
        (
            "can’t optimize a non-leaf Tensor ... view size is not compatible",
            ["non-leaf", "view-size"],
        ),
        ("IndexError: index 7 is out of bounds for dimension 0", []),
        # The five founding cases.
        (
            "SIGSEGV\n#0 0x7f in ?? () from libcuda.so.1\n#7 0x7f in at::native::copy_(at::Tensor&)",
            ["crash-in-copy"],
        ),
        (
            "  what():  unsupported operation: some elements of the input tensor and the written-to "
            "tensor refer to a single memory location. Please clone() the tensor",
            ["overlap-after-free"],
        ),
        (
            "Input type (CPUFloatType) and weight type (CUDAFloatType) should be the same",
            ["two-devices"],
        ),
        ("SegFault at nvinfer1::builder::buildGraph", ["crash-in-tensorrt"]),
        ("Cuda fails: 4Aborted (core dumped)", ["launch-failure", "shutting-down"]),
        # Public reports.
        ("cudaErrorIllegalAddress", ["illegal-access"]),
        ("(-13:Image step is wrong) The matrix is not continuous, thus its", ["not-continuous"]),
        (
            "ValueError: some of the strides of a given numpy array are negative.",
            ["negative-stride"],
        ),
        ("cuda runtime error (59) : device-side assert triggered", ["device-assert"]),
        (
            "can not find output named yolo-det\nSegmentation fault (core dumped)",
            ["unknown-tensor"],
        ),
        ("Version tag does not match", ["engine-version"]),
        ("Engine deserialization failed.", ["engine-version"]),
        ("Aborted (core dumped)", ["aborted"]),
        ("getPluginCreator could not find plugin CHUNK_TRT version 1.0", ["no-plugin"]),
        ("invalid resource handle", ["invalid-handle"]),
        ("DataLoader worker (pid(s) 41, 42) exited unexpectedly", ["worker-died"]),
        ("DataLoader worker (pid 41) is killed by signal: Killed.", ["killed"]),
        ("DataLoader worker (pid 41) is killed by signal: Bus error.", ["shared-memory-full"]),
        # Numbers, old and new. Words beside a number decide what it means.
        ("Cuda failure: 77", ["illegal-access"]),
        ("engine.cpp (418) - Cuda Error in execute: 74", ["misaligned"]),
        ("CUDA error at kernel.cu:59 code=700", ["illegal-access"]),
        ("cudaDeviceSynchronize() returned error code 719", ["launch-failure"]),
        ("cudaMemcpy failed with error 11", ["invalid-argument"]),
        ("(cudaError 400)", ["invalid-handle"]),
        ("CUresult=710", ["device-assert"]),
        ("Cuda failure: 4 (driver shutting down)", ["shutting-down"]),
        ("cuda runtime error (4) : unspecified launch failure", ["launch-failure"]),
        ("[TRT] [E] Error Code 4: Internal Error", []),
        ("CUDA 11 on cuda:1, CUDA error at kernel.cu:77, CUDA error 7000", []),
        # Stacks.
        ("app(_ZN8nvinfer17builder10buildGraphERKNS_5GraphE+0x4d)", ["crash-in-tensorrt"]),
        ("#0 0x7f in ?? () from /usr/lib/libnvinfer.so.8", ["crash-in-tensorrt"]),
        (
            "SIGSEGV #0 cuMemcpyHtoD_v2 #1 LeakyPlugin::initialize() #2 nvinfer1::builder::buildGraph",
            ["crash-in-plugin"],
        ),
        ("#0 ?? () from libnvinfer.so.8 #1 _ZN8nvinfer111ICudaEngineD2Ev", ["destruction-order"]),
        ("Segmentation fault #0 at::TensorAccessor<float, 1ul>::operator[]", ["device-pointer"]),
        ("what(): sizes differ\nframe #3: at::native::copy_(at::Tensor&)", []),
        ("error: no member named 'destroy' in 'nvinfer1::IBuilder'", []),
    ],
)
def test_messages_as_they_are_pasted(text, names):
    assert names_in(text) == names


def test_the_command(command):
    assert "Lesson: 03_from_blob_ownership" in command("explain", "Segmentation", "fault").stdout
    log = "epoch 1\n" * 50_000 + "the specified pointer resides on host memory"
    assert (
        json.loads(command("explain", "--json", input=log).stdout)[0]["lesson"]
        == "02_host_and_device"
    )
    assert command("explain", "all is well").returncode == 1
    assert command("explain").returncode == 2
