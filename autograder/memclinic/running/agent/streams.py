"""Tells the GPU's ledger (native/gpu/ledger.h) which tensors each PyTorch operation reads and writes.

PyTorch's own sanitizer reads operations in the same way, and the tests hold the ledger to its verdicts.
It is not used here: importing it starts a trace of every allocation in Python, and it knows neither
of `Event.query()` nor of views that begin at different addresses.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from memclinic.memory import indexed_writes
from memclinic.memory.modes import DispatchMode

READS, WRITES, WITH_GAPS = 0, 1, 2
# These take only a shape, a dtype or a device from the named argument.
UNREAD = {"to": "other", "type_as": "other", "reshape_as": "other", "resize_as_": "the_template"}


@cache
def ledger() -> Any:
    path = os.environ.get("CLINIC_GPU_LIBRARY")
    if not path or not torch.version.cuda:
        return None
    library, word = ctypes.PyDLL(path), ctypes.c_size_t
    library.gpu_operation_ends.restype = word
    library.gpu_operation_touches.argtypes = (word, word, word, ctypes.c_int)
    library.gpu_forget.argtypes = (word, word)
    return library


def start() -> None:
    if library := ledger():
        library.gpu_start()


def follow_operations() -> AbstractContextManager[Any]:
    return _Operations(ledger()) if ledger() else nullcontext()


@dataclass(frozen=True)
class _Argument:
    position: int
    name: str
    how: int


@cache
def _used_arguments(function: Any) -> tuple[_Argument, ...]:
    name = function._schema.name.partition("::")[2]
    is_factory = name.startswith("new_") or name.endswith("_like")
    unread = "self" if is_factory else UNREAD.get(name)
    return tuple(
        _Argument(position, argument.name, WRITES if _is_written(argument) else READS)
        for position, argument in enumerate(function._schema.arguments)
        if "Tensor" in str(argument.type) and argument.name != unread
    )


def _is_written(argument: Any) -> bool:
    return bool(argument.alias_info and argument.alias_info.is_write)


def _extents(value: Any, device_type: str) -> Iterator[tuple[int, int, int]]:
    """The address of each tensor in `value`, the bytes that it spans, and whether it leaves gaps."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _extents(item, device_type)
    elif isinstance(value, torch.Tensor) and value.device.type == device_type:
        if value.layout != torch.strided or value.is_nested or not value.numel():
            return
        if value.is_contiguous():
            yield value.data_ptr(), value.nbytes, 0
            return
        span, gaps = 1, 0
        for stride, size in sorted(zip(value.stride(), value.shape, strict=True)):
            if size > 1 and stride > span:
                gaps = WITH_GAPS
            span += stride * (size - 1)
        yield value.data_ptr(), span * value.itemsize, gaps


def touches(
    function: Any, args: Any, kwargs: Any, result: Any, device_type: str = "cuda"
) -> list[tuple[int, int, int]]:
    """The address, size and kind of each access by an operation that has done some work."""
    found = []
    for argument in _used_arguments(function):
        by_position = argument.position < len(args)
        value = args[argument.position] if by_position else kwargs.get(argument.name)
        for address, size, gaps in _extents(value, device_type):
            found.append((address, size, argument.how | gaps))
    given = {address for address, _, _ in found}
    for address, size, gaps in _extents(result, device_type):
        if address not in given:
            found.append((address, size, WRITES | gaps))
    return found


class _Operations(DispatchMode):
    supports_higher_order_operators = True

    def __init__(self, ledger: Any) -> None:
        super().__init__()
        self.ledger = ledger

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # else torch.compile would not compile

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if not isinstance(function, torch._ops.OpOverload):
            return function(*args, **kwargs)
        # `watch` fetches indices from the GPU. Counting that as a wait would hide the program's races.
        self.ledger.gpu_operation_begins(sys._getframe(1).f_globals is vars(indexed_writes))
        try:
            result = function(*args, **kwargs)
        finally:
            stream = self.ledger.gpu_operation_ends()
        # A subclass may have no memory of its own, and a collective does not declare what it writes.
        if stream and not types and "c10d" not in function.namespace:
            with torch._C.DisableTorchFunction():
                for address, size, how in touches(function, args, kwargs, result):
                    self.ledger.gpu_operation_touches(stream, address, size, how)
        return result
