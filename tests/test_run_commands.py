"""`memclinic run -- COMMAND`: the terminal, statuses, children, reports, and the allocator."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from guarded import RUN, blamed, compile_to, guarded, marked, users_frames
from memclinic.cli.run import _split
from memclinic.running import toolchain

pytestmark = pytest.mark.needs("compiler")
KERNELS = pytest.mark.parametrize("regions", ["1", "0"], ids=["this kernel", "an older kernel"])


@pytest.fixture(scope="module")
def heap(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("my build") / "heap", "heap.cpp", "-g", "-std=c++17")


def on(regions):
    return {**os.environ, "MEMCLINIC_GUARD_REGIONS": regions}


@pytest.mark.parametrize(
    ("before", "after", "files", "words"),
    [
        ([], ["python", "a.py"], [], ["python", "a.py"]),
        (["a.py"], ["b.py", "--", "-x"], ["a.py"], ["b.py", "--", "-x"]),
        (["a.py", "b.py"], [], ["a.py"], ["b.py"]),
        (["a.cpp", "b.cu"], ["c.cpp"], ["a.cpp", "b.cu"], ["c.cpp"]),
        ([], ["a.cpp", "b.cpp"], ["a.cpp"], ["b.cpp"]),
        (["/bin/true"], ["a"], [], ["/bin/true", "a"]),
    ],
)
def test_files_are_told_from_a_command(before, after, files, words):
    paths, rest = _split(before, after)
    assert (list(map(str, paths)), rest) == (files, words)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Give a command"),
        (["--", "no-such-program"], "Cannot run no-such-program"),
        (["python", "a.py"], "Put `--` before"),
        (["."], "build the project"),
        (["-lm", "--", "true"], "are for C++ sources"),
        (["--json", "a.cpp", "b.cpp"], "is a source file"),
        (["--html", "absent/report.html", "--", "touch", "ran"], "cannot write"),
    ],
)
def test_bad_input_runs_nothing(command, tmp_path, arguments, said):
    done = command("run", *arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert said in done.stderr


def test_streams_arguments_and_status_are_the_commands():
    ran = guarded(
        "sh", "-c", 'cat; echo "$@" >&2; exit 7', "sh", "--log", "--", "a b", input="typed"
    )
    assert (ran.status, ran.stdout, ran.stderr) == (7, "typed", "--log -- a b\n")


WAITS = "import time\ntry:\n print('ready'); time.sleep(600)\nexcept KeyboardInterrupt:\n time.sleep(.3); exit(5)"


def test_ctrl_c_on_a_terminal_reaches_the_command_once():
    terminal, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *RUN, "--", sys.executable, "-c", WAITS]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        os.write(terminal, b"\x03")
        assert running.wait(60) == 5
    os.close(terminal)
    os.close(theirs)


def test_a_signal_to_us_is_passed_on():
    with subprocess.Popen(
        [*RUN, "--", "sh", "-c", "echo; exec sleep 600"], stdout=subprocess.PIPE
    ) as running:
        running.stdout.readline()
        running.terminate()
        assert running.wait(60) == 128 + signal.SIGTERM


def test_limits_apply_when_asked_for(heap):
    stopped = guarded(heap, "hoard", flags=["--memory", "60"]).only
    assert (stopped["kind"], users_frames(stopped["stacks"][0])[0][2]) == ("out-of-memory", "main")
    assert guarded("sleep", "600", flags=["--seconds", "0.2"]).only["kind"] == "time-limit"


@KERNELS
@pytest.mark.parametrize("size", [12, 40_000, 3_000_000])
def test_blocks_of_each_size(heap, regions, size):
    assert blamed(guarded(heap, "dangle", size, env=on(regions)).only) == marked(
        "heap.cpp", "dangle"
    )
    assert (
        f"Byte {size:,}, past its end"
        in guarded(heap, "beyond", size, env=on(regions)).only["detail"]
    )


@KERNELS
def test_no_block_loses_its_contents(heap, regions):
    assert guarded(heap, "shuffle", env=on(regions)).is_clean


def test_many_live_blocks_are_guarded_or_that_is_said(heap):
    old = guarded(heap, "many", 30_000, env=on("0"))
    assert old.kinds == []
    assert "too many were in use" in old.stderr
    release = tuple(map(int, os.uname().release.split(".")[:2]))
    new = guarded(heap, "many", 70_000)
    assert new.kinds == ["use-after-free"] or (release < (6, 13) and new.notes)


@KERNELS
def test_records_and_addresses_are_recycled(heap, regions):
    sparse = guarded(heap, "sparse", 300_000 if regions == "1" else 120_000, env=on(regions))
    assert (blamed(sparse.only), sparse.notes) == (marked("heap.cpp", "dangle"), [])
    assert "so long ago" in guarded(heap, "round", 400, env=on(regions)).only["detail"]
    assert blamed(guarded(heap, "round", 1300, env=on(regions)).only) == marked(
        "heap.cpp", "dangle"
    )


def test_memory_stays_flat_past_600_000_blocks(heap):
    ran = guarded(heap, "long", 310_000)
    before, after = map(int, ran.stdout.split())
    assert after < before * 1.05
    assert blamed(ran.only) == marked("heap.cpp", "dangle")


@pytest.mark.parametrize(
    ("mode", "kind", "said"),
    [
        ("string", "use-after-free", "A std::string's text (41 bytes)"),
        ("twice", "double-free", "freed again at heap.cpp:"),
        ("unmap", "use-after-unmap", "frames.bin (8,192 bytes) was mapped at heap.cpp:"),
        ("read-only", "read-only", "read-only, and was written at heap.cpp:"),
        ("truncated", "beyond-the-file", "that the file does not have"),
        ("null", "segfault", "null pointer"),
        ("recurse", "stack-overflow", "recursion"),
        ("child", "use-after-free", "read after that, at heap.cpp:"),
    ],
)
def test_each_kind_of_fault(heap, tmp_path, mode, kind, said):
    finding = guarded(heap, mode, cwd=tmp_path).only
    assert finding["kind"] == kind
    assert said in finding["detail"]


def test_a_librarys_fork_handlers_may_allocate(tmp_path):
    library = compile_to(
        tmp_path / "libhandlers.so", "fork_handlers.c", "-DLIBRARY", "-shared", "-fPIC"
    )
    program = compile_to(tmp_path / "forks", "fork_handlers.c", "-Wl,--no-as-needed", library)
    ran = guarded(program, flags=["--seconds", "20"])
    assert ran.is_clean, ran.stderr
    assert ran.stdout == "2 2"


@pytest.mark.parametrize("mode", ["remap", "recover", "too-much"])
def test_unusual_but_right_programs(heap, tmp_path, mode):
    assert guarded(heap, mode, cwd=tmp_path).is_clean


def test_a_script_cannot_hide_a_fault_and_each_is_told_once(heap, tmp_path):
    script = tmp_path / "all.sh"
    script.write_text(
        'for i in 1 2; do "$1" dangle 12; done\nenv -i "$1" twice\nLD_PRELOAD= "$1" null\nexit 0'
    )
    script.chmod(0o755)
    ran = guarded(script, heap)
    assert (ran.status, ran.kinds) == (1, ["use-after-free", "double-free", "segfault"])


def test_what_cannot_be_guarded_is_said(tmp_path):
    (tmp_path / "main.c").write_text("int main() { return 0; }")
    static = compile_to(tmp_path / "static", tmp_path / "main.c", "-static")
    for command in ([static], ["sh", "-c", f"{static}; true"]):
        ran = guarded(*command)
        assert "static was not guarded" in ran.stderr
        assert (ran.status, len(ran.notes)) == (0, 1)
    (tmp_path / "own.c").write_text(
        "void *__libc_malloc(unsigned long);\nvoid *malloc(unsigned long n) { return __libc_malloc(n); }\nint main() {}"
    )
    assert "a malloc of its own" in guarded(compile_to(tmp_path / "own", tmp_path / "own.c")).stderr


def test_without_debug_information(heap, tmp_path):
    for flag, place in (("--strip-debug", "in dangle (bare)"), ("--strip-all", "in 0x")):
        subprocess.run([toolchain.tool("strip"), flag, heap, "-o", tmp_path / "bare"], check=True)
        finding = guarded(tmp_path / "bare", "dangle", 12).only
        assert f"freed {place}" in finding["detail"]
        assert "Compile it with -g" in finding["advice"][0]


def test_the_page_keeps_the_users_text_as_text(heap, tmp_path):
    guarded(heap, "dangle", "12<script>", flags=["--html", tmp_path / "report.html"])
    page = (tmp_path / "report.html").read_text()
    assert "Use after free." in page
    assert "static_cast&lt;char*&gt;(malloc(size))" in page
    assert "<script>" not in page


def test_unguarded(heap):
    assert guarded(heap, "many", 0, flags=["--unguarded"]).is_clean
