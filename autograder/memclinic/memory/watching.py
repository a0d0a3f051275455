"""`with watch():` stops a PyTorch operation before it damages its own input."""

import linecache
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from memclinic.memory import callers, discards, hazards, operations
from memclinic.memory.bindings import Following, Inspector, Story
from memclinic.memory.buffers import tensor_layout
from memclinic.memory.indexed_writes import FAMILIES, indexed_write
from memclinic.memory.modes import DispatchMode
from memclinic.memory.ports import Misfit

CONVERSIONS = {
    getattr(torch.Tensor, name)
    for name in ("to", "cuda", "cpu", "float", "double", "half", "bfloat16")
}


class MemoryHazard(RuntimeError):
    """An operation would damage its own input, or an engine misread a tensor. It has not been run."""

    def __init__(self, problem: str, fix: str = "", filename: str = "", lineno: int = 0) -> None:
        super().__init__(problem, fix, filename, lineno)
        self.problem, self.fix, self.filename, self.lineno = problem, fix, filename, lineno

    def __str__(self) -> str:
        code = linecache.getline(self.filename, self.lineno).strip()
        place = (
            f"At {Path(self.filename).name}, line {self.lineno} (`{code}`).\n"
            if self.lineno
            else ""
        )
        return f"{self.problem}\n{place}Fix: {self.fix}"


class DiscardedResultWarning(UserWarning):
    """The result of `.to()`, `.cuda()`, `.cpu()` or a like conversion was thrown away."""


@contextmanager
def watch() -> Iterator[None]:
    """Check each PyTorch operation that this thread runs, and those of its backward passes.

    Raises MemoryHazard before an operation writes over memory that it still has to read, or writes
    one address twice. Warns with DiscardedResultWarning of a conversion whose result is not kept.
    Raises MemoryHazard too when a TensorRT context is given a tensor that its engine would misread.
    """
    with _Conversions(Inspector(_refuse_binding, callers.users_line)), _Writes():
        yield


def _refuse_binding(misfit: Misfit, story: Story) -> None:
    *earlier, (_, last) = story
    told = [f"{label} at {Path(file).name}:{line}" for label, (file, line) in earlier]
    history = "" if all(place == last for _, place in earlier) else f" History: {', '.join(told)}."
    raise MemoryHazard(misfit.problem + history, misfit.fix, *last)


Found = Callable[[MemoryHazard | DiscardedResultWarning], None]


@contextmanager
def watch_and_go_on(found: Found, inspector: Inspector) -> Iterator[None]:
    """As `watch`, but pass each hazard and warning to `found`, and let the operation run."""
    with _Conversions(inspector, found), _WritesOfAProgram(found):
        yield


class _Conversions(Following):
    """One mode does both jobs, as each further mode slows every operation down."""

    def __init__(self, inspector: Inspector, found: Found | None = None) -> None:
        super().__init__(inspector)
        self.found = found

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in CONVERSIONS:
            frame, level = sys._getframe(1), 2
            while frame.f_code.co_name == "__torch_function__" and frame.f_back:  # other modes
                frame, level = frame.f_back, level + 1
            ours = frame.f_code.co_filename.startswith(callers.PLUMBING)
            if not ours and discards.result_is_dropped(frame, function.__name__):
                advice = (
                    "It returns a tensor and leaves the original as it was: keep what it returns."
                )
                warning = DiscardedResultWarning(
                    f"The result of .{function.__name__}() is thrown away. {advice}"
                )
                if self.found:
                    self.found(warning)
                else:
                    warnings.warn(warning, stacklevel=level)
        return super().__torch_function__(function, types, args, kwargs)


class _Writes(DispatchMode):
    def __init__(self, found: Found | None = None) -> None:
        super().__init__()
        self.found = found
        # `x[i] += y` arrives as three operations: index, add_ and index_put_.
        self.gathered = (0, 0)  # where the latest index read from, and where its copy lies
        self.incremented = False

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, operation = kwargs or {}, operations.study(function)
        if operation.written or operation.name in FAMILIES:
            with torch._C.DisableTorchFunction():
                hazard = self._inspect(
                    operation, dict(zip(operation.arguments, args, strict=False)) | kwargs
                )
            if hazard and operation.composite:  # seen whole only in inference mode: judge its parts
                with self:
                    return function._op_dk(
                        torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs
                    )
            if hazard and self.found:
                self.found(MemoryHazard(hazard.problem, hazard.fix))
            elif hazard:
                raise MemoryHazard(hazard.problem, hazard.fix, *callers.users_line())
        result = function(*args, **kwargs)
        if operation.name == "index":
            self.gathered, self.incremented = (_address(args[0]), _address(result)), False
        return result

    def _inspect(
        self, operation: operations.Operation, arguments: dict[str, Any]
    ) -> hazards.Hazard | None:
        if operation.name in ("add_", "sub_") and _address(arguments["self"]) == self.gathered[1]:
            self.incremented = True
        write = indexed_write(operation.name, arguments)
        if not write:
            return hazards.in_layouts(operation, arguments, None)
        increments = self.incremented and self.gathered == (
            _address(arguments["self"]),
            _address(write.source),
        )
        self.incremented = False
        try:
            return hazards.in_layouts(operation, arguments, write) or hazards.in_indices(
                operation.name, write, increments
            )
        except (IndexError, RuntimeError):
            return None  # the indices or shapes are invalid, and PyTorch's own error says it best


class _WritesOfAProgram(_Writes):
    """A program that did not ask to be watched must still be able to do all that it could."""

    supports_higher_order_operators = True  # such as torch.cond

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # else torch.compile would not compile

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if not isinstance(function, torch._ops.OpOverload):
            return function(*args, **(kwargs or {}))
        return super().__torch_dispatch__(function, types, args, kwargs)


def _address(tensor: torch.Tensor | None) -> int:
    layout = None if tensor is None else tensor_layout(tensor)
    return layout.address if layout else -1
