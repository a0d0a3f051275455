"""Counts what an answer queues on the GPU."""

from dataclasses import dataclass
from typing import Any

import torch

from memclinic.cuda import kernels, streams
from memclinic.cuda.kernels import Kernel
from memclinic.memory.modes import DispatchMode
from memclinic.running.child import guard, probe

UPLOAD, DOWNLOAD = ("cpu", "cuda"), ("cuda", "cpu")


@dataclass(frozen=True)
class Copy:
    source: torch.Tensor
    target: torch.device
    non_blocking: bool

    @property
    def direction(self) -> tuple[str, str]:
        return self.source.device.type, self.target.type


class Traffic(DispatchMode):
    """Notes uploads, kernel launches and PyTorch's own computation.

    Each non-blocking copy between host and device first waits `copy_delay` seconds on its stream. So
    an event that was recorded just before such a copy happens long before it. Each computation on
    `slow_stream` is delayed for the same reason.
    """

    BOOKKEEPING = ("empty", "new_empty", "record_stream", "is_pinned", "lift_fresh", "detach")

    def __init__(self, *, copy_delay: float = 0, slow_stream: Any = None) -> None:
        super().__init__()
        self.copy_delay, self.slow_stream = copy_delay, slow_stream
        self.upload_streams: list[int] = []
        self.host_pointers: list[str] = []
        self.computations: set[str] = set()
        self.computing_streams: set[int] = set()
        self.pageable = self.launches = 0

    def __enter__(self) -> "Traffic":
        streams.prepare()
        kernels.observers.append(self._on_launch)
        super().__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        kernels.observers.remove(self._on_launch)

    def _on_launch(self, kernel: Kernel, values: list[Any]) -> None:
        if kernel is not streams.prepare()[0]:
            self.launches += 1
            wide = [(n, value) for n, value in enumerate(values, 1) if isinstance(value, int)]
            self.host_pointers += [
                f"Argument {n} of `{kernel.name}`"
                for n, address in wide
                if address >> 32 and _is_host(address)
            ]

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = function._schema.name.partition("::")[2], kwargs or {}
        copy = _copy(name, args, kwargs)
        if copy and copy.direction == UPLOAD:
            self.upload_streams.append(torch.cuda.current_stream().cuda_stream)
            self.pageable += not copy.source.is_pinned()
        elif not function.is_view and not name.startswith(self.BOOKKEEPING):
            self.computations.add(name)
            self.computing_streams.add(torch.cuda.current_stream().cuda_stream)
            if self.slow_stream is not None and self.slow_stream == torch.cuda.current_stream():
                streams.delay(self.slow_stream)
        if self.copy_delay and copy and copy.non_blocking and copy.direction in (UPLOAD, DOWNLOAD):
            streams.delay(torch.cuda.current_stream(), self.copy_delay)
        return function(*args, **kwargs)

    def report(self) -> None:
        probe.value("uploads", len(self.upload_streams))
        probe.value("launches", self.launches)
        probe.value("host pointers", self.host_pointers)
        probe.value("computations", sorted(self.computations))


def _copy(operation: str, args: Any, kwargs: dict[str, Any]) -> Copy | None:
    """What an operation copies. Every `.to`, `.cuda` and `.cpu` arrives as `_to_copy`."""
    non_blocking = kwargs.get("non_blocking", False)
    if operation == "copy_" and isinstance(args[1], torch.Tensor):
        return Copy(args[1], args[0].device, non_blocking or any(args[2:]))
    if operation == "_to_copy":
        return Copy(args[0], kwargs.get("device") or args[0].device, non_blocking)
    return None


def _is_host(address: int) -> bool:
    """Pinned memory is known to CUDA as the host's. Ordinary memory is unknown to it, but readable."""
    status, kind = kernels.driver.cuPointerGetAttribute(
        kernels.driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address
    )
    return (
        guard.readable(address)
        if status
        else int(kind) == int(kernels.driver.CUmemorytype.CU_MEMORYTYPE_HOST)
    )
