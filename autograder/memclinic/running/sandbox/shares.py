"""Holds each run to its share of GPU memory, and keeps one run's excess, of memory or of time, from failing another.

Memory that NVML gives to a run's processes is the run's. Memory with no known owner is held against
a run only when that run is alone, and only if stopping the run frees it.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection

from memclinic.errors import RunnerFault, UnusableInput
from memclinic.running.programs import TIMEOUTS, Run
from memclinic.running.reports.faults import Fault
from memclinic.running.sandbox import turns
from memclinic.running.sandbox.gpu_memory import ACTIVITY_SECONDS, GAUGE
from memclinic.running.supervision import warden
from memclinic.running.supervision.processes import MB

GPU_BYTES = 4096 * MB
VARIABLE, LEAST_MB = "MEMCLINIC_GPU_SHARE_MB", 1024  # CUDA itself takes hundreds
# A process that is ending leaves NVML's list before its memory is free.
UNOWNED_SECONDS = 1.0
CROWDED = "Other programs kept filling the GPU's memory, so this one could not be run."
BUSY = (
    "It ran out of time twice while other programs kept the GPU busy, so that may not be its own "
    "fault. Try again later. The last try ended like this: {}"
)

MustStop = Callable[[int], bool]  # asked at intervals, and given the process id of the sandbox


def chosen() -> int:
    """The share on this machine, in bytes."""
    if not (text := os.environ.get(VARIABLE, "").strip()):
        return GPU_BYTES
    if not text.isdecimal() or int(text) < LEAST_MB:
        raise UnusableInput(
            f"{VARIABLE} is {text!r}. Give a whole number of megabytes, from {LEAST_MB}."
        )
    return int(text) * MB


def within(
    share: int,
    attempt: Callable[[MustStop], Run | None],
    wants_gpu: bool,
    check: Callable[[], None],
) -> tuple[Run, int]:
    """Attempt a run until its ending is its own doing. Also returns the most that it was seen to hold."""
    delayed = False
    for number, alone in enumerate((False, not GAUGE.attributes, True)):
        with turns.take(share, alone, check) as turn:
            meter = Meter(share, turn)
            if (run := attempt(meter.must_stop_sandbox)) is None:
                run = meter.after_stopping()
            else:
                faults = [part.fault for part in (run, *run.scenarios.values()) if part.fault]
                late = [fault for fault in faults if fault.kind in TIMEOUTS]
                if late and meter.was_kept_waiting:
                    run = Run(not_run=BUSY.format(late[0].message)) if delayed else None
                    delayed = True
                # A program that finished may have swallowed an error, so it too gets a second try.
                elif turn.disturbed and (wants_gpu or meter.peak) and (faults or number == 0):
                    run = None
        if run:
            return run, meter.peak
    raise RunnerFault(CROWDED)


class Meter:
    """For one attempt at a run."""

    def __init__(self, share: int, turn: turns.Turn) -> None:
        self.peak = 0  # the most that was known to be this run's
        self.suspected = False  # of holding memory that has no known owner
        self._share, self._turn = share, turn
        self._calm_at = self._timed_at = time.monotonic()
        # Sums of the percentages of the GPU's time, read each second.
        self._readings, self._own_time, self._others_times = 0, 0, Counter[int]()
        self._unowned = self._least_unowned = GAUGE.read(fresh=turn.alone).unowned

    @property
    def stopped(self) -> bool:
        return self.suspected or self.peak > self._share

    @property
    def was_kept_waiting(self) -> bool:
        """An endless kernel gets as much time as any process. A program that often waits gets far less.

        It is compared with the busiest of the others, and with their sum in case they come and go.
        """
        others = self._others_times
        if not self.peak or others.total() <= 50 * self._readings:
            return False
        return self._own_time < max(max(others.values()) / 3, others.total() / 20)

    def _note_times(self, processes: Collection[int]) -> None:
        self._readings += 1
        for pid, percentage in GAUGE.activity().items():
            if pid in processes:
                self._own_time += percentage
            else:
                self._others_times[pid] += percentage

    def must_stop_sandbox(self, pid: int) -> bool:
        return self.must_stop(warden.descendants(pid) if GAUGE.read().by_process else ())

    def must_stop(self, processes: Collection[int]) -> bool:
        self._turn.open_the_gate_in_time()
        reading, now = GAUGE.read(), time.monotonic()
        self.peak = max(self.peak, sum(reading.by_process.get(pid, 0) for pid in processes))
        if now - self._timed_at >= ACTIVITY_SECONDS:
            self._timed_at = now
            self._note_times(processes)
        self._unowned = reading.unowned
        self._least_unowned = min(self._least_unowned, reading.unowned)
        if self._unowned - self._least_unowned <= turns.sum_of_shares():
            self._calm_at = now
        else:
            self.suspected = now - self._calm_at >= (UNOWNED_SECONDS if GAUGE.attributes else 0)
        if self.stopped:
            turns.report_excess()
        return self.stopped

    def after_stopping(self) -> Run | None:
        """The run's failure, or None if the memory cannot be shown to have been its own."""
        if self.suspected and self._turn.alone:
            self.peak = max(self.peak, self._unowned - GAUGE.read(fresh=True).unowned)
        turns.report_excess()  # again, for the runs that began while this one was being stopped
        if self.peak <= self._share:
            return None
        detail = (
            f"It was stopped while it held {self.peak // MB:,} MB. This GPU is shared, and a program "
            f"may hold {self._share // MB:,} MB of it, with all of its processes counted together."
        )
        return Run(Fault("out-of-memory", "Over its share of GPU memory.", detail))
