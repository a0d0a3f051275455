"""Removes what a program left in a sandbox, and says whether the next one could tell that it ran."""

import contextlib
import os
import resource
import shutil
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from memclinic.running.sandbox import mounts
from memclinic.running.supervision.processes import FORK_SERVERS

RLIMITS = sorted(getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_"))
KNOBS = ["oom_score_adj", "coredump_filter"]
EXIT_SECONDS = 5  # a process that used the GPU can take seconds to go


class Traces:
    """Make it before the first program runs."""

    def __init__(self) -> None:
        self._files, self._settings = set(_files()), _settings(os.getpid())
        self._tables = _tables()

    def remove(self) -> bool:
        """False if something is left, so that the sandbox must be replaced."""
        deadline = time.monotonic() + EXIT_SECONDS
        while strangers := kill_strangers():
            for pid in strangers:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        # A server that started a second time did so within reach of a program.
        if not all(server.is_original for server in FORK_SERVERS.values()):
            return False
        try:
            for path, _, _ in set(_files()) - self._files:
                shutil.rmtree(path, ignore_errors=True)
                with contextlib.suppress(OSError):
                    path.unlink()
            for path, _, _ in self._files:
                with contextlib.suppress(OSError):  # the places of other mounts are read-only
                    os.utime(path)
            for pid in _ours():
                os.kill(pid, signal.SIGCONT)
            unchanged = set(_files()) == self._files and _tables() == self._tables
            return unchanged and all(_settings(pid) == self._settings for pid in _ours())
        except (OSError, RecursionError):
            return False


def kill_strangers() -> set[int]:
    """Kill all but this process and the fork servers. Returns the processes that were found."""
    assert os.getpid() == 1, "this is only for a sandbox's first process"
    strangers = {int(name) for name in os.listdir("/proc") if name.isdigit()} - _ours()
    for pid in strangers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return strangers


def _ours() -> set[int]:
    return {os.getpid(), *(server.pid for server in list(FORK_SERVERS.values()) if server.pid)}


def _files(folder: Path | None = None) -> Iterator[tuple[Path, int, int]]:
    """Everything in the writable folders, which start with only the places of other mounts."""
    for path in folder.iterdir() if folder else mounts.writable():
        status = path.lstat()
        yield path, status.st_ino, status.st_mode
        if path.is_dir() and not path.is_symlink() and not (folder and path.is_mount()):
            yield from _files(path)


def _settings(pid: int) -> list[object]:
    """What one process can change for another of the same user, and its children then inherit."""
    return [
        *(resource.prlimit(pid, limit) for limit in RLIMITS),
        os.getpriority(os.PRIO_PROCESS, pid),
        os.sched_getaffinity(pid),
        os.sched_getscheduler(pid),
        *(knob.read_text() for name in KNOBS if (knob := Path(f"/proc/{pid}/{name}")).exists()),
    ]


def _tables() -> list[str]:
    """What the kernel keeps after a process has gone: System V objects, and closing connections."""
    tables = [*Path("/proc/sysvipc").glob("*"), *Path("/proc/net").glob("tcp*")]
    return [table.read_text() for table in sorted(tables)]
