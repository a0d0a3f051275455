"""Exact answers about shared bytes, from addresses and strides alone."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from memclinic.memory.buffers import Buffer, describe


def overlap(a: Any, b: Any) -> bool:
    """Whether any byte belongs to both. Each is a CPU or CUDA tensor, or a NumPy array.

    The answer is exact for any strides and dtypes, whichever storage each belongs to: the even and
    the odd columns of an image do not overlap. No element is read.
    """
    return share_bytes(describe(a), describe(b))


def address_space(device: str) -> str:
    """CUDA gives the host and all GPUs one range of addresses, so theirs can be compared."""
    return "cpu" if device.startswith("cuda") else device


def share_bytes(a: Buffer, b: Buffer, work: int = -1) -> bool:
    """Some strides make the search exponential. Past `work` steps, it raises TooHardError."""
    (a_low, a_high), (b_low, b_high) = a.extent, b.extent
    if address_space(a.device) != address_space(b.device) or min(a_high, b_high) <= max(
        a_low, b_low
    ):
        return False
    return bool(np.shares_memory(_outline(a), _outline(b), max_work=work))


def _outline(buffer: Buffer) -> np.ndarray:
    """An array at the same addresses, for NumPy's solver. It must never be read or printed."""
    interface = {
        "version": 3,
        "data": (buffer.address, True),
        "shape": buffer.shape,
        "strides": buffer.strides,
        "typestr": f"|V{buffer.itemsize}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def narrow(buffer: Buffer, axis: int, start: int, length: int) -> Buffer:
    shape = (*buffer.shape[:axis], length, *buffer.shape[axis + 1 :])
    return replace(buffer, address=buffer.address + start * buffer.strides[axis], shape=shape)


def overlaps_itself(buffer: Buffer, work: int = -1) -> bool:
    """Whether two different indices reach the same byte."""
    if buffer.count == 0 or _is_nested(buffer):
        return False
    # Two indices first differ on some axis. The axes before it add the same to both addresses.
    for axis in sorted(range(len(buffer.shape)), key=lambda axis: -abs(buffer.strides[axis])):
        first = narrow(buffer, axis, 0, 1)
        if share_bytes(first, narrow(buffer, axis, 1, buffer.shape[axis] - 1), work):
            return True
        buffer = first
    return False


def _is_nested(buffer: Buffer) -> bool:
    """Whether each stride steps over all that the smaller ones reach, as in any ordinary tensor."""
    reach = buffer.itemsize
    for stride, size in sorted(zip(map(abs, buffer.strides), buffer.shape, strict=True)):
        if size > 1 and stride < reach:
            return False
        reach += stride * (size - 1)
    return True


def first_shared(a: Buffer, b: Buffer, work: int = -1) -> int | None:
    """The address of an early element of `a` that overlaps `b`, found by halving."""
    if not share_bytes(a, b, work):
        return None
    for axis in sorted(range(len(a.shape)), key=lambda axis: -abs(a.strides[axis])):
        while (size := a.shape[axis]) > 1:
            halves = narrow(a, axis, 0, size // 2), narrow(a, axis, size // 2, size - size // 2)
            a = next(
                half
                for half in sorted(halves, key=lambda h: h.extent)
                if share_bytes(half, b, work)
            )
    return a.address


def addresses(buffer: Buffer) -> np.ndarray:
    """Each element's address, in the buffer's shape."""
    result = np.array(buffer.address, dtype=np.int64)
    for size, stride in zip(buffer.shape, buffer.strides, strict=True):
        result = result[..., None] + np.arange(size) * stride
    return result
