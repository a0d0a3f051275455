"""Holds each run to its share of GPU memory, and keeps one run's excess from failing another.

Memory that NVML gives to a run's processes is the run's. Memory with no known owner is held against
a run only when that run is alone, and only if stopping the run frees it.
"""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from memclinic.running.programs import Run
from memclinic.running.reports.faults import Fault
from memclinic.running.sandbox.gpu_memory import GAUGE
from memclinic.running.supervision.processes import MB

GPU_BYTES = 4096 * MB
# A process that is ending leaves NVML's list before its memory is free.
UNOWNED_SECONDS = 1.0
# How CUDA and the libraries on it fail when the GPU is full.
STARVED = re.compile(
    "out ?_?of ?_?memory|ALLOC_FAILED|MemoryAllocation|CUDA|CUBLAS|CUDNN|busy or unavailable", re.I
)


class Neighbours:
    """The runs of this process that are under way."""

    def __init__(self) -> None:
        self.shares = 0  # the sum of theirs
        self.excess_at = 0.0  # when one was last known to be over its share
        self._wanting_solitude, self._change = 0, threading.Condition()

    @contextmanager
    def turn(self, share: int, alone: bool, check: Callable[[], None]) -> Iterator[None]:
        """`check` is called during a wait, and may raise."""
        with self._change:
            self._wanting_solitude += alone
        try:
            with self._change:
                while self.shares if alone else self._wanting_solitude:
                    check()
                    self._change.wait(0.1)
                self.shares += share
            try:
                yield
            finally:
                with self._change:
                    self.shares -= share
        finally:
            with self._change:
                self._wanting_solitude -= alone
                self._change.notify_all()


NEIGHBOURS = Neighbours()


class Meter:
    """One attempt at a run. Make it when the attempt's turn has come."""

    def __init__(self, share: int, alone: bool) -> None:
        self.peak = 0  # the most that was known to be this run's
        self._share, self._alone = share, alone
        self._began = self._calm_at = time.monotonic()
        self._unowned = self._least_unowned = GAUGE.read(fresh=alone).unowned
        self._suspected = False

    def must_stop(self, processes: Iterable[int]) -> bool:
        reading, now = GAUGE.read(), time.monotonic()
        self.peak = max(self.peak, sum(reading.by_process.get(pid, 0) for pid in processes))
        self._unowned = reading.unowned
        self._least_unowned = min(self._least_unowned, reading.unowned)
        if self._unowned - self._least_unowned <= NEIGHBOURS.shares:
            self._calm_at = now
        else:
            self._suspected = now - self._calm_at >= (UNOWNED_SECONDS if GAUGE.attributes else 0)
        if self.stopped:
            NEIGHBOURS.excess_at = now
        return self.stopped

    @property
    def stopped(self) -> bool:
        return self._suspected or self.peak > self._share

    def after_stopping(self) -> Run | None:
        """The run's failure, or None if the memory cannot be shown to have been its own."""
        if self._suspected and self._alone:
            self.peak = max(self.peak, self._unowned - GAUGE.read(fresh=True).unowned)
        NEIGHBOURS.excess_at = time.monotonic()
        if self.peak <= self._share:
            return None
        detail = (
            f"It was stopped while it held {self.peak // MB:,} MB. This GPU is shared, and a program "
            f"may hold {self._share // MB:,} MB of it, with all of its processes counted together."
        )
        return Run(Fault("out-of-memory", "Over its share of GPU memory.", detail))

    def may_have_starved(self, run: Run) -> bool:
        """Whether the run failed as it would on a full GPU, while another was over its share."""
        if NEIGHBOURS.excess_at < self._began:
            return False
        parts = (run, *run.scenarios.values())
        told = (f"{p.fault.message} {p.fault.log} {p.printed}" for p in parts if p.fault)
        return any(map(STARVED.search, told))
