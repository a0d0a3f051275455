"""Checks each address that Python gives to a TensorRT context: when it is bound, and at each run.

An address carries no type, so `data_ptr()` is followed too; see loans.py. TensorRT is never imported
here. Once the program has imported it, the context's methods are wrapped, and they stay wrapped.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import torch
from torch.overrides import TorchFunctionMode

from memclinic.memory import ports
from memclinic.memory.loans import Loan, Loans, Place
from memclinic.memory.ports import Misfit, Port

EDITIONS = [
    f"tensorrt{edition}{part}"
    for edition in ("", "_rtx", "_lean", "_dispatch")
    for part in ("", "_bindings")
]
DATA_PTR = torch.Tensor.data_ptr
Story = list[tuple[str, Place]]  # what happened where, in order. The last is the misuse


@dataclass(frozen=True)
class Binding:
    port: Port
    address: int
    loan: Loan | None
    place: Place

    @property
    def story(self) -> Story:
        taken = [("address taken", self.loan.taken)] if self.loan else []
        return [*taken, ("bound", self.place)]


class Inspector:
    """Follows the threads that are inside one of its `Following` modes, and passes on what it finds."""

    def __init__(self, found: Callable[[Misfit, Story], None], here: Callable[[], Place]) -> None:
        self.found, self.here = found, here
        self.loans = Loans(here)
        self.bound: WeakKeyDictionary[Any, dict[str, Binding]] = WeakKeyDictionary()
        _inspectors.add(self)

    def bind(self, context: Any, port: Port, address: Any) -> None:
        loan = self.loans.find(address)
        binding = Binding(port, int(address), loan, self.here())
        if misfit := ports.when_bound(port, binding.address, loan.buffer if loan else None):
            self.found(misfit, binding.story)
        self.bound.setdefault(context, {})[port.name] = binding

    def check_run(self, context: Any, bindings: Sequence[Binding]) -> None:
        for binding in bindings:
            port, loan = binding.port, binding.loan
            if loan is None or not binding.address:
                continue
            misfit = ports.lifetime(port, loan)
            # An output that has an allocator is given a larger buffer when it needs one.
            if not misfit and (port.is_input or context.get_output_allocator(port.name) is None):
                misfit = ports.size(port, loan, ports.shape_in(context, port))
            if misfit:
                freed = [("freed", place) for place in loan.freed]
                self.found(misfit, [*binding.story, *freed, ("engine started", self.here())])

    def around_run(
        self, context: Any, stream: int, bindings: Sequence[Binding]
    ) -> AbstractContextManager[Any]:
        """For a subclass that follows the engine's work on the stream."""
        return nullcontext()


_inspectors: WeakSet[Inspector] = WeakSet()
_ports: WeakKeyDictionary[Any, dict[str, Port]] = WeakKeyDictionary()
_wrapped: set[Any] = set()
_lock = threading.RLock()


class _Thread(threading.local):
    inspectors: tuple[Inspector, ...] = ()


_thread = _Thread()


class Following(TorchFunctionMode):
    def __init__(self, inspector: Inspector) -> None:
        super().__init__()
        self.inspector, self.modules = inspector, 0

    def __enter__(self) -> Any:
        wrap_contexts()
        _thread.inspectors += (self.inspector,)
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        _thread.inspectors = _thread.inspectors[:-1]

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if self.modules != len(sys.modules):  # TensorRT may be among the new ones
            self.modules = len(sys.modules)
            wrap_contexts()
        result = function(*args, **(kwargs or {}))
        if function is DATA_PTR and _wrapped and result:
            with torch._C.DisableTorchFunction():
                self.inspector.loans.add(args[0], result)
        return result


def wrap_contexts() -> None:
    with _lock:
        for name in EDITIONS:
            kind = getattr(sys.modules.get(name), "IExecutionContext", None)
            if hasattr(kind, "set_tensor_address") and kind not in _wrapped:
                _wrapped.add(kind)
                _wrap(kind)


def _wrap(kind: Any) -> None:
    set_address, execute = kind.set_tensor_address, kind.execute_async_v3

    @wraps(set_address)
    def set_tensor_address(context: Any, name: Any, memory: Any) -> Any:
        _bind(context, name, memory)
        return set_address(context, name, memory)

    @wraps(execute)
    def execute_async_v3(context: Any, stream_handle: Any) -> Any:
        with ExitStack() as stack:
            for inspector in _thread.inspectors:
                bindings = [
                    binding
                    for name, binding in list(inspector.bound.get(context, {}).items())
                    if context.get_tensor_address(name)
                    == binding.address  # else C++ has rebound it
                ]
                inspector.check_run(context, bindings)
                stack.enter_context(inspector.around_run(context, stream_handle, bindings))
            return execute(context, stream_handle)

    kind.set_tensor_address, kind.execute_async_v3 = set_tensor_address, execute_async_v3
    for name in ("execute_v2", "execute_async_v2"):
        if hasattr(kind, name):
            setattr(kind, name, _taking_a_list(getattr(kind, name)))


def _taking_a_list(execute: Any) -> Any:
    """The older calls take all the addresses at once, in the engine's order."""

    @wraps(execute)
    def checked(context: Any, bindings: Any, *rest: Any, **options: Any) -> Any:
        is_plain = isinstance(bindings, list | tuple) and _thread.inspectors
        if is_plain and len(bindings) == len(names := list(_ports_of(context))):
            for name, address in zip(names, bindings, strict=True):
                _bind(context, name, address)
            for inspector in _thread.inspectors:
                inspector.check_run(context, list(inspector.bound.pop(context, {}).values()))
        return execute(context, bindings, *rest, **options)

    return checked


def _bind(context: Any, name: Any, address: Any) -> None:
    """What is not a name or an address is left for TensorRT to refuse."""
    if not isinstance(name, str):
        return
    for inspector in list(_inspectors):  # those of other threads too, which cannot see this call
        inspector.bound.get(context, {}).pop(name, None)
    if _thread.inspectors and isinstance(address, int) and (port := _ports_of(context).get(name)):
        for inspector in _thread.inspectors:
            inspector.bind(context, port, address)


def _ports_of(context: Any) -> dict[str, Port]:
    if context not in _ports:
        _ports[context] = ports.ports_of(context.engine)
    return _ports[context]
