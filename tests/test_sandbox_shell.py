"""Shell commands in a sandbox: their files, the system-call filter, and what becomes of a warden.

They need no fork server, so a sandbox that must be replaced costs little here.
"""

import errno
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from memclinic.errors import UnusableInput
from memclinic.running import folders, terminal
from memclinic.running.folders import File
from memclinic.running.programs import Program
from memclinic.running.sandbox import box, syscalls
from memclinic.running.supervision import processes


@pytest.fixture(scope="module")
def shell(sandboxing):
    sandbox = box.Sandbox()

    def shell(source, **options):
        return sandbox.run(Program("sh", source, **options))

    yield shell
    sandbox.stop()


def test_only_what_changed_comes_back(shell):
    files = {name: File(b"old\n") for name in ("kept", "edited", "gone", "in/deep")}
    files["tool"] = File(b"#!/bin/sh\ncat in/deep", executable=True)
    run = shell("./tool; rm gone; echo new > edited; sleep .02; cp tool in/copy", files=files)
    assert run.printed == "old\n"
    assert list(run.files.items()) == [("edited", File(b"new\n")), ("in/copy", files["tool"])]
    assert run.removed == ("gone",)
    assert shell("ls -A; touch made").files == {}


def test_the_order_of_files_tells_make_which_is_newer(shell):
    source, product = {"a": File(b"")}, {"b": File(b"")}
    test = "[ a -nt b ] && echo stale || echo fresh"
    assert shell(test, files=source | product).printed == "fresh\n"
    assert shell(test, files=product | source).printed == "stale\n"


def test_links_pipes_and_huge_files_are_named_and_stay_behind(shell):
    run = shell(
        "ln -s /etc/os-release link; ln -s /usr up; mkfifo pipe; truncate -s 17M big; : > ok",
        files={},
    )
    assert list(run.files) == ["ok"]
    assert "'big', 'link', 'pipe', 'up'" in run.caveat


@pytest.mark.parametrize(
    "name", ["", "/a", "../a", "a/../b", "a//b", "a\\b", "C:a", "nul.txt", "a\n", "a" * 300]
)
def test_a_name_that_could_lead_elsewhere_is_refused(tmp_path, name):
    with pytest.raises(UnusableInput, match="cannot be the name"):
        folders.write(tmp_path, {name: File(b"")})


def test_too_much_is_refused_and_nothing_is_written_through_a_link(tmp_path):
    (tmp_path / "mine").write_text("kept")
    (tmp_path / "link").symlink_to("mine")
    for files, cause in [
        ({"first": File(b""), "link": File(b"")}, "through a link"),
        ({"a": File(b""), "a/b": File(b"")}, "both a file and a folder"),
        ({"a": File(bytes(folders.MOST_BYTES + 1))}, "16 MB"),
        ({str(n): File(b"") for n in range(501)}, "limit is 500"),
    ]:
        with pytest.raises(UnusableInput, match=cause):
            folders.write(tmp_path, files)
    assert folders.read(tmp_path) == ({"mine": File(b"kept")}, ["link"])


def test_the_filter_refuses_what_no_lesson_needs(shell):
    seccomp = pytest.importorskip("pyseccomp")
    calls = {  # each would do nothing, or fail in another way, without the filter
        "unshare": (0,),
        "keyctl": (-1,),
        "bpf": (-1, 0, 0),
        "io_uring_setup": (0, 0),
        "perf_event_open": (0, 0, 0, 0, 0),
        "userfaultfd": (-1,),
        "mount": (0, 0, 0, 0, 0),
        "mq_open": (0, 0),
        "socket": (38, -1, 0),  # the kernel's own cryptography
        "clone": (0x10000200, 0),  # a user namespace
        "prlimit64": (1, 0, 1, 0),
        "setpriority": (0, 1 << 30, 0),
    }
    numbered = [(seccomp.resolve_syscall(seccomp.Arch.NATIVE, n), *a) for n, a in calls.items()]
    script = f"""import ctypes
libc = ctypes.CDLL(None, use_errno=True)
for call in {numbered}:
    print(libc.syscall(*map(ctypes.c_long, call)) and ctypes.get_errno())
"""
    run = shell("python -S calls.py", files={"calls.py": File(script.encode())})
    assert dict(zip(calls, map(int, run.printed.split()), strict=True)) == dict.fromkeys(
        calls, errno.ENOSYS
    )


def test_no_sandbox_starts_without_the_filter(sandboxing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(syscalls, "compiled", lambda: bytes([255] * 8))
        assert "system-call filter" in box.obstacle()
    monkeypatch.setattr(syscalls, "compiled", syscalls.compiled.__wrapped__)
    monkeypatch.setitem(sys.modules, "pyseccomp", None)
    assert "libseccomp2" in box.obstacle()


@pytest.mark.needs("gdb", "valgrind")
def test_debuggers_work_under_the_filter(shell):
    run = shell(
        "gdb -q -batch -ex starti -ex continue /bin/true; valgrind --tool=none -q echo seen"
    )
    assert "exited normally" in run.printed
    assert run.printed.endswith("seen\n")


@pytest.mark.needs("compiler")
def test_the_guard_works_in_a_shell(shell):
    source = (
        b"#include <stdlib.h>\nint main() {\n  int* p = malloc(4);\n  free(p);\n  return *p;\n}\n"
    )
    run = shell("gcc -g a.c && memclinic run -- ./a.out", files={"a.c": File(source)})
    assert "after free" in run.printed.lower().replace("-", " "), run.printed
    assert "a.c:5" in run.printed


def test_a_silent_warden_is_given_up(monkeypatch):
    lost = []
    monkeypatch.setattr(processes, "_on_warden_lost", [lambda: lost.append(True)])
    monkeypatch.setattr(processes, "SILENCE_SECONDS", 0.05)
    ours, wardens = socket.socketpair()
    with wardens:
        wardens.send(b" ")
        assert processes._converse(ours, {}, Path(), {}, terminal.LIMITS).stopped == "warden-lost"
    assert lost


@pytest.mark.parametrize("signal", ["STOP", "KILL"])
def test_a_program_that_disables_its_warden_is_ended(shell, signal):
    run = shell(f"setsid sleep 99 & kill -{signal} $PPID; sleep 99")
    assert run.outcome == "warden-lost"
    assert "sleep" not in shell("cat /proc/[0-9]*/comm").printed


def test_the_sandboxs_own_processes_are_out_of_reach(shell):
    source = (
        "for s in INT STOP KILL; do kill -$s 1; done; for p in 1 $PPID; do : < /proc/$p/mem; done"
    )
    run = shell(f"{source}; sleep 9", limits=replace(terminal.LIMITS, seconds=0.2))
    assert run.printed.count("Permission denied") == 2
    assert run.outcome == "deadlock"


@pytest.mark.parametrize(
    ("leave", "look"),
    [
        ("chmod 500 /dev/shm", "stat -c %a /dev/shm"),
        ("touch -d 2001-01-01 /dev/shm", "stat -c %y /dev/shm | grep -c ^2001"),
        ("ipcmk -M 1", "ipcs -m"),
        ("chrt --idle -p 0 1", "cut -d' ' -f41 /proc/1/stat"),
    ],
)
def test_the_next_program_cannot_tell_what_the_last_one_did(shell, leave, look):
    before = shell(look).printed
    assert shell(f"{leave} > /dev/null; {look}").printed != before
    assert shell(look).printed == before
