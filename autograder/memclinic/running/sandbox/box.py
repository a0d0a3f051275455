"""Runs programs inside bubblewrap. The checks, and what they expect, stay outside.

Importing torch takes far longer than an answer, so a sandbox serves one program after another.
It is replaced whenever a program leaves a trace that cannot be removed; see inside.py.
"""

import dataclasses
import io
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from memclinic.errors import RunnerFault
from memclinic.running import editions, machine, programs, toolchain
from memclinic.running.build import builds, extensions, tensorrt
from memclinic.running.programs import Program, Run
from memclinic.running.sandbox import mounts
from memclinic.running.supervision.processes import MB

PATIENCE_SECONDS = 900  # the wardens inside enforce the real limits
MOST_REPLY_BYTES = 1000 * MB
ARRAY_PARTS = {"ndarray", "dtype", "scalar", "_reconstruct", "_frombuffer"}


def _command(private: Sequence[Path], *python: str) -> list[str]:
    machine.gpu_name()  # the driver makes some of its device files on first use
    return [
        toolchain.tool("bwrap") or "bwrap",
        *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"),
        *mounts.arguments(private),
        *("--chdir", "/", sys.executable, "-P", *python),
    ]


def obstacle(private: Sequence[Path] = ()) -> str | None:
    """Why no sandbox can start on this machine, or None if one can."""
    if not toolchain.tool("bwrap"):
        return "bubblewrap is not installed. Run `sudo apt install bubblewrap`."
    trial = subprocess.run(
        _command(private, "-c", "import memclinic"),
        env=mounts.environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True,
    )  # fmt: skip
    if trial.returncode:
        needs = "It must be version 0.7 or later, and be allowed to make user namespaces."
        return f"bubblewrap did not start ({trial.stderr.strip()[-300:]}). {needs}"
    return None


class Sandbox:
    """For one thread's use. It starts on first need, and dies with that thread."""

    def __init__(self, private: Sequence[Path] = (), gpu: str | None = None) -> None:
        self._private, self._gpu = private, gpu
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, program: Program) -> Run:
        # The shared build products are read-only inside, so that no answer can alter them.
        to_build, _ = programs.needs_of(program)
        if program.project:
            if program.project.builder and not machine.lacking(to_build):
                import_module(program.project.builder).prepare()
        elif "pybind11" in to_build and not machine.lacking(to_build):
            extensions.prepare()
        elif editions.CPP in to_build and not machine.lacking(to_build):
            tensorrt.prepare(programs.cpp_edition(program))
        elif "compiler" in to_build and not machine.lacking(to_build):
            builds.prepare(program.source)
        reusable = False
        try:
            if self._process is None or self._process.poll() is not None:
                self._start()
            self._connection.send(program)
            reply, reusable = self._receive()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise RunnerFault(f"The sandbox was lost ({error!r}).") from None
        finally:
            if not reusable:
                self.stop()
        if not isinstance(reply, Run):
            raise RunnerFault(f"In the sandbox: {reply}")
        return reply

    def _start(self) -> None:
        self.stop()
        if not machine.lacking(["compiler"]):
            builds.guard_library()
        env = mounts.environment()
        if self._gpu is not None:
            env["CUDA_VISIBLE_DEVICES"] = self._gpu
        self._connection, theirs = Pipe()
        with tempfile.TemporaryFile() as log:
            with theirs:
                self._process = subprocess.Popen(
                    _command(self._private, "-m", "memclinic.running.sandbox.inside"),
                    stdin=theirs.fileno(), stdout=log, stderr=log, env=env, start_new_session=True,
                )  # fmt: skip
            try:
                self._receive()
            except (EOFError, ConnectionError):
                log.seek(0)
                reason = log.read().decode(errors="replace")[-1000:]
                raise RunnerFault(f"The sandbox did not start: {reason}") from None

    def _receive(self) -> Any:
        if not self._connection.poll(PATIENCE_SECONDS):
            raise TimeoutError(f"no reply in {PATIENCE_SECONDS} seconds")
        return _Reply(io.BytesIO(self._connection.recv_bytes(MOST_REPLY_BYTES))).load()

    def stop(self) -> None:
        if self._process is not None:
            self._connection.close()
            self._process.kill()
            self._process.wait()
            self._process = None


class _Reply(pickle.Unpickler):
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
