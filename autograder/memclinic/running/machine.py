"""What this machine can run. Each need has a name, a test, and the way to supply it."""

import ctypes
import os
import platform
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec

from memclinic import platforms
from memclinic.running import editions, installations, toolchain

CONDA = "or install micromamba, delete .venv/ and run `make lab` again"


@dataclass(frozen=True)
class Finding:
    present: bool
    detail: str  # what was found, or what is missing
    remedy: str = ""


def _compiler() -> Finding:
    if not (path := toolchain.compiler()) or not toolchain.tool("addr2line"):
        return Finding(
            False, "a C++ compiler with binutils", f"Run `sudo apt install g++`, {CONDA}."
        )
    if not (torch := toolchain.libtorch()):
        return Finding(False, "libtorch's headers", "Run `pip install --force-reinstall torch`.")
    return Finding(True, f"{path.rpartition('/')[2]} with libtorch {torch.version}")


def _opencv() -> Finding:
    if library := toolchain.opencv():
        return Finding(True, f"OpenCV {library.version} for C++")
    return Finding(False, "OpenCV's C++ headers", f"Run `sudo apt install libopencv-dev`, {CONDA}.")


def _pybind11() -> Finding:
    if library := toolchain.pybind11():
        return Finding(True, f"pybind11 {library.version}, for extension modules")
    return Finding(
        False,
        "pybind11's and Python's C++ headers",
        f"Run `pip install pybind11` and `sudo apt install python3-dev`, {CONDA}.",
    )


def _debian_tool(name: str) -> Finding:
    """conda's valgrind does not start without the C library's symbols, which Debian's brings along."""
    if toolchain.tool(name):
        return Finding(True, name)
    return Finding(False, name, f"Run `sudo apt install {name}`.")


def _asan() -> Finding:
    wanted = "g++ with AddressSanitizer"
    if compiler := toolchain.tool("g++"):
        asked = subprocess.run([compiler, "-print-file-name=libasan.so"], capture_output=True)
        if asked.stdout.startswith(b"/"):  # it repeats the bare name if it has no such file
            return Finding(True, wanted)
    return Finding(False, wanted, f"Run `sudo apt install g++`, {CONDA}.")


@cache
def gpu_name() -> str | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    name = ctypes.create_string_buffer(200)
    failed = driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0)
    return None if failed else name.value.decode()


def driver_version() -> tuple[int, int]:
    """The newest CUDA that the driver supports, or (0, 0) with no GPU."""
    number = ctypes.c_int()
    if gpu_name():
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(number))
    return number.value // 1000, number.value % 1000 // 10


def _gpu() -> Finding:
    if not (name := gpu_name()):
        return Finding(
            False, "an NVIDIA GPU", "Use a machine that has one, with its driver installed."
        )
    rebuild = "Delete .venv/ and run `make lab` again."
    if not (wanted := toolchain.torch_setting("cuda")):
        return Finding(False, f"a CUDA build of PyTorch for the {name}", rebuild)
    if driver_version()[0] < int(wanted.partition(".")[0]):
        return Finding(
            False, f"a PyTorch that suits this driver (it was built for CUDA {wanted})", rebuild
        )
    return Finding(True, f"{name}, CUDA {wanted}")


def _cuda_headers() -> Finding:
    if library := toolchain.cuda_runtime():
        return Finding(True, f"CUDA {library.version} runtime for C++")
    return Finding(False, "CUDA's C++ headers", "`make lab` installs them on a machine with a GPU.")


def _nvcc() -> Finding:
    if toolchain.cuda_tool("nvcc") and toolchain.cuda_runtime():
        return Finding(True, "nvcc, for whole .cu programs")
    return Finding(
        False, "nvcc, for whole .cu programs", "Install the CUDA toolkit, and set CUDA_HOME."
    )


def _compute_sanitizer() -> Finding:
    if toolchain.cuda_tool("compute-sanitizer"):
        return Finding(True, "compute-sanitizer")
    return Finding(False, "compute-sanitizer", "Install the CUDA toolkit, and set CUDA_HOME.")


