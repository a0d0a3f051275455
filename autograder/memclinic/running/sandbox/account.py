"""Runs programs as a user who owns nothing, where root cannot make the namespaces of a sandbox.

Only the modes of files keep such a user out. So this suits a container that serves one student once.
"""

import errno
import io
import os
import pickle
import pwd
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memclinic.errors import RunnerFault
from memclinic.running import machine, programs
from memclinic.running.build import builds
from memclinic.running.programs import Program, Run
from memclinic.running.sandbox import box, mounts, products
from memclinic.running.supervision import warden

NUMBERS = range(40_000, 60_000)  # a container may have only 65,536
START = f"from {__name__} import main; main()"


@dataclass(frozen=True)
class Trial:
    secret: Sequence[Path]  # neither to be read nor changed
    fixed: Sequence[Path]  # not to be changed

    def run(self) -> Run:
        reached = [path for path in self.secret if os.access(path, os.R_OK)]
        reached += [path for path in (*self.secret, *self.fixed) if os.access(path, os.W_OK)]
        with suppress(PermissionError), socket.socket():
            return Run(not_run="it could use the network.")
        return Run(not_run=f"it could reach {reached[0]}." if reached else None)


class Account:
    def __init__(self) -> None:
        taken = {user.pw_uid for user in pwd.getpwall()}
        for process in Path("/proc").iterdir():
            with suppress(OSError):
                taken.add(process.stat().st_uid)
        self.number = secrets.choice([number for number in NUMBERS if number not in taken])

    def obstacle(self, secret: Sequence[Path], fixed: Sequence[Path]) -> str | None:
        """Why programs cannot be run so, or None once one has been seen to be kept out."""
        try:
            return self._as_the_user(Trial(secret, fixed)).not_run
        except RunnerFault as error:
            return str(error)

    def run(self, program: Program) -> Run:
        products.prepare(program)
        if not machine.lacking(["compiler"]):
            builds.guard_library()
        return self._as_the_user(program)

    def _as_the_user(self, task: Program | Trial) -> Run:
        try:
            with tempfile.TemporaryDirectory(prefix="memclinic-") as home:
                os.chown(home, self.number, self.number)
                env = mounts.environment() | {"HOME": home, "TMPDIR": home, "PYTHONNOUSERSITE": "1"}
                try:
                    ended = self._call(["-P", "-c", START], pickle.dumps(task), env)
                finally:
                    self.end_its_processes()
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RunnerFault(f"No program can be run as another user ({error}).") from None
        if ended.returncode:
            said = ended.stderr.decode(errors="replace").strip()[-500:]
            raise RunnerFault(f"A run as another user ended with status {ended.returncode}. {said}")
        if not isinstance(run := box.Reply(io.BytesIO(ended.stdout)).load(), Run):
            raise RunnerFault("A run as another user gave no result.")
        return run

    def end_its_processes(self) -> None:
        """Sent as that user, one signal reaches them all at once, and nobody else's."""
        self._call(["-I", "-S", "-c", "import os; os.kill(-1, 9)"], b"", {})

    def _call(
        self, arguments: list[str], given: bytes, env: dict[str, str]
    ) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [sys.executable, *arguments], input=given, capture_output=True, env=env, cwd="/",
            user=self.number, group=self.number, extra_groups=[], start_new_session=True,
            timeout=box.PATIENCE_SECONDS,
        )  # fmt: skip


def main() -> None:
    import pyseccomp as seccomp

    Path("/proc/self/oom_score_adj").write_text("1000")  # if memory runs out, we go first
    warden.allow_inspection(False)  # or the program could write our reply
    # Loading a filter also stops any program from gaining rights, as a setuid one would.
    offline = seccomp.SyscallFilter(seccomp.ALLOW)
    not_local = seccomp.Arg(0, seccomp.NE, socket.AF_UNIX)
    offline.add_rule(seccomp.ERRNO(errno.EACCES), "socket", not_local)
    offline.add_rule(seccomp.ERRNO(errno.ENOSYS), "io_uring_setup")
    offline.load()
    task, reply = pickle.load(sys.stdin.buffer), os.dup(1)
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    with open(reply, "wb") as file:
        pickle.dump(task.run() if isinstance(task, Trial) else programs.run(task), file)
