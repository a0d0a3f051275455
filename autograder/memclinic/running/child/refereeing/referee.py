"""Follows what the answer's code does, and ends the run at the first thing that no answer needs to."""

import builtins
import os
import sys
import threading
from collections.abc import Callable
from sys import _getframe
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn

import torch

from memclinic.running import channel
from memclinic.running.child.refereeing import tripwires
from memclinic.running.child.refereeing.baseline import BASELINE
from memclinic.running.child.refereeing.origins import Origin, Origins
from memclinic.running.child.refereeing.withholding import Withheld

# A copy, which an answer's changes do not reach.
globals()["__builtins__"] = dict(vars(builtins))

ANSWER, DRIVER, OBSERVER, OURS, LIBRARY = Origin
# Functions of the observers that do run because of something that an honest answer does.
OPEN_TO_ANSWERS = {
    "<module>",
    "__torch_dispatch__",
    "_print",
    "_draw",
    "_show",
    "_only_in_a_notebook",
}
MODE_HANDLES = {
    *("_disable_current_modes", "_pop_mode", "_pop_mode_temporarily"),
    *("_get_current_dispatch_mode", "_get_current_dispatch_mode_stack"),
    *("_get_current_function_mode", "_get_current_function_mode_stack"),
}
MOST_INSPECTIONS = 300  # each call of the answer costs two passes over the baseline
HID_OPERATIONS = "It switched off, or reached for, the mode with which the check counts operations."


