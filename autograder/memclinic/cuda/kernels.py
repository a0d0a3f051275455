"""CUDA C++ compiled with NVRTC, which needs no GPU, and launched through the driver."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc

from memclinic.memory.buffers import is_tensor
from memclinic.running import toolchain

Dimensions = int | tuple[int, ...]
# Called with each launch's kernel, arguments and stream, for checks that count or inspect them.
observers: list[Callable[["Kernel", list[Any], int], None]] = []


@dataclass(frozen=True)
class Compiled:
    cubin: bytes
    ptx: str


class CompileError(Exception):
    """NVRTC's log."""


class CudaError(RuntimeError):
    pass


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the CUDA driver, raise if it failed, and return its result."""
    status, *results = function(*arguments)
    if status:
        name, text = driver.cuGetErrorName(status)[1], driver.cuGetErrorString(status)[1]
        raise CudaError(f"CUDA error: {text.decode()} ({name.decode()})")
    return results[0] if len(results) == 1 else results


@cache
def _architecture() -> str:
    try:
        call(driver.cuInit, 0)
        kind = driver.CUdevice_attribute
        parts = (
            kind.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            kind.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        )
        return "".join(str(call(driver.cuDeviceGetAttribute, part, 0)) for part in parts)
    except RuntimeError:
        return "80"  # no GPU: compile for a common one, for the sake of the errors


@cache
def compiled(source: str, filename: str = "kernel.cu") -> Compiled:
    """NVRTC itself and not cuda.core, which will not give PTX on a machine with no driver."""
    includes = [
        f"-I{root / 'include'}"
        for root in toolchain.cuda_roots()
        if (root / "include/cuda_fp16.h").exists()
    ]
    options = [f"-arch=sm_{_architecture()}", "-std=c++17", "-lineinfo", *includes[:1]]
    program = nvrtc.nvrtcCreateProgram(source.encode(), filename.encode(), 0, [], [])[1]

    def fetch(part: str) -> bytes:
        content = b" " * getattr(nvrtc, f"nvrtcGet{part}Size")(program)[1]
        getattr(nvrtc, f"nvrtcGet{part}")(program, content)
        return content

    try:
        if nvrtc.nvrtcCompileProgram(
            program, len(options), [option.encode() for option in options]
        )[0]:
            raise CompileError(fetch("ProgramLog").decode(errors="replace").rstrip("\0"))
        return Compiled(fetch("CUBIN"), fetch("PTX").decode().rstrip("\0"))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def use_gpu() -> None:
    """Make sure that this thread has a context: the same one that PyTorch uses."""
    call(driver.cuInit, 0)
    if not int(call(driver.cuCtxGetCurrent)):
        call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, 0))


class Kernel:
    """One `extern "C" __global__` function. Making it compiles; only launching needs a GPU."""

    def __init__(self, source: str, name: str, filename: str = "kernel.cu") -> None:
        self.source, self.name, self.filename = source, name, filename
        self._cubin = compiled(source, filename).cubin
        self._function: Any = None
        self._sizes: list[int] = []

    def load(self) -> None:
        use_gpu()
        status, function = driver.cuModuleGetFunction(
            call(driver.cuModuleLoadData, self._cubin), self.name.encode()
        )
        if status:
            raise LookupError(f'there is no `extern "C" __global__` function called {self.name}')
        while not (found := driver.cuFuncGetParamInfo(function, len(self._sizes)))[0]:
            self._sizes.append(found[2])
        self._function = function

    def launch(self, grid: Dimensions, block: Dimensions, *arguments: Any, stream: Any = 0) -> None:
        """What `kernel<<<grid, block, 0, stream>>>(arguments...)` does.

        A tensor is passed as its bare address, and a number by value. `stream` is a PyTorch stream
        or a handle; as in CUDA C++, it is the default stream unless you say otherwise.
        """
        if self._function is None:
            self.load()
        if len(arguments) != len(self._sizes):
            raise TypeError(
                f"{self.name} takes {len(self._sizes)} arguments, and was given {len(arguments)}"
            )
        values = list(map(_as_c, arguments, self._sizes))
        handle = int(getattr(stream, "cuda_stream", stream))
        for observer in observers:
            observer(self, values, handle)
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (*_three(grid), *_three(block))
        call(
            driver.cuLaunchKernel, self._function, *shape, 0, handle, ctypes.addressof(pointers), 0
        )


def _three(size: Dimensions) -> tuple[int, ...]:
    return (*size, 1, 1)[:3] if isinstance(size, tuple | list) else (int(size), 1, 1)


def _as_c(value: Any, size: int) -> Any:
    if is_tensor(value):
        value = value.data_ptr()
    if size in (4, 8) and isinstance(value, int | np.integer):
        if size == 4 and not -(2**31) <= value < 2**32:
            raise OverflowError(f"{value:#x} does not fit a 4-byte kernel parameter")
        return ctypes.c_int32(int(value)) if size == 4 else ctypes.c_int64(int(value))
    if size in (4, 8) and isinstance(value, float | np.floating):
        return ctypes.c_float(float(value)) if size == 4 else ctypes.c_double(float(value))
    raise TypeError(
        f"cannot pass {type(value).__name__} as a {size}-byte kernel parameter: pass a tensor or a number"
    )
