"""`grade --scheduler`, with a real Dask scheduler and workers on loopback."""

import socket
import subprocess
import time
from contextlib import ExitStack

import pytest
from classroom import PREVIEW, RIGHT, WRONG, hand_in, memclinic, previewing, start, stored
from memclinic.grading import batch, runners

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("sandboxing")


@pytest.fixture
def cluster(tmp_path):
    """Yields the scheduler's address, and a function that starts a worker."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def dask(*arguments):
            local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            process = stack.enter_context(start(*arguments, *local, module="dask", cwd=tmp_path))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", port)
        yield address, lambda *more: dask("worker", address, "--nthreads", 1, "--no-nanny", *more)


def test_a_worker_is_killed_midway_and_then_the_last_one_is(cluster, new_course, monkeypatch):
    (address, add_worker), course = cluster, new_course()
    workers = [add_worker(), add_worker("--resources", "GPU=1")]
    for number in range(10):
        text = f"{[RIGHT, WRONG][number % 2]}import time; time.sleep(0.3)  # {number}"
        hand_in(course, f"student-{number}", previewing(text))
    with distributed.Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    with start("grade", course, "--scheduler", address, stderr=subprocess.PIPE) as grading:
        while not any(course.glob("feedback/*")):
            assert grading.poll() is None, grading.stderr.read()
            time.sleep(0.01)
        workers[0].kill()
        assert len(list(course.glob("feedback/*"))) < 10
        log = grading.communicate(timeout=300)[1]
    assert grading.returncode == 0, log
    assert stored(course) == {(f"student-{n}", PREVIEW): 1 - n % 2 for n in range(10)}

    submit = runners.Cluster.submit
    monkeypatch.setattr(runners.Cluster, "submit", lambda *a: workers[1].kill() or submit(*a))
    monkeypatch.setattr(runners, "WORKER_PATIENCE_SECONDS", 2)
    monkeypatch.setattr(batch, "POLL_SECONDS", 0.2)
    hand_in(course, "student-1", previewing(RIGHT))
    done = memclinic("grade", course, "--scheduler", address)
    assert (done.returncode, stored(course)["student-1", PREVIEW]) == (1, None)
    assert "No worker" in done.stderr
