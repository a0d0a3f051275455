"""Remembers the functions that a check observes with, to tell when one has been replaced."""

import builtins
import ctypes
import sys
from collections.abc import Iterator
from inspect import CO_NESTED
from itertools import islice
from operator import is_
from types import ModuleType
from typing import Any

from memclinic.running.child import driving
from memclinic.running.child.refereeing import tripwires
from memclinic.running.child.refereeing.origins import Origin, Origins

# A copy, which an answer's changes do not reach.
globals()["__builtins__"] = dict(vars(builtins))

# Modules, each with those of its classes that matter.
LIBRARIES = {
    **dict.fromkeys(("builtins", "ctypes", "dataclasses", "gc", "os", "time", "weakref"), ()),
    **dict.fromkeys(("traceback", "tracemalloc", "zlib", "numpy", "cuda.bindings.driver"), ()),
    **dict.fromkeys(("torch._C", "torch.cuda.memory"), ()),
    "collections": ("Counter",),
    "json": ("JSONEncoder",),
    "torch": ("Tensor", "UntypedStorage"),
    "torch.cuda": ("Event", "Stream"),
    "torch.overrides": ("TorchFunctionMode",),
    "torch.utils._python_dispatch": ("TorchDispatchMode",),
}
# People replace these to print in their own way. set_default_tensor_type replaces the last.
HARMLESS = {"print", "__repr__", "__str__", "__format__", "Storage"}
ABSENT = object()


def _counter_of(names: dict[str, Any]) -> ctypes.c_uint64:
    """Up to Python 3.13, the fourth word of a dictionary changes whenever the dictionary does."""
    return ctypes.c_uint64.from_address(id(names) + 24)


def _counters_work() -> bool:
    before = _counter_of(trial := {"name": 0}).value
    trial["name"] = 1
    return _counter_of(trial).value != before


COUNTERS_WORK = _counters_work()


class Namespace:
    def __init__(self, label: str, origin: Origin, owner: dict[str, Any] | type) -> None:
        self.label, self.origin = label, origin
        self.bases = owner.__mro__[1:] if isinstance(owner, type) else ()
        self.live = tripwires.names_of(owner) if isinstance(owner, type) else owner
        self._counter = _counter_of(self.live)
        self.save()

    def save(self) -> None:
        self._count, self.saved = self._counter.value, dict(self.live)

    def changed(self) -> list[str]:
        # To look at the values would make a forked child copy every page that they lie in.
        if COUNTERS_WORK and self._counter.value == self._count:
            return []
        live, saved = self.live, self.saved
        if len(live) == len(saved) and all(map(is_, live.values(), saved.values())):
            self._count = self._counter.value
            return []
        names = {**saved, **live}
        return [name for name in names if live.get(name, ABSENT) is not saved.get(name, ABSENT)]

    def matters(self, name: str) -> bool:
        """Whether the name stood for something that decides what is observed, and not for state."""
        if name in HARMLESS:
            return False
        if name not in self.saved:
            return _is_code(self._shadowed(name))
        if self.origin in (Origin.OBSERVER, Origin.OURS):
            return not name.startswith("__") or _is_code(self.saved[name])
        return _is_code(self.saved[name]) or self.origin is Origin.DRIVER and name.isupper()

    def _shadowed(self, name: str) -> object:
        if self.bases:
            return next((vars(base)[name] for base in self.bases if name in vars(base)), None)
        return None if self.origin is Origin.LIBRARY else vars(builtins).get(name)

    def restore(self) -> None:
        for name in self.changed():
            if name in self.saved:
                self.live[name] = self.saved[name]
            elif self.matters(name):
                del self.live[name]


def _is_code(value: object) -> bool:
    return callable(value) or hasattr(type(value), "__get__") or type(value) is ModuleType


class Baseline:
    def __init__(self) -> None:
        self._spaces: dict[str, Namespace] = {}
        self._modules_seen = 0

    def add_imported(self) -> None:
        """The libraries, and the modules of ours, that have been imported since the last call."""
        names = list(islice(reversed(sys.modules), max(len(sys.modules) - self._modules_seen, 0)))
        self._modules_seen = len(sys.modules)
        for name in names:
            if name.startswith("memclinic."):
                self.add_module(vars(sys.modules[name]), Origin.OURS)
        self.add_libraries()

    def add_module(self, names: dict[str, Any], origin: Origin) -> None:
        """A module of ours or of a driver's, with its classes and the driver's helpers."""
        label = names["__name__"]
        if self._add(label, origin, names):
            for value in list(names.values()):
                if isinstance(value, type) and value.__module__ == label:
                    self._add(f"{label}.{value.__name__}", origin, value)
                elif type(value) is ModuleType and value.__name__.startswith(driving.PREFIX):
                    self.add_module(vars(value), origin)

    def add_libraries(self) -> None:
        for label in [label for label in LIBRARIES if label in sys.modules]:
            if self._add(label, Origin.LIBRARY, names := vars(sys.modules[label])):
                for name in LIBRARIES[label]:
                    self._add(f"{label}.{name}", Origin.LIBRARY, names[name])

    def _add(self, label: str, origin: Origin, owner: dict[str, Any] | type) -> bool:
        is_new = label not in self._spaces
        if is_new:
            self._spaces[label] = Namespace(label, origin, owner)
        return is_new

    def replaced(self, origins: Origins, *, by_the_answer: bool) -> Iterator[str]:
        """The names that the answer has replaced. Other changes become part of the baseline.

        `by_the_answer` says that the driver has not run since the last call. Drivers replace things too.
        """
        for space in list(self._spaces.values()):
            for name in (changed := space.changed()):
                value: Any = space.live.get(name)
                origin = origins.of_function(value)
                # A library that the answer imports may wrap a function, as torch._dynamo does.
                is_wrapper = origin and value.__code__.co_flags & CO_NESTED
                suspect = origin is Origin.ANSWER or by_the_answer and not is_wrapper
                if suspect and space.matters(name):
                    yield f"{space.label}.{name}"
            if changed:
                space.save()

    def restore(self) -> None:
        """Put back the functions of each module, so that a report can be sent."""
        for space in list(self._spaces.values()):
            if not space.bases:
                space.restore()


BASELINE = Baseline()  # the fork server fills it, once for all its children
