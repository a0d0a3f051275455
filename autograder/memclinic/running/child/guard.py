"""The guard (native/guard.h) as seen from inside a Python child."""

import ctypes
import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from memclinic.running.agent import arrays

GUARD_JSON = 2048

_library = ctypes.CDLL(None)
PRESENT = hasattr(_library, "guard_start")  # it is absent where there is no compiler


def _variable(name: str) -> ctypes.c_int32:
    return ctypes.c_int32.in_dll(_library, name) if PRESENT else ctypes.c_int32()


_line, _freeing_line, _step = map(_variable, ("guard_line", "guard_freeing_line", "guard_step"))


def start(filename: str) -> None:
    """Guard allocations from now on, noting which line of `filename` makes and frees each."""
    if not PRESENT:
        return
    _library.guard_start(0)
    if _library.guard_is_on():
        arrays.replace_allocator()

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        return on_line if frame.f_code.co_filename == filename else None

    def on_line(frame: FrameType, event: str, argument: Any) -> Any:
        _line.value = _freeing_line.value = frame.f_lineno or 0
        if event == "return":
            caller = frame.f_back
            while caller and caller.f_code.co_filename != filename:
                caller = caller.f_back
            _line.value = caller.f_lineno or 0 if caller else 0
        return on_line

    threading.settrace(on_call)
    sys.settrace(on_call)


def next_step() -> None:
    _step.value += 1
    _line.value = _freeing_line.value = 0


def block_at(address: int) -> dict[str, Any] | None:
    if not PRESENT:
        return None
    out = ctypes.create_string_buffer(GUARD_JSON)
    _library.guard_describe(ctypes.c_void_p(address), out)
    return json.loads(out.value)


def readable(address: int) -> bool:
    return not PRESENT or bool(_library.guard_readable(ctypes.c_void_p(address)))


def _count(function: str, least: int = 0) -> int:
    if not PRESENT:
        return 0
    return ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)((function, _library))(least)


def live_bytes(least: int) -> int:
    """The bytes in live blocks of at least `least` bytes."""
    return _count("guard_live_bytes", least)


def allocations(least: int) -> int:
    """How many blocks of at least `least` bytes have been allocated so far."""
    return _count("guard_allocations", least)


def peak_bytes(least: int) -> int:
    """The most that `live_bytes(least)` has been since the previous call with the same `least`."""
    return _count("guard_peak_bytes", least)


@contextmanager
def uncounted() -> Iterator[None]:
    """Leave the blocks that are allocated meanwhile out of the three counts above."""
    if not PRESENT:
        yield
        return
    _library[
        "guard_pause_counting"
    ]()  # by attribute it would be kept, for an answer to call unseen
    try:
        yield
    finally:
        _library["guard_resume_counting"]()


def missed() -> int:
    return _count("guard_missed")
