"""Each way of going wrong ends one run, is named, and leaves nothing behind."""

import os

import psutil
import pytest
from memclinic.running.supervision import processes

COMPILER = pytest.mark.needs("compiler")
LOCK_TWICE = """import ctypes
c, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
c.pthread_mutex_lock(mutex); c.pthread_mutex_lock(mutex)"""


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        ("import ctypes\nctypes.string_at(0)", "segfault", "Segmentation fault"),
        ("import os\nos.abort()", "abort", "Aborted"),
        ("import os\nos._exit(0)", "exit", "os._exit"),
        ("import sys\nsys.exit(3)", "exit", "status 3"),
        ("x = 0\nwhile True: x += 1", "endless-loop", "Endless loop"),
        (LOCK_TWICE, "deadlock", "Deadlock"),
        ("x = 0\ninput('name? ')", "input", "input()"),
        ("x = 0\nwhile True: print('x' * 999)", "output-flood", "Flood"),
        ("kept = []\nwhile True: kept.append(b'x' * 2**22)", "out-of-memory", "Runaway allocation"),
        ("import torch\ntorch.empty(2**50)", "out-of-memory", "Out of memory"),
        ("x = 0\n1 / x", "exception", "ZeroDivisionError at line 2"),
        ("x = 0\ndef f(:", "compile-error", "SyntaxError at line 2"),
        (
            "import os, time\n[os.fork() for _ in range(4)]; time.sleep(9)",
            "too-many-processes",
            "forking",
        ),
    ],
)
def test_python(run, source, kind, words):
    seconds = 1 if kind in ("endless-loop", "deadlock") else 20
    result = run("python", source, seconds=seconds, memory_bytes=200 << 20, processes=8)
    assert result.outcome == kind
    assert words in result.fault.message
    assert run("python", "print('fine')").printed == "fine\n"


@COMPILER
@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("*(volatile int*)0 = 1;", "segfault"),
        ("std::abort();", "abort"),
        ("torch::ones({2}) + torch::ones({3});", "exception"),
        ("for (volatile bool on = true; on;) {}", "endless-loop"),
        ("std::mutex m; m.lock(); m.lock();", "deadlock"),
        ("int n; std::cin >> n;", "input"),
        ("std::function<void()> f = [&] { f(); }; f();", "stack-overflow"),
        ("torch::ones({2}).nonsense();", "compile-error"),
        ("std::vector<std::unique_ptr<int>> a, b = a;", "compile-error"),
    ],
)
def test_cpp_names_the_line(run, statement, kind):
    seconds = 2 if kind in ("endless-loop", "deadlock") else 20
    result = run(
        "cpp", f"#include <torch/torch.h>\nint main() {{\n{statement}\n}}", seconds=seconds
    )
    assert (result.outcome, list(result.fault.lines)) == (kind, [3])


@COMPILER
def test_missing_main(run):
    assert "no main()" in run("cpp", "int f() { return 1; }").fault.message


@COMPILER
def test_all_of_torch_h_is_there(run):
    source = "#include <torch/torch.h>\nint main() { std::cout << torch::nn::Linear(2, 3)(torch::ones({2})).sizes(); }"
    assert run("cpp", source, seconds=60).printed == "[3]"


def test_output_before_a_crash_is_kept_and_stderr_is_no_fault(run):
    assert (
        run("python", "import os\nprint('last words', end=''); os.abort()").printed == "last words"
    )
    assert run("python", "import sys\nprint('Error!', file=sys.stderr)").outcome == "finished"


def test_a_daemon_does_not_outlive_its_run(run):
    source = """
        import subprocess
        print(subprocess.Popen(["sleep", "300"], start_new_session=True).pid)
        """
    assert not psutil.pid_exists(int(run("python", source).printed))


def test_a_dead_fork_server_is_replaced(run):
    run("python", "")
    server = processes.fork_server()._process
    os.kill(server.pid, 9)
    server.wait()
    assert run("python", "print(1)").printed == "1\n"


@pytest.mark.needs("gpu")
@pytest.mark.parametrize("ending", ["print(x.sum())", ""])
def test_sticky_cuda_error(run, ending):
    source = f"import torch\nx = torch.ones(3).cuda()[torch.tensor([7]).cuda()]\n{ending}"
    result = run("python", source, needs=("gpu",))
    assert result.outcome == "cuda-error"
    assert "device-side assert" in result.fault.message
    after = run("python", "import torch\nprint(torch.ones(3).cuda().sum().item())", needs=("gpu",))
    assert after.printed == "3.0\n"


@pytest.mark.needs("gpu", "nvcc")
def test_unchecked_kernel_fault_in_a_cuda_program(run):
    result = run(
        "cuda", "__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, 1>>>((int*)64); }"
    )
    assert result.outcome == "cuda-error"


@pytest.mark.needs("compiler", "nvcc")
def test_cuda_compile_errors_need_no_gpu(run):
    result = run("cuda", "__global__ void k() {\n  nonsense();\n}\nint main() {}")
    assert (result.outcome, list(result.fault.lines)) == ("compile-error", [2])


def test_a_log_names_our_files_without_their_folder(run):
    log = run("python", "import memclinic\nmemclinic.overlap(1, 2)").fault.log
    assert 'File "memclinic/memory/sharing.py"' in log


def test_a_run_leaves_no_file_of_openmp_in_shared_memory(run):
    source = """
    import os
    name = f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}"
    open(name, "a").close()  # as conda's OpenMP does, and pip's does not
    print(name)
    """
    name = run("python", source).printed.strip()
    assert name.startswith("/dev/shm/") and not os.path.exists(name)
