"""Shares of GPU memory. benchmarks/neighbours.py has the trials that need a GPU to themselves."""

import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from memclinic.errors import Cancelled, RunnerFault, UnusableInput
from memclinic.running.folders import File
from memclinic.running.programs import Program, Run
from memclinic.running.reports.faults import Fault
from memclinic.running.sandbox import box, shares, turns
from memclinic.running.sandbox.gpu_memory import GAUGE, Reading
from memclinic.running.supervision.processes import MB

SHARE = 2048 * MB
FROM_THE_DRIVER = """
import ctypes, os, time
for _ in range({processes} - 1):
    if not os.fork():
        break
cuda, context, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
assert not cuda.cuCtxSetCurrent(context)
assert not cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t({megabytes} << 20))
time.sleep({seconds})
"""
# Its child keeps the memory, and NVML has no living process to name for it.
BEQUEATHED = "if not os.fork():\n{}    if os.fork():\n        os._exit(0)\ntime.sleep(20)"
FROM_THE_RUNTIME = """
#include <cuda_runtime.h>
#include <unistd.h>
int main() {
  void* block;
  if (cudaMalloc(&block, 6000ul << 20) == cudaSuccess) sleep(20);
}
"""


def holding(megabytes, processes=1, seconds=20):
    return FROM_THE_DRIVER.format(megabytes=megabytes, processes=processes, seconds=seconds)


@pytest.fixture(scope="module")
def sandbox(sandboxing):
    sandbox = box.Sandbox(gpu_bytes=SHARE)
    yield sandbox
    sandbox.stop()


@pytest.mark.needs("gpu")
@pytest.mark.parametrize(
    "program",
    [
        Program("python", holding(6000), needs=("gpu",)),
        Program("python", holding(1000, processes=4), needs=("gpu",)),
        Program("sh", "setsid python -S a.py & wait", files={"a.py": File(holding(6000).encode())}),
        pytest.param(
            Program("cpp", FROM_THE_RUNTIME, needs=("gpu",)),
            marks=pytest.mark.needs("cuda-headers"),
        ),
        pytest.param(Program("cuda", FROM_THE_RUNTIME), marks=pytest.mark.needs("nvcc")),
    ],
    ids=["driver", "processes", "sh", "cpp", "cuda"],
)
def test_a_program_over_its_share_is_stopped(sandbox, program):
    run = sandbox.run(program)
    assert run.outcome == "out-of-memory", run
    assert "may hold 2,048 MB" in run.fault.message


@pytest.mark.needs("gpu")
def test_memory_that_outlives_its_process_still_counts(sandbox):
    source = "import os, time\n" + BEQUEATHED.format(
        textwrap.indent(holding(6000, seconds=0), "    ")
    )
    assert sandbox.run(Program("python", source, needs=("gpu",))).outcome == "out-of-memory"


@pytest.mark.needs("gpu")
def test_pytorch_refuses_a_huge_tensor_at_its_line(sandbox):
    run = sandbox.run(
        Program("python", "import torch\ntorch.empty(1 << 30, device='cuda')", needs=("gpu",))
    )
    assert run.outcome == "out-of-memory", run
    assert list(run.fault.lines) == [2]
    assert "2.00 GiB allowed" in run.fault.message


@pytest.mark.needs("gpu")
@pytest.mark.parametrize("by_process", [True, False])
def test_only_the_greedy_one_of_two_fails(sandbox, by_process, monkeypatch):
    GAUGE.open()
    monkeypatch.setattr(GAUGE, "attributes", GAUGE.attributes and by_process)
    other = box.Sandbox(gpu_bytes=SHARE)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(other.start).result()
        sandbox.start()
        modest = pool.submit(other.run, Program("python", holding(500, seconds=3), needs=("gpu",)))
        greedy = sandbox.run(Program("python", holding(6000), needs=("gpu",)))
        assert modest.result().outcome == "finished"
        other.stop()
    assert "Over its share" in greedy.fault.message


def test_the_share_can_be_chosen(monkeypatch):
    monkeypatch.setenv(shares.VARIABLE, "8000")
    assert box.Sandbox()._gpu_bytes == 8000 * MB
    for text in ("8G", "100", "-1"):
        monkeypatch.setenv(shares.VARIABLE, text)
        with pytest.raises(UnusableInput, match="whole number of megabytes"):
            box.Sandbox()


