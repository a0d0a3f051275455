"""Supervises one child process and everything that it starts.

The parent sends a job as a line of JSON on a socket and gets a line back. If the socket closes
first, because the parent was interrupted or killed, the child is stopped. Only the standard
library is used, so that `python -I -S warden.py` starts at once. Until it replies, it sends a space every
second, which shows that it is still watching.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import resource
import select
import signal
import socket
import sys
import termios
import time
from collections.abc import Callable
from typing import Any

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 1, 4, 15, 36
NAME = "clinic-warden"  # by which it is known from outside a sandbox, as is the fork server
WHERE_ARE_YOU = signal.SIGUSR2  # the guard answers with the line that is running
POLL_SECONDS = 0.02
Job = dict[str, Any]


def serve(parent: socket.socket, start: Callable[[Job], None]) -> None:
    """Run one job. `start` is called in the child and does not return."""
    with parent.makefile("rb") as lines:
        job = json.loads(lines.readline())
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # daemons become our children, not init's
    allow_inspection(False)
    rename(NAME)
    _show_life(parent)
    output, child_output = os.pipe()
    keyboard, typed = os.pipe()
    os.write(typed, b" ")  # once this byte has gone, the child is waiting for a keyboard
    pid = os.fork()
    if pid == 0:
        try:
            rename("python")
            _prepare_child(job, keyboard, child_output)
            start(job)
        except BaseException as error:
            os.write(2, f"could not start: {error!r}\n".encode())
        finally:
            os._exit(127)
    os.close(child_output)
    watch = _Watch(job, pid, output, keyboard)
    try:
        result = watch.until_the_end(parent)
    finally:
        kill_descendants()
        _forget(watch.seen)
    with contextlib.suppress(OSError):
        parent.sendall(json.dumps(result).encode() + b"\n")


def rename(name: str) -> None:
    ctypes.CDLL(None).prctl(PR_SET_NAME, name.encode())


def _show_life(parent: socket.socket) -> None:
    with contextlib.suppress(OSError):
        parent.send(b" ", socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)


def is_suspended_warden(pid: int) -> bool:
    name, _, fields = _proc(pid, "stat").partition("(")[2].rpartition(") ")
    return name == NAME and fields[:1] in ("T", "t")


def _forget(pids: set[int]) -> None:
    """LLVM's OpenMP makes a file for each process, and removes it only at a normal exit."""
    for pid in pids:
        with contextlib.suppress(OSError):
            os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}")


def allow_inspection(allowed: bool) -> None:
    """Whether the user's other processes may trace this one, or open its memory and its files."""
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, ctypes.c_ulong(allowed))


def _prepare_child(job: Job, keyboard: int, output: int) -> None:
    allow_inspection(True)
    os.setsid()
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(os.open(job["stdin"], os.O_RDONLY) if job["stdin"] else keyboard, 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.closerange(3, 1024)
    os.chdir(job["cwd"])
    os.environ.clear()
    os.environ.update(job["env"])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if job["file_bytes"]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (job["file_bytes"], job["file_bytes"]))
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)


class _Watch:
    def __init__(self, job: Job, pid: int, output: int, keyboard: int) -> None:
        self.job, self.pid, self.output, self.keyboard = job, pid, output, keyboard
        self.printed = bytearray()
        self.started = time.monotonic()
        self.inherited = resident_bytes(os.getpid())
        self.peak = 0
        self.seen = {pid}

    def until_the_end(self, parent: socket.socket) -> dict[str, Any]:
        sources: list[Any] = [parent, self.output]
        with contextlib.suppress(OSError, AttributeError):
            sources.append(os.pidfd_open(self.pid))  # only to wake at once when the child ends
        stopped, checked, shown = None, 0.0, time.monotonic()
        while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            ready = select.select(sources, [], [], POLL_SECONDS)[0]
            if parent in ready:
                return {"stopped": "interrupted", "status": None, "output": "", "peak": self.peak}
            if self.output in ready and not self._read():
                sources.remove(self.output)
            if time.monotonic() - checked > POLL_SECONDS or self._flooded():
                checked = time.monotonic()
                if stopped := self._broken_limit():
                    self._ask_where()
                    break
                if checked - shown > 1:
                    shown = checked
                    _show_life(parent)
        kill_descendants()
        while not self._flooded() and select.select([self.output], [], [], 0)[0] and self._read():
            pass
        return {
            "stopped": stopped or ("output-flood" if self._flooded() else None),
            "status": None if stopped else os.waitstatus_to_exitcode(ended[1]),
            "output": self.printed[: self.job["output_bytes"]].decode(errors="replace"),
            "peak": self.peak,
        }

    def _read(self) -> bool:
        chunk = os.read(self.output, 1 << 16)
        self.printed += chunk
        return bool(chunk)

    def _flooded(self) -> bool:
        return len(self.printed) > self.job["output_bytes"]

    def _broken_limit(self) -> str | None:
        family = descendants(os.getpid())
        self.seen.update(family)
        self.peak = max(
            self.peak, sum(max(resident_bytes(pid) - self.inherited, 0) for pid in family)
        )
        if self._flooded():
            return "output-flood"
        if self.peak > self.job["memory_bytes"]:
            return "out-of-memory"
        if len(family) > self.job["processes"]:
            return "too-many-processes"
        if fcntl.ioctl(self.keyboard, termios.FIONREAD, bytes(4)) == bytes(4):
            return "input"
        # Time spent queueing for a core is the machine's doing, not the program's.
        queued = queued_seconds(self.pid)
        elapsed = time.monotonic() - self.started
        if elapsed - queued > self.job["seconds"] or elapsed > 10 * self.job["seconds"]:
            before = sum(map(_ticks, family))
            time.sleep(0.4)
            return "endless-loop" if sum(map(_ticks, family)) - before > 2 else "deadlock"
        return None

    def _ask_where(self) -> None:
        os.kill(self.pid, WHERE_ARE_YOU)
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and not os.waitpid(self.pid, os.WNOHANG)[0]:
            time.sleep(0.005)


def _proc(pid: int | str, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _stat(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the state onwards."""
    return _proc(pid, "stat").rpartition(")")[2].split()


def _ticks(pid: int) -> int:
    return sum(map(int, _stat(pid)[11:15]))


def queued_seconds(pid: int) -> float:
    return int((_proc(pid, "schedstat") or "0 0").split()[1]) / 1e9


def resident_bytes(pid: int) -> int:
    """Resident bytes that no file backs."""
    fields = dict(line.partition(":")[::2] for line in _proc(pid, "status").splitlines())
    names = ("RssAnon", "RssShmem") if "RssAnon" in fields else ("VmRSS",)
    return sum(int(fields.get(name, "0").split()[0]) for name in names) * 1024


def _children(pid: int) -> list[int]:
    if not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
        everyone = filter(str.isdigit, os.listdir("/proc"))
        return [int(other) for other in everyone if _stat(other)[1:2] == [str(pid)]]
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(child) for tid in threads for child in _proc(pid, f"task/{tid}/children").split()]


def descendants(pid: int, generations: int = sys.maxsize) -> list[int]:
    found: list[int] = []
    latest = [pid]
    while latest and generations:
        latest = [child for parent in latest for child in _children(parent)]
        found, generations = found + latest, generations - 1
    return found


def kill_descendants() -> None:
    while family := descendants(os.getpid()):
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(-1, 0)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _execute(job: Job) -> None:
    os.execvp(job["argv"][0], job["argv"])


if __name__ == "__main__":
    serve(socket.socket(fileno=sys.stdin.fileno()), _execute)
