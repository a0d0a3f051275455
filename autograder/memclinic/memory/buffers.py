"""Where a tensor's or an array's bytes are, and who owns them. No element is ever read."""

import ctypes
import math
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

ROLES = {
    "owner": "owns the block",
    "view": "view: keeps it alive",
    "holder": "borrows, holds the owner",
    "borrower": "borrows, holds nothing",
}


@dataclass(frozen=True)
class Block:
    """One allocation."""

    address: int
    size: int
    freed: bool = False
    story: str = ""


@dataclass(frozen=True)
class Buffer:
    """A strided window on memory. Strides are in bytes, and `role` is a key of ROLES."""

    kind: str
    role: str
    device: str
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    itemsize: int
    block: Block | None = None

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def extent(self) -> tuple[int, int]:
        """The lowest address used, and one past the highest."""
        if self.count == 0:
            return self.address, self.address
        reach = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low = self.address + sum(step for step in reach if step < 0)
        return low, self.address + sum(step for step in reach if step > 0) + self.itemsize

    @property
    def summary(self) -> str:
        if not self.dtype:  # all that is known is an extent
            return f"claims {self.count:,} bytes"
        return f"{self.kind} {'×'.join(map(str, self.shape)) or 'scalar'} {self.dtype}"


@dataclass(frozen=True)
class Mark:
    """An address worth pointing at, such as the one that faulted, in or beside a block."""

    address: int
    label: str
    block: Block
    device: str = "cpu"


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")  # whoever holds a tensor has imported it
    return torch is not None and isinstance(value, torch.Tensor)


def describe(value: Any) -> Buffer:
    """Describe a CPU or CUDA tensor, or a NumPy array."""
    if isinstance(value, np.ndarray):
        return _describe_array(value)
    if is_tensor(value):
        return _describe_tensor(value)
    raise TypeError(f"expected a torch.Tensor or a numpy.ndarray, not {type(value).__name__}")


def _describe_array(array: np.ndarray) -> Buffer:
    base: Any = array
    while getattr(base, "base", None) is not None:
        base = base.base
    role, block = "holder", None
    if isinstance(base, np.ndarray):
        role = "borrower"
        if base.flags.owndata:
            role, block = "owner" if base is array else "view", Block(base.ctypes.data, base.nbytes)
    elif is_tensor(base):
        block = _describe_tensor(base).block
    elif _is_bare_address(base):
        role = "borrower"
    layout = (array.shape, array.strides, array.dtype.name, array.itemsize)
    return Buffer("ndarray", role, "cpu", array.ctypes.data, *layout, block)


def _is_bare_address(base: object) -> bool:
    exporter = base.obj if isinstance(base, memoryview) else base
    return isinstance(exporter, ctypes.Array) and not exporter._b_needsfree_


def tensor_layout(tensor: Any) -> Buffer | None:
    """Where a tensor's elements lie, leaving out who owns them. None if that has no answer."""
    if str(tensor.layout) != "torch.strided" or tensor.is_nested or tensor.is_meta:
        return None
    try:
        address, itemsize = tensor.data_ptr(), tensor.element_size()
    except RuntimeError:  # a wrapper with no memory of its own
        return None
    if not address and tensor.numel():
        return None
    strides = tuple(stride * itemsize for stride in tensor.stride())
    layout = (tuple(tensor.shape), strides, str(tensor.dtype).removeprefix("torch."), itemsize)
    return Buffer("Tensor", "holder", str(tensor.device), address, *layout)


def _describe_tensor(tensor: Any) -> Buffer:
    if not (buffer := tensor_layout(tensor)):
        raise TypeError("expected an ordinary strided tensor, not a sparse, nested or meta one")
    if not _allocated_by_torch(storage := tensor.untyped_storage()):
        return buffer
    block = Block(storage.data_ptr(), storage.nbytes())
    return replace(buffer, role="view" if tensor._is_view() else "owner", block=block)


def _allocated_by_torch(storage: Any) -> bool:
    """Borrowed storage is never resizable, but `.numpy()` also freezes PyTorch's own.

    Python has no way to ask which it was. A StorageImpl begins with two words of bookkeeping, the
    data pointer, and the deleter with its argument; in PyTorch's own, that is the data pointer.
    """
    if storage.resizable():
        return True
    data, *deleter = (ctypes.c_size_t * 3).from_address(storage._cdata + 16)
    return data == storage.data_ptr() and data in deleter
