"""CUDA C++ compiled with NVRTC, which needs no GPU, and launched through the driver."""

import ctypes
import re
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc

from memclinic.running import toolchain

Dimensions = int | tuple[int, ...]
# Called with each launch's kernel and arguments (None for those too narrow to be pointers).
observers: list[Callable[["Kernel", list[Any]], None]] = []


@dataclass(frozen=True)
class Compiled:
    cubin: bytes
    ptx: str

    def parameter_sizes(self, name: str) -> list[int]:
        """In bytes. They are read from the PTX, because drivers before CUDA 12.4 cannot be asked."""
        entry = re.search(rf"\.entry {re.escape(name)}\(([^)]*)\)", self.ptx)
        declared = re.findall(r"\.[busf](\d+)\b[^,\[]*(?:\[(\d+)\])?", entry[1] if entry else "")
        return [int(bits) // 8 * int(count or 1) for bits, count in declared]


class CompileError(Exception):
    """NVRTC's log. `kernel_line` is the text of the first line at fault."""

    def __init__(self, log: str, source: str = "", filename: str = "") -> None:
        super().__init__(log)
        found = re.search(rf"(?m)^{re.escape(filename)}\((\d+)\): (?:catastrophic )?error", log)
        lines = dict(enumerate(source.split("\n"), 1))
        self.kernel_line = lines.get(int(found[1]), "").strip() if found else ""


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
def compiled(source: str, filename: str = "kernel.cu", debug: bool = False) -> Compiled:
    """NVRTC itself and not cuda.core, which will not give PTX on a machine with no driver."""
    includes = [
        f"-I{root / 'include'}"
        for root in toolchain.cuda_roots()
        if (root / "include/cuda_fp16.h").exists()
    ]
    lines = "-G" if debug else "-lineinfo"
    options = [f"-arch=sm_{_architecture()}", "-std=c++17", lines, *includes[:1]]
    program = nvrtc.nvrtcCreateProgram(source.encode(), filename.encode(), 0, [], [])[1]

    def fetch(part: str) -> bytes:
        content = b" " * getattr(nvrtc, f"nvrtcGet{part}Size")(program)[1]
        getattr(nvrtc, f"nvrtcGet{part}")(program, content)
        return content

    try:
        if nvrtc.nvrtcCompileProgram(
            program, len(options), [option.encode() for option in options]
        )[0]:
            raise CompileError(
                fetch("ProgramLog").decode(errors="replace").rstrip("\0"), source, filename
            )
        return Compiled(fetch("CUBIN"), fetch("PTX").decode().rstrip("\0"))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def use_gpu() -> None:
    """Make sure that this thread has a context: the same one that PyTorch uses."""
    call(driver.cuInit, 0)
    if not int(call(driver.cuCtxGetCurrent)):
        call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, 0))


class Kernel:
    """One `extern "C" __global__` function. Making it compiles; only launching needs a GPU.

    With `debug` it is not optimised, so it makes every access that its source does.
    """

    def __init__(
        self, source: str, name: str, filename: str = "kernel.cu", debug: bool = False
    ) -> None:
        self.source, self.name, self.filename = source, name, filename
        built = compiled(source, filename, debug)
        self._cubin, self._sizes = built.cubin, built.parameter_sizes(name)
        self._function: Any = None
        # A launch of a small kernel costs less than building its arguments afresh would.
        self._packers: dict[tuple[type, ...], struct.Struct] = {}
        self._lock = threading.Lock()

    def load(self) -> None:
        use_gpu()
        status, function = driver.cuModuleGetFunction(
            call(driver.cuModuleLoadData, self._cubin), self.name.encode()
        )
        if status:
            raise LookupError(f'there is no `extern "C" __global__` function called {self.name}')
        self._slots = (ctypes.c_int64 * len(self._sizes))()
        first = ctypes.addressof(self._slots)
        self._pointers = (ctypes.c_void_p * len(self._sizes))(
            *range(first, first + ctypes.sizeof(self._slots), 8)
        )
        self._function = function

    def launch(self, grid: Dimensions, block: Dimensions, *arguments: Any, stream: Any = 0) -> None:
        """What `kernel<<<grid, block, 0, stream>>>(arguments...)` does.

        A tensor is passed as its bare address, and a number by value. `stream` is a PyTorch stream
        or a handle; as in CUDA C++, it is the default stream unless you say otherwise.
        """
        if self._function is None:
            self.load()
        values = [value.data_ptr() if hasattr(value, "data_ptr") else value for value in arguments]
        packer = self._packers.get(types := tuple(map(type, values))) or self._packer(types)
        handle = getattr(stream, "cuda_stream", stream)
        for observer in observers:
            observer(
                self,
                [
                    value if size == 8 else None
                    for value, size in zip(values, self._sizes, strict=True)
                ],
            )
        with self._lock:
            try:
                packer.pack_into(self._slots, 0, *values)
            except struct.error:
                raise OverflowError(
                    f"an argument of {self.name} does not fit its parameter: an address for an int?"
                ) from None
            call(
                driver.cuLaunchKernel,
                self._function,
                *_three(grid),
                *_three(block),
                0,
                handle,
                ctypes.addressof(self._pointers),
                0,
            )

    def _packer(self, types: tuple[type, ...]) -> struct.Struct:
        """Lays the arguments out in slots of eight bytes."""
        if len(types) != len(self._sizes):
            raise TypeError(
                f"{self.name} takes {len(self._sizes)} arguments, and was given {len(types)}"
            )
        self._packers[types] = struct.Struct("<" + "".join(map(_format, types, self._sizes)))
        return self._packers[types]


def _three(size: Dimensions) -> tuple[int, ...]:
    return (*size, 1, 1)[:3] if isinstance(size, (tuple, list)) else (size, 1, 1)


def _format(kind: type, size: int) -> str:
    if size in (4, 8) and issubclass(kind, int | np.integer):
        return "i4x" if size == 4 else "q"
    if size in (4, 8) and issubclass(kind, float | np.floating):
        return "f4x" if size == 4 else "d"
    raise TypeError(
        f"cannot pass {kind.__name__} as a {size}-byte kernel parameter: pass a tensor or a number"
    )
