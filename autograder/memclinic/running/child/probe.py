"""What the Python drivers of the checks use to report on an answer. The twin of native/probe.h."""

import json
from typing import Any

import numpy as np
import torch

from memclinic.memory.buffers import Buffer, describe
from memclinic.running import channel
from memclinic.running.child import disguises, guard
from memclinic.running.child.guard import allocations as allocations
from memclinic.running.child.guard import live_bytes as live_bytes
from memclinic.running.child.guard import peak_bytes as peak_bytes


def step(doing: str) -> None:
    """Say what the check does next, so that "... while the check was <doing>" reads well."""
    channel.send("step", doing=doing)
    guard.next_step()


def buffer_json(buffer: Buffer) -> dict[str, Any]:
    block = buffer.block and vars(buffer.block)
    return {**vars(buffer), "block": block, "guarded": guard.block_at(buffer.address)}


def locate(name: str, value: Any) -> bool:
    """Report where a tensor or an array lies, and read nothing. False if it is neither."""
    # A subclass or a mode of the answer's could give any address.
    with torch._C.DisableTorchFunction():
        if replaced := disguises.replaced_on(value):
            how = f"It gave the check a tensor or an array with a `{replaced}` of its own making."
            channel.stop("tampered", how=how)
        try:
            channel.send("buffer", name=name, buffer=buffer_json(describe(value)))
        except TypeError:
            channel.send("buffer", name=name, buffer=None, instead=type(value).__name__)
            return False
    return True


def record(name: str, value: Any) -> None:
    """Report where a tensor or an array lies, then read and report its elements."""
    if not locate(name, value):
        return
    if isinstance(value, torch.Tensor):
        # A clone, since .numpy() would stop the learner's storage from being resized.
        with torch._C.DisableTorchFunction():
            value = value.detach().cpu().clone()
            value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    channel.send_array("elements", name, value)


def record_stack(name: str, items: list[Any]) -> None:
    """Report tensors as one stack. If one of them does not fit in a stack, report that one alone."""
    for item in items:
        is_tensor = isinstance(item, torch.Tensor)
        if not is_tensor or (item.shape, item.dtype) != (items[0].shape, items[0].dtype):
            record(name, item)
            return
    record(name, torch.stack([item.cpu() for item in items]).to(items[0].device) if items else None)


def value(name: str, content: Any) -> None:
    """Report a number, a string, or a list or dict of them. Anything else goes as its repr."""

    def plain(other: Any) -> Any:
        return other.item() if isinstance(other, np.generic) else repr(other)

    channel.send("value", name=name, value=json.loads(json.dumps(content, default=plain)))


def canary() -> None:
    """Prove that the guard sees a freed tensor and a freed array."""
    if not any(map(guard.readable, (torch.empty(5).data_ptr(), np.empty(5).ctypes.data))):
        channel.send("canary")
