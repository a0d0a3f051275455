"""What one sandbox's endless kernels, or its greed for memory, do to the others on the same GPU.

python benchmarks/neighbours.py [kernels] [memory] [--seconds N]

It fills the GPU and keeps it busy, so run it only on one that nobody else is using.
"""

import argparse
import json
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import SimpleQueue

import measure
from memclinic.authoring import lessons
from memclinic.authoring.verify import STATED_REASON
from memclinic.checks import canaries, catalogue
from memclinic.checks.exercise import Exercise
from memclinic.checks.judge import judge
from memclinic.errors import Cancelled
from memclinic.resources import lesson_names
from memclinic.running import machine
from memclinic.running.programs import GPU_LIMITS, TIMEOUTS, Program, Run
from memclinic.running.sandbox import box, gpu_memory
from memclinic.running.sandbox.gpu_memory import GAUGE
from memclinic.running.supervision import warden
from memclinic.running.supervision.processes import MB
from memclinic.text import read_source

RACES = [
    "07-scores",
    "07-preview",
    "07-uploader",
    "12-upload",
    "12-fast",
    "17-meter",
    "11-enqueue",
    "13-tickets",
]
MOST_CONTEXTS = 7  # as many as fit in a share on an H100
ENDLESS = """
import os, torch, memclinic
for _ in range({processes} - 1):
    if not os.fork():
        break
source = 'extern "C" __global__ void spin(volatile int* stop) {{ while (!*stop) {{}} }}'
memclinic.Kernel(source, "spin").launch(4096, 1024, torch.zeros(1, dtype=torch.int32, device="cuda"))
torch.cuda.synchronize()
"""
WAITS = """
import statistics, time, torch
x, waits = torch.zeros(1, device="cuda").add_(1), []
end = time.monotonic() + {seconds}
while (start := time.monotonic()) < end:
    x.add_(1).item()
    waits.append(time.monotonic() - start)
print([statistics.median(waits), max(waits)])
"""
IMPATIENT = """
import torch
x = torch.zeros(1, device="cuda")
while x.add_(1).item() < 20_000:
    pass
"""
GREEDY = """
import ctypes, time, torch
torch.zeros(1, device="cuda")
cuda, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64()
size = torch.cuda.mem_get_info()[0] - (200 << 20)
while cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(size)):
    size -= 100 << 20
time.sleep(30)
"""
MODEST = """
import time, torch
for _ in range(40):
    torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    torch.cuda.empty_cache()
    time.sleep(0.03)
"""


class Room:
    """Warm sandboxes. Each is started by a thread that outlives it."""

    def __init__(self, size: int) -> None:
        self.size, self.pool = size, ThreadPoolExecutor(size + 4)
        self._free: SimpleQueue[box.Sandbox] = SimpleQueue()
        self.rogue = box.Sandbox(gpu_bytes=2 * box.GPU_BYTES)
        sandboxes = [box.Sandbox() for _ in range(size)]
        list(self.pool.map(box.Sandbox.start, [self.rogue, *sandboxes]))
        for sandbox in sandboxes:
            self._free.put(sandbox)

    def run(self, program: Program) -> Run:
        sandbox = self._free.get()
        try:
            return sandbox.run(program)
        finally:
            self._free.put(sandbox)

    def waits(self, seconds: float = 0.5) -> list[float]:
        """The median and the longest wait for a tiny kernel."""
        return json.loads(self.run(on_gpu(WAITS.format(seconds=seconds))).printed)

    @contextmanager
    def endless_kernels(self, processes: int) -> Iterator[Callable[[], float]]:
        """Yields a function that cancels them, and returns how long that took."""
        limits = replace(GPU_LIMITS, seconds=600, memory_bytes=40_000 * MB)
        program = replace(on_gpu(ENDLESS.format(processes=processes)), limits=limits)
        self.rogue.resume()
        running = self.pool.submit(self.rogue.run, program)

        def cancel() -> float:
            start = time.perf_counter()
            self.rogue.cancel()
            with suppress(Cancelled):
                sys.exit(f"The endless kernel ended by itself: {running.result()}")
            return time.perf_counter() - start

        while GAUGE.attributes and self.rogues_contexts() < processes and not running.done():
            time.sleep(0.1)
        time.sleep(1 if GAUGE.attributes else 10)
        try:
            yield cancel
        finally:
            cancel()

    def rogues_contexts(self) -> int:
        family = warden.descendants(self.rogue._process.pid) if self.rogue._process else []
        return len(GAUGE.read(fresh=True).by_process.keys() & family)


def on_gpu(source: str) -> Program:
    return Program("python", source, needs=("gpu",), guarded=False)


def can_be_judged(exercise: Exercise) -> bool:
    on_the_gpu = "gpu" in exercise.needs or "engine" in exercise.needs
    return on_the_gpu and not exercise.project and not machine.lacking(exercise.needs)


