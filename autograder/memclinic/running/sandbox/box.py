"""Runs programs inside bubblewrap. The checks, and what they expect, stay outside.

Importing torch takes far longer than an answer, so a sandbox serves one program after another.
It is replaced whenever a program leaves a trace that cannot be removed; see traces.py.
"""

import contextlib
import dataclasses
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from memclinic.errors import Cancelled, RunnerFault, UnusableInput
from memclinic.running import editions, folders, machine, programs, toolchain
from memclinic.running.build import builds
from memclinic.running.programs import Program, Run
from memclinic.running.reports.faults import Fault
from memclinic.running.sandbox import inside, mounts, products, shares, syscalls
from memclinic.running.sandbox.gpu_memory import GAUGE
from memclinic.running.sandbox.shares import GPU_BYTES as GPU_BYTES
from memclinic.running.supervision import warden
from memclinic.running.supervision.processes import MB

PATIENCE_SECONDS = 900  # the wardens inside enforce the real limits
LOOK_SECONDS = 0.1
GRACE_SECONDS = 3  # for an interrupted sandbox to clear itself, before it is killed
MOST_REPLY_BYTES = 1000 * MB
ARRAY_PARTS = {"ndarray", "dtype", "scalar", "_reconstruct", "_frombuffer"}
UNSUPERVISED = Fault(
    "warden-lost",
    "The run was killed.",
    "Something ended or suspended the process that supervised it.",
)


def _launch(private: Sequence[Path], *python: str, **options: Any) -> subprocess.Popen[bytes]:
    machine.gpu_name()  # the driver makes some of its device files on first use
    with tempfile.TemporaryFile(buffering=0) as rules:
        rules.write(syscalls.compiled())
        rules.seek(0)
        argv = [
            toolchain.tool("bwrap") or "bwrap",
            *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
            *("--as-pid-1", "--seccomp", str(rules.fileno())),
            *mounts.arguments(private),
            *("--chdir", "/", sys.executable, "-P", *python),
        ]
        return subprocess.Popen(argv, pass_fds=[rules.fileno()], start_new_session=True, **options)


def obstacle(private: Sequence[Path] = ()) -> str | None:
    """Why no sandbox can start on this machine, or None if one can."""
    if not toolchain.tool("bwrap"):
        return "bubblewrap is not installed. Run `sudo apt install bubblewrap`."
    try:
        shares.chosen()
        trial = _launch(
            private, "-c", "import memclinic", env=mounts.environment(),
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
        )  # fmt: skip
    except (RunnerFault, UnusableInput) as error:
        return str(error)
    said = trial.communicate()[1].decode(errors="replace")
    if trial.returncode:
        needs = "It must be version 0.7 or later, and be allowed to make user namespaces and to load a system-call filter."
        return f"bubblewrap did not start ({said.strip()[-300:]}). {needs}"
    return None


