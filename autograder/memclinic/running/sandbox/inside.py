"""The first process of a sandbox: runs each program that it is sent, then removes every trace of it.

The kernel lets no other process of the sandbox stop or kill this one.
"""

import contextlib
import os
import resource
import signal
import tempfile
import threading
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue

from memclinic.running import folders, machine, programs, terminal
from memclinic.running.programs import Program, Run
from memclinic.running.sandbox import traces
from memclinic.running.supervision import processes, warden

MOST_THREADS = 4096  # a backstop for forking that outruns the warden's count
MOST_NAMED = 5
# What crosses the connection, besides programs and their runs.
READY, INTERRUPT, UNSUPERVISED = "ready", "interrupt", "unsupervised"


class Server:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._traces = connection, traces.Traces()
        self._programs: SimpleQueue[Program] = SimpleQueue()
        self._idle, self._interrupted = threading.Event(), False
        self._speaking = threading.Lock()
        self._idle.set()

    def serve(self) -> None:
        processes.supervise_wardens(self._on_warden_lost)
        threading.Thread(target=self._listen, daemon=True).start()
        self._send(READY)
        while True:
            program = self._programs.get()
            try:
                reply: Run | str = _run(program)
            except Exception as error:
                reply = f"{type(error).__name__}: {error}"
            self._idle.set()
            sound = isinstance(reply, Run) or self._interrupted
            self._send((reply, sound and self._traces.remove()))

    def _listen(self) -> None:
        try:
            while True:
                message = self._connection.recv()
                self._interrupted = message == INTERRUPT
                if not self._interrupted:
                    self._idle.clear()
                    self._programs.put(message)
                # Again and again, as the run may go on to start its next step.
                while self._interrupted and not self._idle.is_set():
                    traces.kill_strangers()
                    self._idle.wait(0.01)
        finally:
            os._exit(0)

    def _on_warden_lost(self) -> None:
        if not self._interrupted:
            self._send((UNSUPERVISED, False))
            os._exit(0)  # and with it, every process in the sandbox

    def _send(self, message: object) -> None:
        with self._speaking:
            self._connection.send(message)


def _run(program: Program) -> Run:
    run = terminal.run if program.language == terminal.LANGUAGE else programs.run
    if program.files is None and run is programs.run:
        return run(program)
    with tempfile.TemporaryDirectory(prefix="memclinic-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        folders.write(folder, program.files or {})
        before = folders.stamps(folder)
        result = run(replace(program, cwd=folder, files=None))
        if program.files is None:
            return result
        files, left_out = folders.read(folder, before)
        removed = tuple(name for name in before if not os.path.lexists(folder / name))
    caveat = f"{result.caveat} {_not_returned(left_out)}".strip()
    return replace(result, files=files, removed=removed, caveat=caveat)


def _not_returned(names: list[str]) -> str:
    if not names:
        return ""
    listed = ", ".join(repr(name[:80]) for name in names[:MOST_NAMED])
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    limit = f"{folders.MOST_FILES} ordinary files and {folders.MOST_BYTES >> 20} MB"
    return f"Not sent back: {listed}{more}. A run sends back at most {limit}."


def main() -> None:
    connection = Connection(os.dup(0))
    machine.find("gpu")
    ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    if ceiling == resource.RLIM_INFINITY or ceiling > MOST_THREADS:
        resource.setrlimit(resource.RLIMIT_NPROC, (MOST_THREADS, MOST_THREADS))
    with contextlib.suppress(OSError):  # if the machine runs out of memory, a sandbox goes first
        Path("/proc/self/oom_score_adj").write_text("1000")
    warden.allow_inspection(False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would let a program end this
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    Server(connection).serve()


if __name__ == "__main__":
    main()
