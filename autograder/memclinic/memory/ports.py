"""What a TensorRT engine assumes about an address, and the ways in which a tensor can differ from that."""

import ctypes
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from memclinic.memory.buffers import Buffer
from memclinic.memory.loans import Loan

ALIGNMENT = 256
# By TensorRT's name. Packed types, such as INT4, have no dtype in PyTorch that they must match.
DTYPES = {
    "FLOAT": ("float32", 4),
    "HALF": ("float16", 2),
    "BF16": ("bfloat16", 2),
    "INT64": ("int64", 8),
    "INT32": ("int32", 4),
    "INT8": ("int8", 1),
    "UINT8": ("uint8", 1),
    "BOOL": ("bool", 1),
}
BYTES = ("uint8", "int8", "bool")
MEMORY_TYPE, INVALID_VALUE = 2, 1  # CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUDA_ERROR_INVALID_VALUE


@dataclass(frozen=True)
class Port:
    """One input or output of an engine."""

    name: str
    is_input: bool
    shape: tuple[int, ...]  # -1 for a dynamic size
    dtype: str = ""  # empty if it is not known
    itemsize: int = 0
    on_device: bool = True  # a tensor that holds a shape is read on the host
    linear: bool = True  # else the builder was asked for a special layout


@dataclass(frozen=True)
class Misfit:
    kind: str  # a stable word, such as wrong-dtype
    problem: str
    fix: str


def ports_of(engine: Any) -> dict[str, Port]:
    names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
    return {
        name: Port(
            name,
            engine.get_tensor_mode(name).name == "INPUT",
            tuple(engine.get_tensor_shape(name)),
            *DTYPES.get(engine.get_tensor_dtype(name).name, ("", 0)),
            on_device=engine.get_tensor_location(name).name == "DEVICE",
            linear=engine.get_tensor_format(name).name == "LINEAR",
        )
        for name in names
    }


def shape_in(context: Any, port: Port) -> tuple[int, ...]:
    """The port's shape in the context's next run, with -1 for what is not known."""
    try:
        return tuple(context.get_tensor_shape(port.name))
    except (ValueError, OverflowError):  # the inputs' shapes do not agree, and the run will say so
        return (-1,)


def when_bound(port: Port, address: int, buffer: Buffer | None) -> Misfit | None:
    """`buffer` is the tensor that the address came from, if that is known."""
    if not address:  # this clears a binding, and is also the address of an empty tensor
        return None
    misfit = _device(port, address, buffer)
    if buffer:
        misfit = misfit or _dtype(port, buffer) or layout(port, buffer)
    return misfit or (alignment(port, address) if port.on_device else None)


def lifetime(port: Port, loan: Loan) -> Misfit | None:
    if not loan.is_gone:
        return None
    verb = "read" if port.is_input else "write"
    return Misfit(
        "device-use-after-free",
        f"The tensor that was bound to `{port.name}` has been freed. The engine would {verb} "
        "memory that another tensor may now have.",
        "Keep the tensor itself, and not only its address, until the engine has finished.",
    )


def size(port: Port, loan: Loan, shape: tuple[int, ...]) -> Misfit | None:
    """`shape` is the port's in this run."""
    needed, room = math.prod(shape) * port.itemsize, loan.room
    if room is None or not port.linear or min(shape, default=0) < 0 or needed <= room:
        return None
    return Misfit(
        "too-small",
        f"In this run `{port.name}` has shape {shape}, which takes {needed:,} bytes. "
        f"The tensor that was bound to it has shape {loan.buffer.shape}, and room for {room:,}.",
        "Set each input's shape and check the result. Then ask the context for each output's shape.",
    )


def _device(port: Port, address: int, buffer: Buffer | None) -> Misfit | None:
    on_gpu = buffer is not None and buffer.device.startswith("cuda")
    if on_gpu and not port.on_device:
        return Misfit(
            "wrong-device",
            f"`{port.name}` was given a tensor on the GPU, but TensorRT uses it on the host.",
            "Bind a tensor that is on the CPU.",
        )
    if port.on_device and not on_gpu and _is_unknown_to_cuda(address):
        what = (
            "a tensor in ordinary host memory" if buffer else "an address that CUDA does not know"
        )
        return Misfit(
            "wrong-device",
            f"`{port.name}` was given {what}, but the engine uses it on the GPU.",
            "Move the data to the GPU, keep the result, and bind that.",
        )
    return None


def _dtype(port: Port, buffer: Buffer) -> Misfit | None:
    # A flat block of bytes may hold anything, and one kind of byte may stand for another.
    is_raw = buffer.dtype in BYTES and (len(buffer.shape) == 1 or port.dtype in BYTES)
    if is_raw or port.dtype in ("", buffer.dtype):
        return None
    return Misfit(
        "wrong-dtype",
        f"`{port.name}` was given a tensor of {buffer.dtype}, but the engine takes those bytes "
        f"for {port.dtype}.",
        f"Bind a tensor of {port.dtype}.",
    )


def layout(port: Port, buffer: Buffer) -> Misfit | None:
    axes = list(zip(buffer.shape, buffer.strides, strict=True))
    if not port.linear or not buffer.count or _is_packed(axes, buffer.itemsize):
        return None
    # A channels-last tensor is right for an engine that declares its channels last.
    in_memory = sorted(axes, key=lambda axis: axis[::-1], reverse=True)
    declared_so = _fits([n for n, _ in in_memory], port) and not _fits(list(buffer.shape), port)
    if declared_so and _is_packed(in_memory, buffer.itemsize):
        return None
    strides = tuple(stride // buffer.itemsize for stride in buffer.strides)
    packed = tuple(math.prod(buffer.shape[axis + 1 :]) for axis in range(len(axes)))
    return Misfit(
        "not-contiguous",
        f"`{port.name}` was given a tensor of shape {buffer.shape} with strides {strides}, but "
        f"the engine assumes strides {packed}.",
        "Bind a contiguous tensor, and keep it.",
    )


def alignment(port: Port, address: int) -> Misfit | None:
    if not address % ALIGNMENT:
        return None
    return Misfit(
        "misaligned",
        f"`{port.name}` was given an address that is {address % ALIGNMENT} bytes past a multiple "
        f"of {ALIGNMENT}. TensorRT requires a multiple.",
        "Bind a tensor of its own, or a slice that begins at such an address.",
    )


def _is_packed(axes: list[tuple[int, int]], itemsize: int) -> bool:
    step = itemsize
    for count, stride in reversed(axes):
        if count > 1 and stride != step:
            return False
        step *= count
    return True


def _fits(shape: list[int], port: Port) -> bool:
    """A batch of one is often bound without its first dimension."""
    while len(shape) < len(port.shape):
        shape = [1, *shape]
    pairs = zip(shape, port.shape, strict=False)
    return len(shape) == len(port.shape) and all(wanted in (-1, n) for n, wanted in pairs)


@cache
def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def _is_unknown_to_cuda(address: int) -> bool:
    """CUDA knows device, managed and pinned memory, whichever library allocated it."""
    if (driver := _driver()) is None:
        return True
    kind = ctypes.byref(ctypes.c_uint())
    status = driver.cuPointerGetAttribute(kind, MEMORY_TYPE, ctypes.c_uint64(address))
    return bool(status == INVALID_VALUE)
