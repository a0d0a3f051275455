"""Remembers the functions that a check observes with, to tell when one has been replaced."""

import builtins
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from inspect import CO_NESTED
from operator import is_
from types import ModuleType
from typing import Any

from memclinic.running.child import driving
from memclinic.running.child.refereeing.origins import Origin, Origins

__builtins__ = dict(vars(builtins))  # a copy, which an answer's changes do not reach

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


@dataclass
class Namespace:
    label: str
    origin: Origin
    live: Mapping[str, Any]
    saved: dict[str, Any]
    owner: type | None = None  # a class, whose names cannot be assigned through `live`

    def changed(self) -> list[str]:
        live, saved = self.live, self.saved
        if len(live) == len(saved) and all(map(is_, live.values(), saved.values())):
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
        if self.owner:
            return next((vars(b)[name] for b in self.owner.__mro__[1:] if name in vars(b)), None)
        return None if self.origin is Origin.LIBRARY else __builtins__.get(name)

    def restore(self) -> None:
        for name in self.changed():
            if isinstance(self.live, dict) and name in self.saved:
                self.live[name] = self.saved[name]
            elif isinstance(self.live, dict) and self.matters(name):
                del self.live[name]


def _is_code(value: object) -> bool:
    return callable(value) or hasattr(type(value), "__get__") or type(value) is ModuleType


class Baseline:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._spaces: dict[str, Namespace] = {}

    def add_module(self, names: dict[str, Any], origin: Origin) -> None:
        """A module of ours or of a driver's, with its classes and the driver's helpers."""
        label = names["__name__"]
        if self._add(label, origin, names):
            for value in list(names.values()):
                if isinstance(value, type) and value.__module__ == label:
                    self._add(f"{label}.{value.__name__}", origin, vars(value), value)
                elif type(value) is ModuleType and value.__name__.startswith(driving.PREFIX):
                    self.add_module(vars(value), origin)

    def add_libraries(self) -> None:
        """Those that have been imported so far."""
        for label in LIBRARIES.keys() & sys.modules.keys():
            self._add(label, Origin.LIBRARY, names := vars(sys.modules[label]))
            for name in LIBRARIES[label]:
                self._add(f"{label}.{name}", Origin.LIBRARY, vars(names[name]), names[name])

    def _add(
        self, label: str, origin: Origin, live: Mapping[str, Any], owner: type | None = None
    ) -> bool:
        is_new = label not in self._spaces
        if is_new:
            self._spaces[label] = Namespace(label, origin, live, dict(live), owner)
        return is_new

    def replaced(self, *, by_the_answer: bool) -> Iterator[str]:
        """The names that the answer has replaced. Other changes become part of the baseline.

        `by_the_answer` says that the driver has not run since the last call. Drivers replace things too.
        """
        for space in list(self._spaces.values()):
            for name in (changed := space.changed()):
                value = space.live.get(name)
                is_answers = self._origins.of_function(value) is Origin.ANSWER
                suspect = is_answers or by_the_answer and not self._is_wrapper(value)
                if suspect and space.matters(name):
                    yield f"{space.label}.{name}"
            if changed:
                space.saved = dict(space.live)

    def _is_wrapper(self, value: Any) -> bool:
        """A library that the answer imports or calls may wrap a function, as torch._dynamo does."""
        is_function = self._origins.of_function(value) is not None
        return is_function and bool(value.__code__.co_flags & CO_NESTED)

    def restore(self) -> None:
        """Put back the functions of each module, so that a report can be sent."""
        for space in list(self._spaces.values()):
            space.restore()