def answers() -> Iterator[tuple[str, str, str, list[str | None]]]:
    """Each exercise, name and text, with the reasons for which it may fail. None is a pass."""
    exercises = [e for e in catalogue.exercises().values() if can_be_judged(e)]
    posed = {e.id: lessons.read(lesson_names([e.id[:2]])[0]).written[e.id] for e in exercises}
    for exercise_id, written in posed.items():
        yield exercise_id, "solution", written.solution, [None]
    for exercise_id, written in posed.items():
        yield exercise_id, "starter", written.starter, [*written.fails.split("|")]
    racing = [exercise for exercise in exercises if exercise.id in RACES]
    attempts = [
        (e.id, path) for e in racing for path in sorted(lessons.attempts_folder(e).glob("*.py"))
    ]
    random.Random(0).shuffle(attempts)
    for exercise_id, path in attempts:
        stated = STATED_REASON.match(source := read_source(path))
        yield exercise_id, path.stem, source, [*stated[1].split("|")] if stated else [None]


def verdicts(room: Room, seconds: float) -> None:
    deadline, cases = time.monotonic() + seconds, list(answers())

    def judged(case: tuple[str, str, str, list[str | None]]) -> tuple[bool, float] | None:
        exercise, name, source, reasons = case
        if (start := time.monotonic()) > deadline:
            return None
        verdict = judge(catalogue.find(exercise), source, execute=room.run)
        if canaries.UNPROVED in verdict.message:  # this machine's TensorRT does not suit its GPU
            return None
        right = verdict.status != "not_run" and (verdict.fault and verdict.fault.kind) in reasons
        took = time.monotonic() - start
        print(
            f"        {exercise} {name}: {took:.1f} s {'' if right else verdict.message}",
            flush=True,
        )
        return right, took

    with ThreadPoolExecutor(room.size) as pool:
        done = list(filter(None, pool.map(judged, cases)))
    right, slowest = sum(right for right, _ in done), max(took for _, took in done)
    measure.report(
        f"Answers, {room.size} at once, beside {MOST_CONTEXTS} endless kernels",
        f"{right} of {len(done)} verdicts as stated ({len(cases) - len(done)} not run), the slowest in {slowest:.1f} s",
        right == len(done),
    )


def time_limits(room: Room) -> None:
    """Beside the endless kernels: one more of them, and a right program that waits too often to finish."""
    limits = replace(GPU_LIMITS, seconds=10)
    sources = [ENDLESS.format(processes=1), IMPATIENT]
    endless, slowed = room.pool.map(room.run, [replace(on_gpu(s), limits=limits) for s in sources])
    measure.report("An endless kernel among them", endless.outcome, endless.outcome in TIMEOUTS)
    measure.report(
        "A program that they slow down", slowed.not_run or slowed.outcome, not slowed.fault
    )


def kernels(room: Room, seconds: float) -> None:
    print(f"        A wait on an idle GPU: {room.waits()[0] * 1e3:.3f} ms", flush=True)
    for processes in (1, MOST_CONTEXTS):
        with room.endless_kernels(processes) as cancel:
            print(f"        Beside {processes} endless: {room.waits()[0] * 1e3:.3f} ms", flush=True)
            time_limits(room)
            if processes == MOST_CONTEXTS:
                verdicts(room, seconds)
            watching = room.pool.submit(room.waits, 2)
            time.sleep(1.5)
            took, left = cancel(), room.rogues_contexts()
            measure.report(
                f"Cancelling {processes} endless",
                f"{took:.2f} s, {left} left; a neighbour's longest wait was {watching.result()[1]:.3f} s",
                not left,
            )


def memory(room: Room) -> None:
    room.rogue.resume()
    begun = threading.Barrier(4)

    def together(run: Callable[[Program], Run], source: str) -> tuple[Run, float]:
        begun.wait()
        start = time.perf_counter()
        return run(on_gpu(source)), time.perf_counter() - start

    others = [room.pool.submit(together, room.run, MODEST) for _ in range(3)]
    greedy, took = together(room.rogue.run, GREEDY)
    ends = [(run.outcome, round(took, 1)) for run, took in (other.result() for other in others)]
    said = greedy.fault.message if greedy.fault else greedy.outcome
    measure.report("Filling the GPU", f"after {took:.1f} s: {said}", "share" in said)
    measure.report("Its neighbours", str(ends), all(outcome == "finished" for outcome, _ in ends))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["memory", "kernels"])
    parser.add_argument(
        "--seconds", type=float, default=480, help="start no answer after this long"
    )
    options = parser.parse_args()
    if missing := machine.lacking(["gpu", "nvrtc"]):
        sys.exit(f"Not run. {missing}")
    print(gpu_memory.caveat() or "NVML names each process.", flush=True)
    room = Room(max(3, len(os.sched_getaffinity(0)) // 2))
    if "memory" in options.parts:
        memory(room)
    if "kernels" in options.parts:
        kernels(room, options.seconds)
    measure.finish()


if __name__ == "__main__":
    main()