class Sandbox:
    """For one thread's use, except `cancel`. It starts on first need, and dies with that thread."""

    def __init__(
        self, private: Sequence[Path] = (), gpu: str | None = None, gpu_bytes: int | None = None
    ) -> None:
        self._private, self._gpu, self._gpu_bytes = private, gpu, gpu_bytes or shares.chosen()
        self._process: subprocess.Popen[bytes] | None = None
        self._cancelled = threading.Event()
        self.gpu_peak = 0  # the most bytes that the latest run was seen to hold

    def cancel(self) -> None:
        """Make the present run, and every later one until `resume`, raise Cancelled."""
        self._cancelled.set()

    def resume(self) -> None:
        self._cancelled.clear()

    def start(self) -> None:
        """Get ready ahead of the first run, which otherwise does this itself."""
        for edition in (None, *editions.in_another_python()[:1]):
            self.run(Program("python", "", edition=edition))

    def run(self, program: Program) -> Run:
        self._raise_if_cancelled()
        folders.check(program.files or {})
        products.prepare(program)
        GAUGE.open()
        attempt = partial(self._attempt, program)
        if GAUGE.works:
            wants_gpu = bool(editions.CANDIDATES.keys() & programs.needs_of(program)[1])
            run, self.gpu_peak = shares.within(
                self._gpu_bytes, attempt, wants_gpu, self._raise_if_cancelled
            )
            return run
        unmetered = attempt(lambda sandbox: False)
        assert unmetered
        return unmetered

    def _raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def _attempt(self, program: Program, must_stop: shares.MustStop) -> Run | None:
        """None if `must_stop` had the run stopped."""
        reusable = False
        try:
            if self._process is None or self._process.poll() is not None:
                self._start()
            self._connection.send(program)
            if (ending := self._watch(must_stop)) == inside.INTERRUPT:
                reusable = self._interrupt()
            reply, reusable = self._receive() if ending is None else (ending, reusable)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise RunnerFault(f"The sandbox was lost ({error!r}).") from None
        finally:
            if not reusable:
                self.stop()
        self._raise_if_cancelled()
        if ending == inside.INTERRUPT:
            return None
        if reply == inside.UNSUPERVISED:
            return Run(UNSUPERVISED)
        if not isinstance(reply, Run):
            raise RunnerFault(f"In the sandbox: {reply}")
        return reply

    def _watch(self, must_stop: shares.MustStop) -> str | None:
        """Wait for a reply, out of the program's reach. Returns why to wait no longer, if it did not come."""
        assert self._process
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._connection.poll(LOOK_SECONDS):
            # A warden is the child of the first process or of the fork server.
            if any(map(warden.is_suspended_warden, warden.descendants(self._process.pid, 3))):
                return inside.UNSUPERVISED
            if must_stop(self._process.pid) or self._cancelled.is_set():
                return inside.INTERRUPT
            if time.monotonic() > deadline:
                raise TimeoutError(f"no reply in {PATIENCE_SECONDS} seconds")
        return None

    def _interrupt(self) -> bool:
        """True if the sandbox has ended the program's processes, and can be used again."""
        try:
            self._connection.send(inside.INTERRUPT)
            return self._receive(GRACE_SECONDS)[1]
        except (OSError, EOFError):
            return False

    def _start(self) -> None:
        self.stop()
        if not machine.lacking(["compiler"]):
            builds.guard_library()
        env = mounts.environment() | {"PYTHONNOUSERSITE": "1"}  # a program can write to HOME
        if self._gpu is not None:
            env["CUDA_VISIBLE_DEVICES"] = self._gpu
        if machine.gpu_name():
            env["CLINIC_GPU_BYTES"] = str(self._gpu_bytes)
        self._connection, theirs = Pipe()
        with tempfile.TemporaryFile() as log:
            with theirs:
                self._process = _launch(
                    self._private, "-m", inside.__name__,
                    stdin=theirs.fileno(), stdout=log, stderr=log, env=env,
                )  # fmt: skip
            try:
                self._receive()
            except (EOFError, ConnectionError):
                log.seek(0)
                reason = log.read().decode(errors="replace")[-1000:]
                raise RunnerFault(f"The sandbox did not start: {reason}") from None

    def _receive(self, seconds: float = PATIENCE_SECONDS) -> Any:
        if not self._connection.poll(seconds):
            raise TimeoutError(f"no reply in {seconds} seconds")
        return Reply(io.BytesIO(self._connection.recv_bytes(MOST_REPLY_BYTES))).load()

    def stop(self) -> None:
        """Returns once the sandbox's processes have gone, and their GPU memory with them."""
        if self._process is None:
            return
        self._connection.close()
        # bubblewrap outlives the first process inside, and that one outlives all the others.
        for first in (
            warden.descendants(self._process.pid, 1) if self._process.poll() is None else ()
        ):
            with contextlib.suppress(ProcessLookupError):
                os.kill(first, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        self._process.kill()
        self._process.wait()
        self._process = None


class Reply(pickle.Unpickler):
    """What comes out of a sandbox may hold arrays and the package's records, and nothing to call."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if module in sys.modules or module.startswith("numpy._core."):
            found = super().find_class(module, name)
            if package == "numpy" and name in ARRAY_PARTS:
                return found
            if package == "memclinic" and dataclasses.is_dataclass(found):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} may not leave a sandbox")
