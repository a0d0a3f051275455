"""What an answer can and cannot reach, tried on the test's own files and its own loopback server."""

import pickle
import socket
import textwrap
import threading
import time
from io import BytesIO

import pytest
from memclinic.errors import Cancelled
from memclinic.resources import SOLUTIONS
from memclinic.running.build import cache
from memclinic.running.folders import File
from memclinic.running.programs import Program
from memclinic.running.sandbox import box
from memclinic.running.supervision import warden
from memclinic.running.supervision.processes import MB, Limits

pytestmark = pytest.mark.usefixtures("sandboxing")


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """A folder that the sandbox is shown, with a course inside it."""
    folder = tmp_path_factory.mktemp("shelf")
    (folder / "course").mkdir()
    for name in ("library.txt", "course/gradebook.db"):
        (folder / name).write_text("text")
    return folder


@pytest.fixture(scope="module")
def inside(shelf):
    sandbox = box.Sandbox([shelf / "course"])

    def inside(source, **options):
        return sandbox.run(Program("python", textwrap.dedent(source), **options))

    inside.sandbox = sandbox
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMCLINIC_SANDBOX_PATHS", f"{shelf}:{SOLUTIONS.parent.parent}")
        patch.setenv("LMS_TOKEN", "the instructor's")
        yield inside
    sandbox.stop()


def test_private_files_are_hidden_even_inside_a_folder_that_is_shown(inside, shelf, tmp_path):
    (tmp_path / "notes.txt").write_text("text")
    (cache.root() / "programs").mkdir(parents=True, exist_ok=True)
    paths = [shelf / "library.txt", shelf / "course/gradebook.db", tmp_path / "notes.txt"]
    paths += [SOLUTIONS, cache.root() / "programs"]
    assert all(path.exists() for path in paths)
    run = inside(f"import os; print(*map(os.path.exists, {list(map(str, paths))}))")
    assert run.printed.split() == ["True", "False", "False", "False", "False"]


def test_what_is_shown_is_read_only(inside, shelf):
    run = inside(f"open({str(shelf / 'library.txt')!r}, 'w')")
    assert "Read-only file system" in run.fault.message
    assert (shelf / "library.txt").read_text() == "text"


def test_the_instructors_variables_stay_outside(inside):
    run = inside("import os; print(dict(os.environ), open('/proc/self/environ').read())")
    assert "PATH" in run.printed
    assert "LMS_TOKEN" not in run.printed


def test_there_is_no_network(inside):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        run = inside(f"import socket; socket.create_connection({server.getsockname()}, 2)")
    assert run.outcome == "exception"
    assert "refused" in run.fault.message or "unreachable" in run.fault.message


def test_one_sandbox_serves_many_and_none_finds_what_another_left(inside):
    places = "['/tmp/note', '/dev/shm/note']"
    server = "open('/proc/1/stat').read().split()[21]"  # when the sandbox started
    first = inside(f"import os\nfor p in {places}: open(p, 'w').close()\nprint({server})")
    second = inside(f"import os; print({server}, *map(os.path.exists, {places}))")
    assert second.printed.split() == [first.printed.strip(), "False", "False"]


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("while True: pass", "endless-loop"),
        ("keep = []\nwhile True: keep.append(b'x' * 9_000_000)", "out-of-memory"),
        ("import os, time\nfor _ in range(9): os.fork() or time.sleep(9)\ntime.sleep(9)", "too-many-processes"),
        ("while True: print('x' * 9999)", "output-flood"),
    ],
)  # fmt: skip
def test_limits(inside, source, outcome):
    seconds = 0.5 if outcome == "endless-loop" else 10
    assert inside(source, limits=Limits(seconds, 200 * MB, processes=5)).outcome == outcome


def test_the_disk_is_bounded(inside):
    run = inside("""
        import os
        try:
            for n in range(40):
                open(f"/tmp/{n}", "wb").write(bytes(1 << 24))
        except OSError as error:
            os.remove("/tmp/0")  # room for the report
            print(error)
    """)
    assert "No space left" in run.printed
    assert inside("open('/tmp/0', 'wb').write(bytes(1 << 24))").outcome == "finished"


def test_cancelling_ends_every_process_and_keeps_the_fork_server(inside):
    server = "import os; print(open(f'/proc/{os.getppid()}/stat').read().split()[3], flush=True)\n"
    before, process = inside(server).printed, inside.sandbox._process
    idle = set(warden.descendants(process.pid))

    def cancel_once_it_has_forked():
        while len(set(warden.descendants(process.pid)) - idle) < 3 and process.poll() is None:
            time.sleep(0.01)
        inside.sandbox.cancel()

    threading.Thread(target=cancel_once_it_has_forked, daemon=True).start()
    with pytest.raises(Cancelled):
        inside("import os, time\nos.fork() or os.setsid()\ntime.sleep(99)", limits=Limits(99))
    assert set(warden.descendants(process.pid)) == idle
    with pytest.raises(Cancelled):
        inside("print('the next step of the same job')")
    inside.sandbox.resume()
    assert inside(server).printed == before
    assert inside.sandbox._process is process


def test_a_program_brings_its_modules_and_returns_what_it_wrote(inside):
    files = {"tools/word.py": File(b"WORD = 'mat'")}
    run = inside(
        "from tools.word import WORD\nprint(WORD, file=open('out', 'w'), flush=True)", files=files
    )
    assert run.files == {"out": File(b"mat\n")}


def test_workers_share_memory_under_the_filter(inside):
    run = inside("""
        import torch
        print(sum(torch.utils.data.DataLoader(torch.arange(5), num_workers=1)).item())
    """)
    assert run.printed.split()[-1] == "10", run.fault


def test_a_reply_can_hold_nothing_to_call():
    with pytest.raises(pickle.UnpicklingError):
        box.Reply(BytesIO(pickle.dumps(print))).load()


@pytest.mark.needs("gpu")
def test_the_gpu_works_inside(inside):
    run = inside("import torch; print(torch.arange(5, device='cuda').sum())", needs=("gpu",))
    assert run.outcome == "finished", run.not_run or run.fault
    assert "tensor(10, device='cuda:0')" in run.printed
