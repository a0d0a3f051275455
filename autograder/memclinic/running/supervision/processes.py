"""Starting supervised children: a command under its own warden, or Python from the fork server."""

import atexit
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from memclinic.errors import RunnerFault
from memclinic.running import editions
from memclinic.running.supervision import crews

MB = 1 << 20
WARDEN = Path(__file__).with_name("warden.py")
# How long a warden in a sandbox may take to start, and then stay silent, before it counts as lost.
START_SECONDS, SILENCE_SECONDS = 120, 15
FORKS = "memclinic.running.child.forks"
# Another Python is given this package alone, and none of the packages that are installed beside it.
BORROW_PACKAGE = f"""
import importlib.util, runpy, sys
del sys.path[0]
spec = importlib.util.spec_from_file_location("memclinic", {str(WARDEN.parents[2] / "__init__.py")!r})
sys.modules["memclinic"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["memclinic"])
runpy.run_module({FORKS!r}, run_name="__main__")
"""


@dataclass(frozen=True)
class Limits:
    """The defaults suit an answer, and keep a kernel and its check inside 2 GB."""

    seconds: float = 10
    memory_bytes: int = 900 * MB
    output_bytes: int = MB
    file_bytes: int | None = 256 * MB
    processes: int = 64
    stdin: str | None = None  # a file to read; with none, any read ends the run


@dataclass(frozen=True)
class Ending:
    stopped: str | None  # the limit that was broken
    status: int | None  # the exit status, or minus the signal
    output: str
    peak: int = 0  # bytes of memory, sampled


_on_warden_lost: list[Callable[[], None]] = []


def supervise_wardens(on_lost: Callable[[], None]) -> None:
    """From now on, call `on_lost` when a warden dies or falls silent. It must end what is left running."""
    _on_warden_lost.append(on_lost)


def run_command(
    argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str], limits: Limits
) -> Ending:
    ours, theirs = socket.socketpair()
    with theirs:
        warden = subprocess.Popen(
            [sys.executable, "-I", "-S", str(WARDEN)],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # Jupyter's interrupt goes to the kernel's whole group
        )
    try:
        return _converse(ours, {"argv": list(map(str, argv))}, cwd, env, limits)
    finally:
        warden.wait()


class ForkServer:
    """A process that has imported torch, NumPy and OpenCV and never touches CUDA. See child/forks.py."""

    def __init__(self, python: str = "") -> None:
        self._python = python
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._starts = 0
        atexit.register(self.stop)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def is_original(self) -> bool:
        """Whether it has never died."""
        alive = self._process is not None and self._process.poll() is None
        return self._starts == (1 if alive else 0)

    def start(self, guard: Path | None) -> None:
        """Get ready ahead of the first run, which otherwise does this itself."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start(guard)

    def run(
        self,
        task: dict[str, Any],
        guard: Path | None,
        cwd: Path,
        env: Mapping[str, str],
        limits: Limits,
    ) -> Ending:
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            if self._process is None or self._process.poll() is not None:
                self._start(guard)
            socket.send_fds(self._control, [b"o" if task["optimizes"] else b"j"], [theirs.fileno()])
        return _converse(ours, task, cwd, env, limits)

    def _start(self, guard: Path | None) -> None:
        self._starts += 1
        argv, env = [sys.executable, "-P", "-m", FORKS], dict(os.environ)
        if self._python:
            argv = [self._python, "-c", BORROW_PACKAGE]
            env = editions.environment_for_another_python()
        env["MPLBACKEND"] = "agg"
        self._control, theirs = socket.socketpair()
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
            if guard:  # through a link, because LD_PRELOAD cannot hold a path with a space
                (link := Path(folder, guard.name)).symlink_to(guard)
                env["LD_PRELOAD"] = f"{link} {env.get('LD_PRELOAD', '')}".strip()
            with theirs:
                self._process = subprocess.Popen(
                    argv, stdin=theirs.fileno(), stdout=log, stderr=log, env=env,
                    cwd="/" if self._python else None, start_new_session=True,
                )  # fmt: skip
            ready = b""
            try:
                ready = self._control.recv(1)
            finally:
                if not ready:
                    self.stop()
            if not ready:
                log.seek(0)
                reason = log.read().decode(errors="replace")[-2000:]
                python = self._python or "Python"
                raise RunnerFault(f"{python} could not import torch, NumPy and OpenCV:\n{reason}")

    def stop(self) -> None:
        if self._process is not None:
            self._control.close()
            self._process.kill()
            self._process.wait()
            self._process = None


def _converse(
    warden: socket.socket, task: dict[str, Any], cwd: Path, env: Mapping[str, str], limits: Limits
) -> Ending:
    job = {**task, **asdict(limits), "cwd": str(cwd), "env": dict(env)}
    with warden, warden.makefile("rb") as replies:
        try:
            warden.settimeout(START_SECONDS if _on_warden_lost else None)
            warden.sendall(json.dumps(job).encode() + b"\n")
            crews.enlist(warden)
            replies.peek(1)  # before the first sign of life, no code of the job's has run
            warden.settimeout(SILENCE_SECONDS if _on_warden_lost else None)
            reply = replies.readline()  # each space before it is a sign of life
        except KeyboardInterrupt:
            warden.shutdown(socket.SHUT_WR)
            replies.readline()  # arrives once nothing is left running
            raise
        except (ConnectionError, TimeoutError):
            reply = b""
    if not reply.endswith(b"\n"):
        for on_lost in _on_warden_lost:
            on_lost()
        return Ending("warden-lost", None, "")
    if (ending := Ending(**json.loads(reply))).stopped == "interrupted":  # by this thread's crew
        raise KeyboardInterrupt
    return ending


FORK_SERVERS = {"": ForkServer()}  # by interpreter; each starts on first use


def fork_server(python: str = "") -> ForkServer:
    return FORK_SERVERS.get(python) or FORK_SERVERS.setdefault(python, ForkServer(python))