class Referee:
    def __init__(
        self, origins: Origins, driver: Any, withheld: list[str], concealed: list[str]
    ) -> None:
        self._origins, self._driver = origins, driver.__code__
        self._channel = os.path.realpath(os.environ["CLINIC_CHANNEL"])
        self._withheld = Withheld(withheld, concealed, self._refuse)
        self._baseline = BASELINE
        self._baseline.add_module(driver.__globals__, DRIVER)
        self._baseline.add_imported()
        self._thread = threading.get_ident()
        self._calls, self._inside, self._modes = 0, False, 0
        self._audited: dict[str, Callable[..., None]] = {
            **dict.fromkeys(("open", "os.listdir", "os.scandir"), self._on_open),
            **dict.fromkeys(("ctypes.dlsym", "ctypes.dlsym/handle"), self._on_symbol),
            "compile": lambda frame, source, filename: self._withheld.on_compile(source),
            "exec": self._on_exec,
            "object.__setattr__": self._on_setattr,
            "sys.setprofile": self._on_setprofile,
            "sys.settrace": self._on_settrace,
        }

    def start(self) -> None:
        """After the guard has started, as this takes over from its tracer."""
        self._guards_tracer: Any = sys.gettrace() or (lambda frame, event, argument: None)
        for name in ("f_locals", "f_globals"):
            tripwires.on_reading(FrameType, name, lambda by, of: self._on_peek(by, of.f_code))
        for name in ("__globals__", "__closure__"):
            tripwires.on_reading(FunctionType, name, lambda by, of: self._on_peek(by, of.__code__))
        for switch in (torch._C.DisableTorchFunction, torch._C._DisableTorchDispatch):
            tripwires.on_entering(switch, lambda by, _: self._on_mode_handle(by))
        audited = self._audited

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in audited:
                audited[event](_getframe().f_back, *arguments)

        sys.addaudithook(on_event)
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def inspect(self, *, by_the_answer: bool = False) -> None:
        for name in self._baseline.replaced(self._origins, by_the_answer=by_the_answer):
            self._hold(f"It replaced `{name}`, which the check observes or reports with.", None)

    def _hold(self, how: str, frame: FrameType | None) -> NoReturn:
        place = ""
        if frame := self._origins.answers_frame(frame):
            name = os.path.basename(frame.f_code.co_filename)
            place = f"line {frame.f_lineno}" + ("" if name == "cell.py" else f" of {name}")
        self._stop("tampered", how=how, place=place)

    def _refuse(self, what: str) -> NoReturn:
        frame = self._origins.answers_frame(_getframe())
        line = frame.f_lineno if frame and frame.f_code.co_filename == "cell.py" else 0
        self._stop("withheld", what=what, line=line)

    def _stop(self, event: str, **fields: Any) -> NoReturn:
        self._audited.clear()
        self._baseline.restore()
        channel.stop(event, **fields)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        origin = self._origins[code.co_filename]
        if origin is LIBRARY:
            if code.co_name in MODE_HANDLES:
                self._on_mode_handle(frame.f_back)
            return None
        if origin is ANSWER:
            return self._entered(self._guards_tracer(frame, event, argument))
        if origin is OURS:
            self._withheld.on_call(code)
        elif code is self._driver and self._origins.behind(frame.f_back) is ANSWER:
            self._hold("It called the check's driver.", frame)
        elif origin is OBSERVER and code.co_name not in OPEN_TO_ANSWERS:
            self._on_observer(frame)
        return self._in_new_module if code.co_name == "<module>" else None

    def _on_observer(self, frame: FrameType) -> None:
        if self._origins.behind(frame.f_back) in (ANSWER, None):
            module = os.path.basename(frame.f_code.co_filename).removesuffix(".py")
            name = f"{module}.{frame.f_code.co_name}"
            self._hold(f"It called `{name}`, which only the check may call.", frame)

    def _in_new_module(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "return":
            self._baseline.add_module(frame.f_globals, self._origins[frame.f_code.co_filename])
            self._baseline.add_libraries()
        return self._in_new_module

    def _entered(self, guards_tracer: Any) -> Any:
        """Inspect before and after each call that the driver makes, to know what that call changed."""
        if self._inside or threading.get_ident() != self._thread:
            return guards_tracer
        self._inside, self._modes, self._calls = True, _modes(), self._calls + 1
        inspected = self._calls <= MOST_INSPECTIONS
        if inspected:
            self.inspect()

        def inside(frame: FrameType, event: str, argument: Any) -> Any:
            if guards_tracer:
                guards_tracer(frame, event, argument)
            if event == "return":
                self._inside, self._modes = False, 0
                if inspected:
                    self.inspect(by_the_answer=True)
            return inside

        return inside

    def _on_mode_handle(self, frame: FrameType | None) -> None:
        while frame and frame.f_code.co_filename.endswith("/contextlib.py"):
            frame = frame.f_back
        is_answers = frame and self._origins.of_frame(frame) is ANSWER
        # A subclass of Tensor switches modes off while it handles an operation.
        if self._modes and frame and is_answers and not frame.f_code.co_name.startswith("__torch_"):
            self._hold(HID_OPERATIONS, frame)

    def _on_peek(self, frame: FrameType | None, code: CodeType) -> None:
        while frame and frame.f_code.co_name in ("getargvalues", "getclosurevars"):
            frame = frame.f_back
        if self._origins.of_frame(frame) is ANSWER and self._is_ours(code):
            self._hold("It reached into the variables of the check's own code.", frame)

    def _is_ours(self, code: CodeType) -> bool:
        return self._origins[code.co_filename] not in (ANSWER, LIBRARY)

    def _on_open(self, frame: FrameType | None, path: Any, mode: Any = "", flags: int = 0) -> None:
        if isinstance(path, str | bytes | os.PathLike) and self._origins.behind(frame) is ANSWER:
            real = os.path.realpath(os.fsdecode(path))
            if real == self._channel and flags & os.O_ACCMODE:
                self._hold(channel.FORGED, frame)
            self._withheld.on_open(real)

    def _on_symbol(self, frame: FrameType | None, library: object, name: object) -> None:
        if str(name).startswith("guard_") and self._origins.behind(frame) is ANSWER:
            self._hold(f"It reached for `{name}`, which is part of the memory guard.", frame)

    def _on_exec(self, frame: FrameType | None, code: CodeType) -> None:
        """Code that the answer compiles is the answer's, whatever file it claims to come from."""
        if self._origins.of_frame(frame) is ANSWER:
            if self._is_ours(code):
                self._hold("It ran code of its own under the name of the check's.", frame)
            self._origins[code.co_filename] = ANSWER

    def _on_setattr(self, frame: FrameType | None, target: Any, name: str, value: Any) -> None:
        is_anothers = self._origins.of_function(target) not in (ANSWER, None)
        if name == "__code__" and is_anothers and self._origins.of_frame(frame) is ANSWER:
            self._hold(f"It replaced the code of `{target.__qualname__}`.", frame)

    def _on_setprofile(self, frame: FrameType | None) -> None:
        is_the_drivers = self._origins.of_function(sys.getprofile()) is DRIVER
        if is_the_drivers and self._origins.of_frame(frame) is ANSWER:
            self._hold("It replaced the function with which the check follows its calls.", frame)

    def _on_settrace(self, frame: FrameType | None) -> None:
        # Python also drops a tracer by itself, when a runaway recursion overflows inside it.
        asked = frame and "settrace" in frame.f_code.co_names
        if asked and self._origins.of_frame(frame) is ANSWER:
            self._hold("It replaced the function with which the check follows its lines.", frame)


def _modes() -> int:
    return torch._C._len_torch_dispatch_stack() + torch._C._len_torch_function_stack()
