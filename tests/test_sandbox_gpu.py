"""Shares of GPU memory. benchmarks/neighbours.py has the trials that need a GPU to themselves."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from memclinic.errors import Cancelled
from memclinic.running.folders import File
from memclinic.running.programs import Program, Run
from memclinic.running.reports.faults import Fault
from memclinic.running.sandbox import box, shares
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


@pytest.fixture
def figures(monkeypatch):
    """The rules alone, applied to figures that the test writes down."""
    written = [Reading()]
    monkeypatch.setattr(GAUGE, "read", lambda fresh=False: written[-1])
    monkeypatch.setattr(GAUGE, "attributes", False)
    monkeypatch.setattr(shares, "NEIGHBOURS", shares.Neighbours())
    return written


def test_a_run_is_charged_for_its_own_processes_together(figures):
    greedy, modest = shares.Meter(SHARE, False), shares.Meter(SHARE, False)
    figures.append(Reading({1: SHARE, 2: MB, 3: SHARE}))
    starved = Run(Fault("cuda-error", "CUDA error:", "out of memory"))
    assert not modest.must_stop([3])
    assert not modest.may_have_starved(starved)
    assert greedy.must_stop([1, 2])
    assert "held 2,049 MB" in greedy.after_stopping().fault.message
    assert modest.may_have_starved(starved)
    assert not modest.may_have_starved(Run(Fault("exception", "NameError")))
    assert not shares.Meter(SHARE, False).may_have_starved(starved)


@pytest.mark.parametrize(
    ("alone", "freed", "blamed"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_unowned_memory_is_a_runs_only_if_it_ran_alone_and_freed_it(figures, alone, freed, blamed):
    with shares.NEIGHBOURS.turn(SHARE, alone, lambda: None):
        meter = shares.Meter(SHARE, alone)
        figures.append(Reading(unowned=SHARE))
        assert not meter.must_stop([])
        figures.append(Reading(unowned=3 * SHARE))
        assert meter.must_stop([])
        figures.append(Reading(unowned=0 if freed else 3 * SHARE))
        assert bool(meter.after_stopping()) == blamed


def test_a_turn_alone_waits_for_the_others_and_a_wait_can_be_cancelled():
    neighbours, waited = shares.Neighbours(), threading.Event()

    def give_up():
        raise Cancelled

    def alone():
        with neighbours.turn(1, True, waited.set):
            return neighbours.shares

    with ThreadPoolExecutor(1) as pool:
        with neighbours.turn(5, False, give_up):
            later = pool.submit(alone)
            assert waited.wait(30)
            with pytest.raises(Cancelled), neighbours.turn(5, False, give_up):
                pass
        assert later.result() == 1
    with neighbours.turn(5, False, give_up):
        assert neighbours.shares == 5
