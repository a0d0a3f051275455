"""The installations of TensorRT and PyTorch that a program could use. checks/canaries/ picks one that works."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from memclinic.running import installations, toolchain

CPP = "tensorrt-cpp"  # the need of a C++ or CUDA program that includes NvInfer.h
ENGINE_PYTHON = "MEMCLINIC_ENGINE_PYTHON"
DESCRIBE_PYTHON = """
import importlib.util, json, os, sys
found = {name: importlib.util.find_spec(name) for name in ("tensorrt", "tensorrt_rtx")}
libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
print(json.dumps({
    "modules": {name: spec.origin for name, spec in found.items() if spec and spec.origin},
    "folders": [sys.prefix, sys.base_prefix, *filter(None, sys.path[1:] + libraries)],
}))
"""


@dataclass(frozen=True)
class Edition:
    name: str  # as a learner would say it
    file: str  # one that changes when the edition is upgraded
    module: str = ""  # what `from memclinic import trt` imports
    python: str = ""  # the interpreter that has the module, if this one does not
    folders: tuple[str, ...] = ()  # what a sandbox must show for it to work
    headers: str = ""  # for C++, the folder of NvInfer.h; `file` is then the library


def in_this_python() -> list[Edition]:
    specs = filter(None, map(find_spec, toolchain.tensorrt_modules()))
    return [Edition(spec.name, spec.origin or "", spec.name) for spec in specs]


def another_python() -> str:
    """Its whole path, which also holds in another folder. A virtual environment's link is kept."""
    found = shutil.which(os.path.expanduser(os.environ.get(ENGINE_PYTHON, "")))
    return os.path.abspath(found) if found else ""


def pytorch() -> list[Edition]:
    name = f"PyTorch for CUDA {toolchain.torch_setting('cuda')}"
    return [Edition(name, spec.origin or "") for spec in [find_spec("torch")] if spec]


@cache
def in_another_python() -> list[Edition]:
    """Old bindings exist only for old Pythons, so answers that run an engine may use another one."""
    if not (python := another_python()):
        return []
    try:
        # Not in the working folder, which an empty entry in its PYTHONPATH would show to a sandbox.
        said = subprocess.check_output(
            [python, "-c", DESCRIBE_PYTHON],
            env=environment_for_another_python(), cwd="/", stdin=subprocess.DEVNULL, timeout=60,
        )  # fmt: skip
        found = json.loads(said.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return []
    folders = (python, *found["folders"])
    return [
        Edition(f"{module} in {python}", file, module, python, folders)
        for module, file in found["modules"].items()
    ]


def environment_for_another_python() -> dict[str, str]:
    """Packages on this Python's path are built for this Python."""
    ours = ("PYTHONPATH", "PYTHONHOME")
    return {name: value for name, value in os.environ.items() if name not in ours}


def for_cpp() -> list[Edition]:
    return [
        Edition(
            found.name,
            str(library),
            folders=tuple(map(str, (found.headers, library.parent, library.resolve().parent))),
            headers=str(found.headers),
        )
        for found in installations.find()
        if (library := found.library)
    ]


# By need, in order of preference. A program with several of these needs is served by the first.
CANDIDATES: dict[str, Callable[[], list[Edition]]] = {
    "engine": lambda: in_this_python() + in_another_python(),
    "tensorrt": in_this_python,
    CPP: for_cpp,
    "gpu": pytorch,
}
