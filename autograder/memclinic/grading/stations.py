"""Where a worker's thread runs programs: a sandbox of its own, and a place on one of the GPUs."""

import ctypes
import itertools
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from memclinic.errors import Cancelled
from memclinic.running import editions, machine, programs
from memclinic.running.programs import Execute
from memclinic.running.sandbox import box, shares

# They take turns on the GPU, and the trials' delays must outlast a round of turns. See cuda/streams.py.
JOBS_PER_GPU = 8

_threads = threading.local()
_turns = itertools.count()
_lock = threading.Lock()
_at_work: dict[str, box.Sandbox] = {}  # by ticket
_cancelled: deque[str] = deque(maxlen=1000)  # a cancellation may arrive before its job


@dataclass(frozen=True)
class Isolation:
    sandboxed: bool = True
    hidden: tuple[Path, ...] = ()
    jobs_per_gpu: int | None = None  # by default JOBS_PER_GPU, or as many as its memory has shares
    instead: Execute | None = None  # what runs the programs if they are not sandboxed


class _Gpu:
    def __init__(self, name: str | None, places: int) -> None:
        self.name, self.places, self.free = name, places, threading.Semaphore(places)


@contextmanager
def occupied(isolation: Isolation, on_gpu: bool, ticket: str = "") -> Iterator[Execute]:
    """This thread's way to run programs. They raise Cancelled once the ticket has been cancelled."""
    sandbox, place = _station(isolation)
    with place if on_gpu else nullcontext():
        with _lock:
            if ticket in _cancelled:
                raise Cancelled
            sandbox.resume()
            _at_work[ticket] = sandbox
        try:
            yield sandbox.run if isolation.sandboxed else isolation.instead or programs.run
        finally:
            with _lock:
                _at_work.pop(ticket, None)


def cancel(ticket: str) -> None:
    with _lock:
        _cancelled.append(ticket)
        if sandbox := _at_work.get(ticket):
            sandbox.cancel()


def start(isolation: Isolation) -> None:
    """Have this thread's sandbox import PyTorch now, and not when the next answer is waiting."""
    sandbox, _ = _station(isolation)
    sandbox.resume()
    sandbox.start()


def uses_gpu(needs: Iterable[str]) -> bool:
    """TensorRT builds on the GPU where there is one."""
    return bool(editions.CANDIDATES.keys() & needs) and not machine.lacking(["gpu"])


def gpu_places(isolation: Isolation) -> int:
    return sum(gpu.places for gpu in _gpus(isolation.jobs_per_gpu))


def _station(isolation: Isolation) -> tuple[box.Sandbox, threading.Semaphore]:
    """Threads are dealt the GPUs in turn."""
    if getattr(_threads, "isolation", None) != isolation:
        if hasattr(_threads, "box"):
            _threads.box.stop()
        with _lock:  # or two threads could each fill the cache with semaphores of their own
            gpus = _gpus(isolation.jobs_per_gpu)
        _threads.gpu = gpus[next(_turns) % len(gpus) if isolation.sandboxed else 0]
        _threads.box = box.Sandbox(isolation.hidden, _threads.gpu.name)
        _threads.isolation = isolation
    return _threads.box, _threads.gpu.free


@cache
def _gpus(places: int | None) -> list[_Gpu]:
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if not machine.gpu_name():
        return [_Gpu(chosen, places or JOBS_PER_GPU)]
    driver, count, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_size_t()
    driver.cuDeviceGetCount(ctypes.byref(count))
    found = []
    for number in range(count.value):
        driver.cuDeviceTotalMem_v2(ctypes.byref(memory), number)
        fitting = max(1, min(JOBS_PER_GPU, memory.value // shares.chosen()))
        found.append(_Gpu(chosen.split(",")[number] if chosen else str(number), places or fitting))
    return found
