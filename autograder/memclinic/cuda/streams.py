"""Makes races on streams come out the same way every time.

A stream is held by a kernel that spins until the host lets it go. So a call that must not wait is
not timed: it either returns while the stream is still held, or it outlasts the kernel's patience.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from memclinic.cuda.kernels import Kernel

# Enough for whatever does not wait for a stream to overtake it, even on a shared GPU.
DELAY_SECONDS = 0.4
# A bystander must outlast all that an answer may rightly wait for: a hold, and several delays.
PATIENCE_SECONDS, BYSTANDER_SECONDS = 3, 10
NOT_RELEASED = -1
HOLD = """
__device__ long long now() { long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
extern "C" __global__ void hold(volatile long long* linger, long long patience) {
  for (long long start = now(); *linger < 0 && now() - start < patience;) {}
  for (long long start = now(); now() - start < *linger;) {}
}
"""
_holds = itertools.count()


@cache
def prepare() -> tuple[Kernel, np.ndarray, Any]:
    """Loading a kernel or pinning memory can wait for the device, so do it before anything is held."""
    kernel, lingers = Kernel(HOLD, "hold"), torch.zeros(256, dtype=torch.int64).pin_memory()
    kernel.launch(1, 1, lingers, 0)
    # PyTorch deals out the same 32 streams in turn, and has other ones for each priority.
    stream = torch.cuda.Stream(priority=-1)
    torch.cuda.synchronize()
    return kernel, lingers.numpy(), stream


def _hold(stream: Any, patience: float) -> np.ndarray:
    """Returns the cell that releases the stream: write how many more nanoseconds it is to be held."""
    kernel, lingers, _ = prepare()
    linger = lingers[next(_holds) % len(lingers) :][:1]
    linger[0] = NOT_RELEASED
    kernel.launch(1, 1, linger.ctypes.data, int(patience * 1e9), stream=stream)
    return linger


def delay(stream: Any, seconds: float = DELAY_SECONDS) -> Any:
    """Keep a stream busy for a while, before a call that may wait for it. Returns an event for the end."""
    _hold(stream, seconds)
    return stream.record_event()


@contextmanager
def held(stream: Any, linger: float = DELAY_SECONDS) -> Iterator[Any]:
    """Keep a stream busy through the block, and for `linger` seconds more.

    Yields an event for the end. If that has happened inside the block, something waited for the stream.
    """
    release = _hold(stream, PATIENCE_SECONDS)
    try:
        yield stream.record_event()
    finally:
        release[0] = int(linger * 1e9)


@contextmanager
def bystander(seconds: float = BYSTANDER_SECONDS) -> Iterator[SimpleNamespace]:
    """Keep an unrelated stream busy. Afterwards, `.waited` says whether the block waited for it."""
    _, _, stream = prepare()
    torch.cuda.synchronize()
    seen = SimpleNamespace(waited=False)
    # No event follows this hold. Streams share a few hardware queues, and a waiting event could
    # hold up one of the answer's own streams.
    release = _hold(stream, seconds)
    try:
        yield seen
        seen.waited = stream.query()
    finally:
        release[0] = 0


def warm_up(work: Callable[[], object], repeats: int) -> float:
    """Let `work` load its kernels and fill the allocator's cache, either of which may wait for the device.

    Returns a delay that outlasts `work`, so that no sleep in it can stand in for a wait.
    """
    prepare()
    kept, durations = [], []
    for _ in range(1 + repeats):
        start = time.monotonic()
        kept.append(work())
        durations.append(time.monotonic() - start)
    torch.cuda.synchronize()
    return DELAY_SECONDS + 2 * min(durations)


def stock_pinned(*sizes: int) -> None:
    """Leave free blocks of these sizes with PyTorch's allocator of pinned memory, for an answer to take."""
    blocks = [torch.empty(size, dtype=torch.uint8, pin_memory=True) for size in sizes * 8]
    blocks.clear()


def growth_per_call(work: Callable[[], object], calls: int = 4) -> int:
    """In bytes of device memory. The first round lets an answer fill whatever it keeps between calls."""
    allocated = []
    for _ in range(2):
        for _ in range(calls):
            work()
            torch.cuda.synchronize()
        allocated.append(torch.cuda.memory_allocated())
    return (allocated[1] - allocated[0]) // calls


def read_now(result: Any) -> Any:
    """What later work on the current stream sees of a tensor. Anything else is returned as it is."""
    return result.clone() if isinstance(result, torch.Tensor) else result
