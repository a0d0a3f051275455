"""How the sandboxes of one machine, in all of this user's processes, take turns on its GPUs.

Runs go side by side. One that must be seen alone closes a gate and waits for the others to finish.
It keeps the gate closed only for a while, so that it cannot hold up a class.
"""

import fcntl
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from memclinic.running.build import cache as store

SOLITUDE_SECONDS = 20.0  # the most that a run waits to be alone, and the most that it then stays so

_shares: list[int] = []  # of this process's runs that are under way


class Turn:
    def __init__(self, gate: IO[str], room: IO[str], alone: bool) -> None:
        self._gate, self._room, self.alone = gate, room, alone
        self._until = time.monotonic() + SOLITUDE_SECONDS
        self._excesses = _excesses()

    def open_the_gate_in_time(self) -> None:
        if self.alone and time.monotonic() > self._until:
            self.alone = False
            fcntl.flock(self._room, fcntl.LOCK_SH)
            fcntl.flock(self._gate, fcntl.LOCK_UN)

    @property
    def disturbed(self) -> bool:
        """Whether some run was over its share during this turn."""
        return _excesses() != self._excesses


@contextmanager
def take(share: int, alone: bool, check: Callable[[], None]) -> Iterator[Turn]:
    """`check` is called during a wait, and may raise. A turn may not be alone though that was asked."""
    with open(_file("gate"), "a") as gate, open(_file("room"), "a") as room:
        _lock(gate, fcntl.LOCK_EX if alone else fcntl.LOCK_SH, check)
        alone = alone and _lock(room, fcntl.LOCK_EX, check, SOLITUDE_SECONDS)
        if not alone:
            _lock(room, fcntl.LOCK_SH, check)
            fcntl.flock(gate, fcntl.LOCK_UN)
        _shares.append(share)
        try:
            yield Turn(gate, room, alone)
        finally:
            _shares.remove(share)


def sum_of_shares() -> int:
    return sum(_shares)


def report_excess() -> None:
    with open(_file("excesses"), "ab") as tally:
        tally.write(b".")


def _excesses() -> int:
    with open(_file("excesses"), "ab") as tally:
        return tally.tell()


def _file(name: str) -> Path:
    folder = store.root() / "turns" / socket.gethostname()  # hosts may share a home folder
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def _lock(
    file: IO[str], kind: int, check: Callable[[], None], seconds: float = float("inf")
) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, kind | fcntl.LOCK_NB)
            return True
        check()
        time.sleep(0.02)
    return False
