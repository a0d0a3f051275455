"""The first process of a sandbox: runs each program that it is sent, then removes every trace of it."""

import contextlib
import os
import resource
import shutil
import signal
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from memclinic.running import machine, programs
from memclinic.running.sandbox import mounts
from memclinic.running.supervision import warden
from memclinic.running.supervision.processes import FORK_SERVERS

MOST_THREADS = 4096  # a backstop for forking that outruns the warden's count
RLIMITS = sorted(getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_"))


def main() -> None:
    connection = Connection(os.dup(0))
    machine.find("gpu")
    ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    if ceiling == resource.RLIM_INFINITY or ceiling > MOST_THREADS:
        resource.setrlimit(resource.RLIMIT_NPROC, (MOST_THREADS, MOST_THREADS))
    warden.allow_inspection(False)
    files, settings = set(_files()), _settings(os.getpid())
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    connection.send("ready")
    while True:
        try:
            program = connection.recv()
        except EOFError:
            return
        try:
            reply: programs.Run | str = programs.run(program)
        except Exception as error:
            connection.send((f"{type(error).__name__}: {error}", False))
        else:
            connection.send((reply, _restored(files, settings)))


def _restored(files: set[tuple[Path, int, int]], settings: list[object]) -> bool:
    """Remove the files that a program left. True if the next one could not tell that it ran."""
    ours = {os.getpid(), *(server.pid for server in FORK_SERVERS.values() if server.pid)}
    deadline = time.monotonic() + 1  # its warden is still exiting
    while {int(name) for name in os.listdir("/proc") if name.isdigit()} != ours:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    try:
        for path, _, _ in set(_files()) - files:
            shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                path.unlink()
        for pid in ours:
            os.kill(pid, signal.SIGCONT)
        return set(_files()) == files and all(_settings(pid) == settings for pid in ours)
    except (OSError, RecursionError):
        return False


def _files(folder: Path | None = None) -> Iterator[tuple[Path, int, int]]:
    """Everything in the writable folders, which start with only the places of other mounts."""
    for path in folder.iterdir() if folder else mounts.writable():
        status = path.lstat()
        yield path, status.st_ino, status.st_mode
        if path.is_dir() and not path.is_symlink() and not (folder and path.is_mount()):
            yield from _files(path)


def _settings(pid: int) -> list[object]:
    """What one process can change for another of the same user, or leave behind in the kernel."""
    return [
        *(resource.prlimit(pid, limit) for limit in RLIMITS),
        os.getpriority(os.PRIO_PROCESS, pid),
        *(table.read_text() for table in sorted(Path("/proc/sysvipc").glob("*"))),
    ]


if __name__ == "__main__":
    main()
