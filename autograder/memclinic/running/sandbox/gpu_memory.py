"""Reads how much of the GPU's memory and time each process takes, from the driver's management library (NVML).

The figures cover all of the machine's GPUs, as a program can choose another than the one that it was given.
"""

import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from memclinic.running import machine
from memclinic.running.supervision.processes import MB

FRESH_SECONDS = 0.05  # all the sandboxes of a process share a reading for this long
ACTIVITY_SECONDS = 1
TRIAL_BYTES = 64 * MB
TRIAL = f"""
import ctypes, sys
cuda, context, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
failed = cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
failed = failed or cuda.cuCtxSetCurrent(context)
print(failed or cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t({TRIAL_BYTES})), flush=True)
sys.stdin.read()
"""
UNMEASURED = (
    "Answers are not held to a share of GPU memory, because NVML cannot measure it here ({})."
)
UNATTRIBUTED = (
    "The GPU's driver does not say here which process holds its memory. So answers are held to the "
    "sum of their shares, and when they pass it, each is run again alone."
)


@dataclass(frozen=True)
class Reading:
    by_process: Mapping[int, int] = field(default_factory=dict)
    unowned: int = 0  # in use, and not known to be any process's


class Gauge:
    def __init__(self) -> None:
        self.caveat = ""  # how the shares fall short on this machine
        self.attributes = False
        self._nvml: Any = None
        self._devices: list[Any] = []
        self._latest, self._read_at = Reading(), 0.0
        self._lock = threading.Lock()

    @property
    def works(self) -> bool:
        return bool(self._devices)

    def open(self) -> None:
        with self._lock:
            if self._nvml or not machine.gpu_name():
                return
            import pynvml

            self._nvml = pynvml
            try:
                pynvml.nvmlInit()
                numbers = range(pynvml.nvmlDeviceGetCount())
                self._devices = list(map(pynvml.nvmlDeviceGetHandleByIndex, numbers))
                self._used()
            except pynvml.NVMLError as error:
                self._devices, self.caveat = [], UNMEASURED.format(error)
                return
            self.attributes = self._names_processes()
            self.caveat = "" if self.attributes else UNATTRIBUTED

    def read(self, fresh: bool = False) -> Reading:
        with self._lock:
            if self.works and (fresh or time.monotonic() - self._read_at > FRESH_SECONDS):
                try:
                    owned = self._by_process() if self.attributes else Counter()
                    self._latest = Reading(owned, self._used() - owned.total())
                except self._nvml.NVMLError:  # the list changed while it was being read
                    self._latest = Reading(unowned=self._latest.unowned)
                self._read_at = time.monotonic()
            return self._latest

    def activity(self) -> Counter[int]:
        """The percentage of the last second that each process had. The driver takes only a few samples."""
        known, since = self.read().by_process, int((time.time() - ACTIVITY_SECONDS) * 1e6)
        found: Counter[int] = Counter()
        for device in self._devices if known else ():
            with suppress(self._nvml.NVMLError):  # as when nothing ran
                samples = self._nvml.nvmlDeviceGetProcessUtilization(device, since)
                found.update({each.pid: each.smUtil for each in samples if each.pid in known})
        return found

    def _used(self) -> int:
        return sum(self._nvml.nvmlDeviceGetMemoryInfo(device).used for device in self._devices)

    def _by_process(self) -> Counter[int]:
        held: Counter[int] = Counter()
        for device in self._devices:
            processes = self._nvml.nvmlDeviceGetComputeRunningProcesses(device)
            processes += self._nvml.nvmlDeviceGetGraphicsRunningProcesses(device)
            held.update({process.pid: process.usedGpuMemory or 0 for process in processes})
        # A child can keep the memory of a process that has gone.
        return Counter({pid: size for pid, size in held.items() if os.path.exists(f"/proc/{pid}")})

    def _names_processes(self) -> bool:
        """In some containers NVML gives the host's numbers for processes, or one number for all."""
        argv, pipe = [sys.executable, "-I", "-S", "-c", TRIAL], subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as trial:
            assert trial.stdout
            try:
                allocated = trial.stdout.readline().strip() == b"0"
                return allocated and self._by_process()[trial.pid] >= TRIAL_BYTES
            except self._nvml.NVMLError:
                return False


GAUGE = Gauge()


def caveat() -> str:
    """A sentence for whoever runs the sandboxes, or nothing if each share is enforced exactly."""
    GAUGE.open()
    return GAUGE.caveat
