"""Finds the compiler and the headers and libraries of libtorch, OpenCV and CUDA.

Nothing here imports torch, which would take longer than building an answer.
"""

import os
import re
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PREFIX = Path(sys.prefix)


@dataclass(frozen=True)
class Library:
    includes: tuple[Path, ...]
    files: tuple[Path, ...]
    version: str


def tool(name: str) -> str | None:
    """A program of this environment, even if it is not activated; else one on the PATH."""
    return shutil.which(name, path=f"{PREFIX / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}")


@cache
def compiler() -> str | None:
    """clang++ is preferred, as its precompiled headers save far more time than those of g++."""
    chosen = os.environ.get("MEMCLINIC_CXX")
    return tool(chosen) if chosen else tool("clang++") or tool("g++")


def is_clang() -> bool:
    return "clang" in Path(compiler() or "").name


def _package(name: str) -> list[Path]:
    spec = find_spec(name)
    return [Path(place) for place in spec.submodule_search_locations or []] if spec else []


def _from_environment(variable: str) -> list[Path]:
    return [Path(place) for place in os.environ.get(variable, "").split(os.pathsep) if place]


def _holding(name: str, folders: list[Path]) -> Path | None:
    return next((folder for folder in folders if any(folder.glob(name))), None)


def torch_setting(name: str) -> str | None:
    """A string from torch/version.py, such as `__version__` or `cuda`."""
    for folder in _package("torch"):
        if found := re.search(
            rf"^{name}\b.*= ['\"](.+)['\"]", (folder / "version.py").read_text("utf-8"), re.M
        ):
            return found[1]
    return None


@cache
def libtorch() -> Library | None:
    for folder in _package("torch"):
        # pip keeps the headers inside the package; conda keeps them in the environment.
        if base := _holding("ATen/ATen.h", [folder / "include", PREFIX / "include"]):
            includes = dict.fromkeys((base, base / "torch/csrc/api/include", folder / "include"))
            files = tuple(
                (folder / "lib" / f"lib{name}.so").resolve() for name in ("torch_cpu", "c10")
            )
            return Library(tuple(includes), files, torch_setting("__version__") or "?")
    return None


def libtorch_cuda() -> list[Path]:
    files = [
        folder / "lib" / f"lib{name}_cuda.so"
        for folder in _package("torch")
        for name in ("torch", "c10")
    ]
    return [file.resolve() for file in files if file.exists()]


@cache
def opencv() -> Library | None:
    roots = [PREFIX, Path("/usr/local"), Path("/usr")]
    # A conda compiler brings its own C library, and cannot link the system's OpenCV.
    if Path(compiler() or "/").is_relative_to(PREFIX):
        roots = [PREFIX]
    headers = _holding(
        "opencv2/imgproc.hpp",
        _from_environment("CPATH") + [root / "include/opencv4" for root in roots],
    )
    architecture = sysconfig.get_config_var("MULTIARCH") or ""
    folders = [root / name for root in roots for name in ("lib", f"lib/{architecture}", "lib64")]
    libraries = _holding("libopencv_core.so", _from_environment("LIBRARY_PATH") + folders)
    if not headers or not libraries:
        return None
    numbers = re.findall(
        r"#define CV_VERSION_\w+ +(\d+)", (headers / "opencv2/core/version.hpp").read_text()
    )
    files = tuple(file for file in sorted(libraries.glob("libopencv_*.so")) if file.exists())
    return Library((headers,), files, ".".join(numbers))


@cache
def pybind11() -> Library | None:
    """With Python's own headers. Its `files` are the two headers that hold the versions."""
    python = Path(sysconfig.get_path("include"))
    places = [folder / "include" for folder in _package("pybind11")]
    headers = _holding("pybind11/numpy.h", [*places, PREFIX / "include"])
    if not headers or not (python / "Python.h").exists():
        return None
    common = headers / "pybind11/detail/common.h"
    numbers = re.findall(
        r"#define PYBIND11_VERSION_(?:MAJOR|MINOR|PATCH) +(\w+)", common.read_text(encoding="utf-8")
    )
    return Library((headers, python), (common, python / "patchlevel.h"), ".".join(numbers))


def _cuda_wheels() -> list[Path]:
    return [part for folder in _package("nvidia") for part in sorted(folder.iterdir())]


def cuda_roots() -> list[Path]:
    return [
        *_cuda_wheels(),
        *_from_environment("CUDA_HOME"),
        *PREFIX.glob("targets/*"),
        Path("/usr/local/cuda"),
    ]


@cache
def cuda_runtime() -> Library | None:
    """NVIDIA's wheels come first, because PyTorch has loaded its runtime from them."""
    folder = _holding(
        "libcudart.so.*", [root / name for root in cuda_roots() for name in ("lib", "lib64")]
    )
    # Headers of different releases do not mix, so take them all from the wheels or from one toolkit.
    for roots in (_cuda_wheels(), *([root] for root in cuda_roots())):
        includes = [root / "include" for root in roots]
        headers = [_holding(name, includes) for name in ("cuda_runtime.h", "crt/host_config.h")]
        if folder and all(headers):
            runtime = min(folder.glob("libcudart.so.*"))
            headers += [
                _holding(name, includes) for name in ("nv/target", "cublas_v2.h", "cusparse.h")
            ]
            return Library(
                tuple(dict.fromkeys(filter(None, headers))),
                (runtime,),
                runtime.name.removeprefix("libcudart.so."),
            )
    return None


def has_nvrtc() -> bool:
    libraries = _holding(
        "libnvrtc.so.*", [root / name for root in cuda_roots() for name in ("lib", "lib64")]
    )
    return bool(libraries and _holding("bindings", _package("cuda")))


def has_gpu_driver() -> bool:
    return any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg")))  # the second is WSL2's


def tensorrt_modules() -> list[str]:
    """`tensorrt` needs a GPU even to build, so TensorRT-RTX stands in where there is no driver."""
    chosen = os.environ.get("MEMCLINIC_TENSORRT")
    editions = ["tensorrt", "tensorrt_rtx"] if has_gpu_driver() else ["tensorrt_rtx"]
    return list(filter(find_spec, [chosen] if chosen else editions))


def cuda_tool(name: str) -> str | None:
    folder = _holding(name, [root / "bin" for root in cuda_roots()])
    return str(folder / name) if folder else tool(name)
