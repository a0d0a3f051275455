"""Finds the chain of references by which one of the user's variables keeps a storage alive."""

import gc
import inspect
import sys
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType, FunctionType, ModuleType, TracebackType
from typing import Any

import numpy as np
import torch

from memclinic.memory import callers
from memclinic.memory.buffers import tensor_layout

Parts = Iterator[tuple[str, Any]]  # how each reference is written, and what it refers to
GRAPH = " → its autograd graph"


def storage_of(value: object) -> torch.UntypedStorage | None:
    if issubclass(type(value), torch.Tensor) and tensor_layout(value):
        return value.untyped_storage()  # type: ignore[attr-defined]
    return None


def paths_to(storages: set[int]) -> dict[int, str]:
    """The shortest chain to each storage, by its id. One that no variable leads to is left out."""
    found: dict[int, str] = {}
    seen: dict[int, Any] = {}  # the objects are kept, or a temporary one's id would be used again
    waiting = deque(_variables())
    while waiting and len(found) < len(storages):
        path, value = waiting.popleft()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        storage = storage_of(value)
        if storage is not None and id(storage) in storages:
            is_part = value.nbytes < storage.nbytes() and not path.endswith(GRAPH)
            note = f", a view of {value.nbytes:,} bytes" if is_part else ""
            found.setdefault(id(storage), path + note)
        waiting += (
            (path if path.endswith(GRAPH) else path + step, part) for step, part in _parts(value)
        )
    return found


def _variables() -> Parts:
    """Those of the user's running functions and of their modules."""
    yield "the exception that is being handled", sys.exc_info()[1]
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if callers.is_users(frame.f_code.co_filename):
            names = {**frame.f_globals, **_locals(frame)}
            yield from ((name, value) for name, value in names.items() if name[:2] != "__")


def _locals(frame: FrameType) -> dict[str, Any]:
    snapshot = frame.f_locals
    copied = dict(snapshot)
    if type(snapshot) is dict and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        snapshot.clear()  # before Python 3.13 the frame keeps it, and it would hold every value
    return copied


def _parts(value: Any) -> Parts:
    kind = type(value)  # isinstance would ask a lazy proxy for its class, and so run its code
    if issubclass(kind, torch.Tensor):
        yield from ((".grad", value.grad),) if value.is_leaf else ((GRAPH, value.grad_fn),)
        yield " → the tensor that it views", value._base
    elif hasattr(kind, "next_functions"):
        yield from _of_graph_node(value)
    elif issubclass(kind, np.ndarray):
        yield ".base", value.base
    elif issubclass(kind, dict):
        yield from (("[…]", item) for pair in list(dict.items(value)) for item in pair)
    elif kind in (list, deque, set):
        yield from (("[…]", item) for item in list(value))
    elif kind is tuple:
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif kind is TracebackType:
        for frame, _ in traceback.walk_tb(value):
            for name, local in _locals(frame).items():
                yield f" → its traceback → `{name}` in {frame.f_code.co_name}()", local
    elif kind is FunctionType:
        yield from _of_function(value)
    elif issubclass(kind, ModuleType | type):
        if _is_defined_by_user(value):
            yield from _attributes(value)
    else:
        yield from _of_instance(value)


def _of_graph_node(node: Any) -> Parts:
    for name in dir(node):
        if name.startswith("_saved_") or name == "saved_tensors":
            with suppress(RuntimeError):  # a backward pass has freed it
                yield "", getattr(node, name)
    yield from (("", earlier) for earlier, _ in node.next_functions)


def _of_function(function: FunctionType) -> Parts:
    yield " → its default arguments", function.__defaults__
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield f" → its captured `{name}`", cell


def _of_instance(value: Any) -> Parts:
    if gc.is_tracked(value):
        if type(value).__dictoffset__:
            yield from _attributes(value)
        yield from (("", part) for part in gc.get_referents(value))  # slots, and C types' fields


def _attributes(value: Any) -> Parts:
    with suppress(AttributeError):
        named = dict(object.__getattribute__(value, "__dict__"))
        yield from ((f".{name}", part) for name, part in named.items() if str(name)[:2] != "__")


def _is_defined_by_user(value: Any) -> bool:
    """A search through the libraries' own modules and classes would take many seconds."""
    is_class = issubclass(type(value), type)
    module = sys.modules.get(str(value.__module__)) if is_class else value
    if module is None:
        return True
    names = object.__getattribute__(module, "__dict__")
    filename = names.get("__file__")
    return names.get("__name__") == "__main__" or bool(filename and callers.is_users(filename))
