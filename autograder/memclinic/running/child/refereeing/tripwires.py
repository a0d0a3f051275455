"""Has CPython call us when an attribute of a built-in type is used, for which it has no audit event."""

import ctypes
import gc
from collections.abc import Callable
from sys import _getframe
from types import FrameType
from typing import Any

Tripped = Callable[[FrameType | None, Any], None]  # gets the frame that used it, and the object


def on_reading(kind: type, name: str, tripped: Tripped) -> None:
    read = vars(kind)[name].__get__

    def watched(owner: object) -> Any:
        tripped(_getframe().f_back, owner)
        return read(owner)

    _replace(kind, name, property(watched))


def on_entering(kind: Any, tripped: Tripped) -> None:
    enter = kind.__enter__

    def watched(manager: object) -> Any:
        tripped(_getframe().f_back, manager)
        return enter(manager)

    _replace(kind, "__enter__", watched)


def names_of(kind: type) -> dict[str, Any]:
    """The dictionary behind the read-only view that `vars` gives."""
    return gc.get_referents(vars(kind))[0]


def _replace(kind: type, name: str, value: object) -> None:
    names_of(kind)[name] = value  # setattr refuses a built-in type
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(kind)