@pytest.fixture
def figures(monkeypatch, tmp_path):
    """The rules alone, applied to figures that the test writes down."""
    written = [Reading()]
    monkeypatch.setattr(GAUGE, "read", lambda fresh=False: written[-1])
    monkeypatch.setattr(GAUGE, "attributes", False)
    monkeypatch.setenv("MEMCLINIC_CACHE", str(tmp_path))
    return written


def turn(alone=False, check=lambda: None):
    return turns.take(SHARE, alone, check)


def give_up():
    raise Cancelled


def test_a_run_is_charged_for_its_own_processes_together(figures):
    with turn() as first, turn() as second:
        greedy, modest = shares.Meter(SHARE, first), shares.Meter(SHARE, second)
        figures.append(Reading({1: SHARE, 2: MB, 3: SHARE}))
        assert not modest.must_stop([3])
        assert not second.disturbed
        assert greedy.must_stop([1, 2])
        assert "held 2,049 MB" in greedy.after_stopping().fault.message
        assert second.disturbed


@pytest.mark.parametrize(
    ("alone", "freed", "blamed"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_unowned_memory_is_a_runs_only_if_it_ran_alone_and_freed_it(figures, alone, freed, blamed):
    with turn(alone) as taken:
        meter = shares.Meter(SHARE, taken)
        figures.append(Reading(unowned=SHARE))
        assert not meter.must_stop([])
        figures.append(Reading(unowned=3 * SHARE))
        assert meter.must_stop([])
        figures.append(Reading(unowned=0 if freed else 3 * SHARE))
        assert bool(meter.after_stopping()) == blamed


def test_no_fault_stands_that_came_while_another_run_was_over_its_share(figures):
    def result(run, disturbed, wants_gpu=True):
        attempts = []

        def attempt(must_stop):
            attempts.append(run)
            if len(attempts) <= disturbed:
                turns.report_excess()
            return run

        assert shares.within(SHARE, attempt, wants_gpu, give_up)[0] is run
        return len(attempts)

    crash = Run(Fault("segfault", "Segmentation fault."))
    assert [result(crash, disturbed) for disturbed in (0, 1, 2)] == [1, 2, 3]
    assert [result(Run(), disturbed) for disturbed in (0, 1, 3)] == [1, 2, 2]
    assert result(crash, 3, wants_gpu=False) == 1
    with pytest.raises(RunnerFault, match="kept filling"):
        result(Run(scenarios={"one": crash}), 3)


@pytest.mark.parametrize(
    ("own", "others", "endings", "outcome"),
    [
        (10, [90], ["endless-loop", None], "finished"),
        (1, [14] * 7, ["endless-loop", "deadlock"], "not_run"),
        (2, [2] * 49, ["endless-loop", None], "finished"),
        (1, [99], ["segfault"], "segfault"),
        (12, [12] * 7, ["endless-loop"], "endless-loop"),
        (50, [50], ["endless-loop"], "endless-loop"),
        (0, [10], ["endless-loop"], "endless-loop"),
    ],
)
def test_time_spent_waiting_for_a_busy_gpu_fails_nobody(
    figures, monkeypatch, own, others, endings, outcome
):
    figures.append(Reading({1: MB, 2: MB}))
    monkeypatch.setattr(GAUGE, "activity", lambda: dict(enumerate([own, *others], 1)))
    monkeypatch.setattr(shares, "ACTIVITY_SECONDS", 0)
    monkeypatch.setattr(shares.warden, "descendants", lambda sandbox: [1])
    left = list(endings)

    def attempt(must_stop):
        assert not must_stop(0)
        kind = left.pop(0)
        return Run(kind and Fault(kind, ""))

    assert shares.within(SHARE, attempt, True, give_up)[0].outcome == outcome
    assert not left


def test_a_turn_alone_waits_for_the_others_and_keeps_newcomers_out(figures):
    waited = threading.Event()

    def alone():
        with turn(True, waited.set) as taken:
            return taken.alone, turns.sum_of_shares()

    with ThreadPoolExecutor(1) as pool:
        with turn():
            later = pool.submit(alone)
            assert waited.wait(30)
            with pytest.raises(Cancelled), turn(check=give_up):
                pass
        assert later.result() == (True, SHARE)


def test_nobody_is_kept_out_for_long(figures, monkeypatch):
    monkeypatch.setattr(turns, "SOLITUDE_SECONDS", 0.05)
    with turn(), turn(True) as crowded:
        assert not crowded.alone
    with turn(True) as long:
        with pytest.raises(Cancelled), turn(check=give_up):
            pass
        time.sleep(0.06)
        long.open_the_gate_in_time()
        with turn(check=give_up):
            assert not long.alone