def _nvrtc() -> Finding:
    remedy = (
        ""
        if toolchain.has_nvrtc()
        else "Run `pip install cuda-bindings nvidia-cuda-nvrtc nvidia-cuda-runtime`."
    )
    return Finding(not remedy, "NVRTC, for CUDA kernels", remedy)


def _tensorrt() -> Finding:
    if (found := editions.CANDIDATES["tensorrt"]()) and find_spec("onnx"):
        return Finding(True, f"{found[0].name}, for building engines")
    return Finding(
        False,
        "TensorRT",
        "Run `pip install tensorrt-rtx onnx`, which builds engines even with no GPU.",
    )


def _engine() -> Finding:
    wanted = "an NVIDIA GPU with TensorRT, for running engines"
    if not find("gpu").present:
        return Finding(False, wanted, find("gpu").remedy)
    if (other := os.environ.get(editions.ENGINE_PYTHON)) and not editions.in_another_python():
        problem = f"{editions.ENGINE_PYTHON} is {other!r}, which is not a Python that has TensorRT."
        return Finding(False, wanted, f"{problem} Correct it, or unset it.")
    if not editions.CANDIDATES["engine"]():
        major = (toolchain.torch_setting("cuda") or "").partition(".")[0]
        return Finding(False, wanted, f"Run `pip install tensorrt-cu{major}`.")
    return Finding(True, wanted)


def _tensorrt_cpp() -> Finding:
    if found := editions.for_cpp():
        return Finding(True, f"{found[0].name} for C++")
    obstacles = [installation.obstacle for installation in installations.find()]
    if not obstacles and installations.chosen_roots():
        obstacles = [f"{installations.ROOT} names a folder with no include/NvInfer.h."]
    remedy = (
        "pip's TensorRT has no headers. Install `libnvinfer-dev` (`libnvinfer-devel` with dnf) from "
        "NVIDIA's repository, use NVIDIA's TensorRT container or JetPack, or unpack NVIDIA's tar file "
        f"and set {installations.ROOT} to the folder that holds include/ and lib/."
    )
    return Finding(False, "TensorRT's C++ headers and library", " ".join([*obstacles[:1], remedy]))


NEEDS: dict[str, Callable[[], Finding]] = {
    "compiler": _compiler,
    "opencv": _opencv,
    "pybind11": _pybind11,
    "gdb": partial(_debian_tool, "gdb"),
    "valgrind": partial(_debian_tool, "valgrind"),
    "asan": _asan,
    "gpu": _gpu,
    "cuda-headers": _cuda_headers,
    "nvcc": _nvcc,
    "compute-sanitizer": _compute_sanitizer,
    "nvrtc": _nvrtc,
    "tensorrt": _tensorrt,
    "engine": _engine,
    editions.CPP: _tensorrt_cpp,
}


def unfit_system() -> Finding | None:
    """Every program needs Linux, so on another system no need is met."""
    if not (found := platforms.obstacle()):
        return None
    system, other = found
    remedy = (
        f"This is {system}. Ask your instructor for a runner, or start `memclinic runner` on a "
        f"Linux machine, and then run `memclinic connect URL` here. Or use {other}."
    )
    return Finding(False, "Linux with glibc, or a runner", remedy)


@cache
def find(need: str) -> Finding:
    return unfit_system() or NEEDS[need]()


def first_unmet(needs: Iterable[str]) -> Finding | None:
    return unfit_system() or next((f for f in map(find, needs) if not f.present), None)


def lacking(needs: Iterable[str]) -> str | None:
    """A sentence on the first thing that this machine lacks to run a program with these needs, or None."""
    finding = first_unmet(needs)
    return f"This needs {finding.detail}. {finding.remedy}" if finding else None


def hardware() -> str:
    gpu = find("gpu").detail if find("gpu").present else "no GPU"
    return f"{gpu}, PyTorch {toolchain.torch_setting('__version__')}, Python {platform.python_version()}"
